#include "feeds/api/reply.h"

#include "base/json_writer.h"
#include "feeds/impressions.h"
#include "rank/ranker.h"

namespace manx::feeds {
namespace {

// A few tenths of a millisecond.
constexpr std::size_t kLoopBytesMax = std::size_t{256} << 10;
// What an item costs beside its source, counted in bytes.
constexpr std::size_t kItemBytes = 1024;

JsonWriter& NameOrNull(const std::string& name, JsonWriter& json) {
  return name.empty() ? json.Null() : json.String(name);
}

void WriteCursor(const Page& page, const Order& order, JsonWriter& json) {
  Cursor next = order.cursor;
  for (const std::string& id : page.selection.ids) next.shown.push_back(MarkOf(id));
  const bool goes_on = page.selection.has_more && next.shown.size() <= Cursor::kShownMax;
  goes_on ? json.String(next.Encode()) : json.Null();
}

void WriteExplanation(const Page& page, JsonWriter& json) {
  json.BeginObject().Key("candidates").Int(static_cast<std::int64_t>(page.candidates.size()));
  json.Key("seen").Int(static_cast<std::int64_t>(page.selection.seen_count));
  json.Key("over_max_per").Int(static_cast<std::int64_t>(page.selection.capped_count));
  if (page.choice.pending) {
    const experiments::Decision& decision = page.choice.pending->decision();
    json.Key("flag").BeginObject().Key("source").String(SourceName(decision.source));
    if (const auto& assignment = decision.assignment)
      json.Key("experiment").String(assignment->experiment->key).Key("variation").String(assignment->variation().key);
    json.EndObject();
  }
  json.EndObject();
}

}  // namespace

Result<Buffer> BeginPage(const Page& page, const Order& order, std::size_t bytes_max, Blocking blocking) {
  const std::vector<rank::Ranked>& items = page.selection.items;
  for (const rank::Ranked& item : items) page.candidates.Prefetch(item.index);
  std::size_t bytes = 0;
  for (const rank::Ranked& item : items) bytes += page.candidates.SourceBytes(item.index);
  if (order.explains) bytes += items.size() * page.choice.ranker->ShownNameBytes();
  if (bytes > bytes_max)
    return Fail(ErrorCode::kTooLarge, "the reply would pass the limit of {} bytes; lower top", bytes_max);
  if (blocking == Blocking::kNever && bytes + items.size() * kItemBytes > kLoopBytesMax)
    return Fail(ErrorCode::kWouldBlock, "the page is long");

  Buffer body;
  body.Prepare(bytes + (items.size() + 1) * 128);
  JsonWriter json(body);
  json.BeginObject().Key("ranker").String(page.choice.name).Key("items").BeginArray();
  for (std::size_t item = 0; item < items.size(); ++item) {
    json.BeginObject().Key("id").String(page.selection.ids[item]).Key("score").Double(items[item].score);
    json.Key("source").Raw("");
    MANX_TRY(page.candidates.AppendSource(items[item].index, body));
    if (order.explains) WriteInputs(page, item, json.Key("inputs"));
    json.EndObject();
  }
  WriteCursor(page, order, json.EndArray().Key("cursor"));
  if (order.explains) WriteExplanation(page, json.Key("explain"));
  return body;
}

void FinishPage(std::span<const std::string> warnings, Buffer& body) {
  if (!warnings.empty()) {
    body.Append(',');
    JsonWriter(body).Key("warnings").Strings(warnings);
  }
  body.Append('}');
}

Buffer DescribeFeeds(const Config& config) {
  Buffer body;
  JsonWriter json(body);
  json.BeginObject().Key("feeds").BeginArray();
  for (const Feed& feed : config.feeds) {
    json.BeginObject()
        .Key("name")
        .String(feed.name)
        .Key("index")
        .String(feed.index)
        .Key("candidates")
        .Int(feed.candidates);
    NameOrNull(feed.ranker, json.Key("ranker"));
    NameOrNull(feed.ranker_flag, json.Key("ranker_flag"));
    NameOrNull(feed.log, json.Key("log")).Key("leaves_out_seen").Bool(feed.seen.has_value()).EndObject();
  }
  json.EndArray().EndObject();
  return body;
}

}  // namespace manx::feeds
