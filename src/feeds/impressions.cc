#include "feeds/impressions.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/key_column.h"
#include "feeds/log_stream.h"

namespace manx::feeds {
namespace {

// Stands for the dot in an input's name, as it does in backfill's columns.
constexpr std::string_view kJoint = "__";

using Fill = std::function<void(std::size_t item, JsonWriter& json)>;

Fill Always(std::string text) {
  return [text = std::move(text)](std::size_t, JsonWriter& json) { json.String(text); };
}

Fill FillOf(Logged what, const Page& page, const Order& order, std::string_view request_id) {
  switch (what) {
    case Logged::kRequestId:
      return Always(std::string(request_id));
    case Logged::kFeed:
      return Always(order.feed->name);
    case Logged::kUser:
      return Always(order.user);
    case Logged::kRanker:
      return Always(page.choice.name);
    case Logged::kItem:
      return [&](std::size_t item, JsonWriter& json) { json.String(page.selection.ids[item]); };
    case Logged::kPosition:
      return [&](std::size_t item, JsonWriter& json) {
        json.Int(static_cast<std::int64_t>(order.cursor.shown.size() + item));
      };
    case Logged::kScore:
      return [&](std::size_t item, JsonWriter& json) { json.Double(page.selection.items[item].score); };
    case Logged::kInputs:
      break;
  }
  return [&](std::size_t item, JsonWriter& json) {
    Buffer text;
    JsonWriter inner(text);
    WriteInputs(page, item, inner);
    json.String(text.view());
  };
}

// What an id or a user spells is the key, or there is none: one stray value must not cost the event.
void WriteKey(std::string_view text, ValueType type, JsonWriter& json) {
  if (type != ValueType::kInt) {
    json.String(text);
  } else if (const auto number = IntOfKey(text)) {
    json.Int(*number);
  } else {
    json.Null();
  }
}

// Null for a field that the feed has nothing for.
Fill FillOf(const Field& field, Page& page, const Order& order, const Config& config) {
  if (field.name == order.feed->user_key)
    return [&](std::size_t, JsonWriter& json) { WriteKey(order.user, field.type, json); };
  if (const auto key = std::ranges::find(order.feed->keys, field.name, &Feed::Key::name);
      key != order.feed->keys.end()) {
    const auto source = page.candidates.SourceNamed(key->field).value_or(std::nullopt);
    if (!source) return nullptr;
    return [&, source = *source](std::size_t item, JsonWriter& json) {
      const std::vector<std::string> texts = page.candidates.TextsOf(source, page.selection.items[item].index);
      WriteKey(texts.empty() ? "" : texts.front(), field.type, json);
    };
  }
  std::string name = field.name;
  if (const std::size_t joint = name.find(kJoint); joint != std::string::npos) name.replace(joint, kJoint.size(), ".");
  if (const auto input = std::ranges::find(page.inputs, name, &rank::Input::name); input != page.inputs.end())
    return [input](std::size_t item, JsonWriter& json) { json.Cell(input->values, item); };
  // A bare name is only a key's, which an end user cannot choose.
  constexpr std::string_view kContext = "context.";
  if (!name.starts_with(kContext) && config.FindKey(field.name) == nullptr) return nullptr;
  name = name.starts_with(kContext) ? name.substr(kContext.size()) : field.name;
  const auto value = std::ranges::find(order.context, name, &rank::Input::name);
  if (value == order.context.end()) return nullptr;
  return [value](std::size_t, JsonWriter& json) { json.Cell(value->values, 0); };
}

}  // namespace

bool LogsInputs(const events::StreamConfig& stream) {
  const std::string& all = LoggedFields()[static_cast<std::size_t>(Logged::kInputs)].name;
  return std::ranges::any_of(stream.fields, [&](const Field& field) {
    return field.name == all || field.name.find(kJoint) != std::string::npos;
  });
}

void WriteInputs(const Page& page, std::size_t item, JsonWriter& json) {
  json.BeginObject();
  for (const rank::Input& input : page.inputs) json.Key(input.name).Cell(input.values, item);
  json.EndObject();
}

Result<events::ReadEvents> ImpressionsOf(Page& page, const Order& order, const Config& config,
                                         std::string_view request_id, const events::StreamConfig& stream, Time now,
                                         events::Arrival arrival) {
  std::vector<std::pair<std::string_view, Fill>> fills;
  if (!stream.time_field.empty()) fills.emplace_back(stream.time_field, Always(FormatTime(now - Duration(1))));
  for (const Field& field : stream.fields) {
    if (field.name == stream.time_field) continue;
    const auto own = std::ranges::find(LoggedFields(), field.name, &Field::name);
    Fill fill = own == LoggedFields().end()
                    ? FillOf(field, page, order, config)
                    : FillOf(static_cast<Logged>(own - LoggedFields().begin()), page, order, request_id);
    fills.emplace_back(field.name, fill ? std::move(fill) : [](std::size_t, JsonWriter& json) { json.Null(); });
  }
  Buffer lines;
  for (std::size_t item = 0; item < page.selection.items.size(); ++item) {
    JsonWriter json(lines);
    json.BeginObject();
    for (const auto& [name, fill] : fills) fill(item, json.Key(name));
    json.EndObject();
    lines.Append('\n');
  }
  return events::ReadWholeText(lines.view(), stream, arrival,
                               {.read = {.format = events::Format::kJson}, .skip_bad_rows = true});
}

}  // namespace manx::feeds
