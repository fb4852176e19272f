#include "features/backfill/server_log.h"

#include <algorithm>
#include <map>
#include <optional>

#include "base/text.h"
#include "events/batch_codec.h"
#include "events/ingest/server_client.h"
#include "events/read/record_file.h"
#include "features/backfill/page_codec.h"

namespace manx::features::backfill {
namespace {

// A page ends with a whole record, which may be as large as the largest request that the server takes.
constexpr std::size_t kPageBytesMax = std::size_t{4} << 30;

// What the server leaves out as erased depends on the key, so only views with one stream and one key share a reading.
std::string PathOf(const ViewConfig& view) {
  std::string path = fmt::format("/admin/log/{}?", net::PercentEncode(view.stream));
  for (const Field& part : view.key) path += fmt::format("key={}&", net::PercentEncode(part.name));
  return path;
}

std::vector<bool> FieldsWanted(std::span<Timeline* const> timelines) {
  std::vector<bool> wanted(timelines.front()->view().stream->fields.size());
  for (const Timeline* timeline : timelines) {
    MarkFieldsRead(timeline->view().plan->view, wanted);
  }
  return wanted;
}

// A field that the server does not store would read as null in every event.
Status CheckFields(const events::StreamConfig& stream, const std::vector<bool>& wanted, const DecodedPage& page) {
  for (std::size_t field = 0; field < wanted.size(); ++field) {
    const std::string& name = stream.fields[field].name;
    if (!wanted[field] || std::ranges::count(page.field_names, name) > 0) continue;
    return InvalidArgument("the server's stream {} has no field {}{}", Quote(stream.name), Quote(name),
                           Suggest(name, page.field_names));
  }
  return {};
}

class LogReading {
 public:
  LogReading(const Options& options, events::Progress& progress)
      : options_(options),
        progress_(progress),
        client_({"backfill", options.url, options.key}, interruption_, progress) {}

  Status Read(const std::string& path, std::span<Timeline* const> timelines) {
    const events::StreamConfig& stream = *timelines.front()->view().stream;
    const std::vector<bool> wanted = FieldsWanted(timelines);
    const std::string name = "the log of " + stream.name;
    events::Progress::State state{.file = name};
    for (storage::Sequence from = 0; state.bytes == std::nullopt || from < *state.bytes;) {
      const auto end = ends_.find(stream.name);
      const std::string to = end == ends_.end() ? "" : fmt::format("&to={}", end->second);
      MANX_ASSIGN(const std::string body,
                  client_.Call({.url = fmt::format("{}from={}{}", path, from, to), .reply_bytes_max = kPageBytesMax}));
      if (interruption_.happened()) return Fail(ErrorCode::kUnavailable, "interrupted");
      const auto page = DecodePage(body);
      if (!page) return Within(options_.url, page.error());
      state.bytes = ends_.emplace(stream.name, page->end).first->second;
      if (page->next <= from && from < *state.bytes) {
        return Fail(ErrorCode::kConflict, "{} has become shorter; was the server's data replaced?", name);
      }
      MANX_TRY(CheckFields(stream, wanted, *page));
      for (const Timeline* timeline : timelines) {
        const Status complete = timeline->CheckHistory(page->complete_since);
        if (!complete) return Within(events::NameOfFile(options_.rows), complete.error());
      }
      for (const std::string_view bytes : page->records) {
        MANX_ASSIGN(const events::Record record, events::DecodeBatch(bytes, stream.fields, wanted));
        for (Timeline* timeline : timelines) MANX_TRY(timeline->AddEvents(record.batch));
        state.rows += record.batch.size();
      }
      state.bytes_read = from = page->next;
      progress_.Show(state);
    }
    progress_.Finish(state);
    return {};
  }

 private:
  const Options& options_;
  events::Progress& progress_;
  const Interruption interruption_;
  events::ServerClient client_;
  std::map<std::string, storage::Sequence> ends_;  // By stream, so that all its views see the same events.
};

}  // namespace

Status ReadServerLogs(const Options& options, std::span<Timeline> timelines, events::Progress& progress) {
  std::map<std::string, std::vector<Timeline*>> by_path;
  for (Timeline& timeline : timelines) by_path[PathOf(timeline.view().plan->view)].push_back(&timeline);
  LogReading reading(options, progress);
  for (const auto& [path, readers] : by_path) MANX_TRY(reading.Read(path, readers));
  return {};
}

}  // namespace manx::features::backfill
