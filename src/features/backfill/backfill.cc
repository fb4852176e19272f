#include "features/backfill/backfill.h"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "base/names.h"
#include "base/text.h"
#include "events/read/input_file.h"
#include "features/backfill/event_files.h"
#include "features/backfill/output.h"
#include "features/backfill/row_file.h"
#include "features/backfill/server_log.h"
#include "features/pushed_view_config.h"

namespace manx::features::backfill {
namespace {

using events::StreamConfig;
using FilesByStream = std::map<const StreamConfig*, std::vector<std::string>>;

// As --events names it.
std::string ShortName(const StreamConfig& stream) {
  return stream.name.substr(IsPushStream(stream.name) ? stream.name.find('.') + 1 : 0);
}

Result<const StreamConfig*> FindStream(const StoreConfig& config, const std::string& name) {
  auto found = std::ranges::find(config.streams, name, &StreamConfig::name);
  if (found == config.streams.end()) found = std::ranges::find(config.streams, name, ShortName);
  if (found != config.streams.end()) return &*found;
  return InvalidArgument("--events: there is no stream or pushed view {}{}", Quote(name),
                         Suggest(name, NamesOf(config.streams, ShortName)));
}

Result<FilesByStream> AssignFiles(const StoreConfig& config, const Request& request, const Options& options) {
  FilesByStream files;
  if (!options.url.empty()) return files;
  for (const auto& [name, path] : options.events) {
    MANX_ASSIGN(const StreamConfig* stream, FindStream(config, name));
    if (const Status readable = events::InputFile::CheckReadable(path); !readable) {
      return Within(path, readable.error());
    }
    files[stream].push_back(path);
  }
  for (const Request::View& view : request.views) {
    const StreamConfig& stream = *view.stream;
    if (stream.time_field.empty()) {
      return InvalidArgument(
          "the stream {} has no `time`, so only a server knows when its events arrived; read its log with --url",
          Quote(stream.name));
    }
    if (files.contains(&stream)) continue;
    const bool is_shadowed = FindStream(config, ShortName(stream)) != &stream;
    return InvalidArgument("the view {} has no events; add --events {}=FILE", Quote(view.plan->view.name),
                           is_shadowed ? stream.name : ShortName(stream));
  }
  return files;
}

Result<Room> FindRoom(const Options& options) {
  if (!options.temp.empty()) {
    // A wrong folder should not show only after an hour.
    MANX_TRY(SpillFile::Create(options.temp));
    return Room{options.memory_bytes, options.temp};
  }
  const char* folder = std::getenv("TMPDIR");  // NOLINT(concurrency-mt-unsafe): nothing sets variables.
  return Room{options.memory_bytes, folder != nullptr && *folder != '\0' ? folder : "/tmp"};
}

// One run of the command. The rows' text gets an eighth of the memory and the timelines half. The rest serves first
// to find duplicates, and then for the answers.
class Backfill {
 public:
  Backfill(const Options& options, const Request& request, const Room& room, std::size_t nesting_max)
      : options_(options),
        request_(request),
        rest_(room.Share(3, 8)),
        reader_(progress_, options.on_error == "skip", nesting_max),
        output_(request, room.Share(1, 8), rest_) {
    timelines_.reserve(request.views.size());
    for (const Request::View& view : request.views) {
      timelines_.emplace_back(view, room.Share(1, 2 * request.views.size()));
    }
  }

  Status Run(const FilesByStream& files) {
    MANX_TRY(ReadRows(options_, request_, reader_, timelines_, output_));
    if (options_.url.empty()) {
      for (const StreamConfig* stream : request_.streams) MANX_TRY(ReadEvents(*stream, files.at(stream)));
    } else {
      MANX_TRY(ReadServerLogs(options_, timelines_, progress_));
    }
    for (std::size_t view = 0; view < timelines_.size(); ++view) MANX_TRY(Answer(view));
    return output_.Print(progress_);
  }

 private:
  Status ReadEvents(const StreamConfig& stream, std::span<const std::string> paths) {
    const BatchTaker take = [&](const events::Batch& batch) -> Status {
      for (Timeline& timeline : timelines_) {
        if (timeline.view().stream == &stream) MANX_TRY(timeline.AddEvents(batch));
      }
      return {};
    };
    MANX_ASSIGN(const std::uint64_t duplicates, ReadEventFiles(stream, paths, options_.encoding, reader_, rest_, take));
    if (duplicates > 0) progress_.Note(fmt::format("{}: duplicates left out: {}", stream.name, duplicates));
    return {};
  }

  Status Answer(std::size_t view) {
    Timeline& timeline = timelines_[view];
    const std::string name = "the view " + timeline.view().plan->view.name;
    events::Progress::State state{.file = name, .bytes = timeline.size()};
    const auto take = [&](const Answers& answers) {
      state.rows += answers.rows.size();
      state.bytes_read = answers.items_read;
      progress_.Show(state);
      return output_.AddAnswers(view, answers);
    };
    MANX_ASSIGN(const std::uint64_t with_history, Replay(timeline, take));
    // A wrong unit of time, or keys of another spelling, show here.
    std::string note = fmt::format("{}: rows with earlier events: {} of {}", name, with_history, output_.row_count());
    if (timeline.keyless_rows() > 0) {
      note += fmt::format("; with an empty key, and so empty cells: {}, the first on line {}", timeline.keyless_rows(),
                          timeline.first_keyless_line());
    }
    progress_.Note(note);
    return {};
  }

  const Options& options_;
  const Request& request_;
  const Room rest_;
  events::Progress progress_;
  FileReader reader_;
  Output output_;
  std::vector<Timeline> timelines_;
};

}  // namespace

Status RunBackfill(const StoreConfig& config, std::size_t nesting_max, const Options& options) {
  MANX_ASSIGN(const Request request, Request::Make(config, options));
  MANX_ASSIGN(const FilesByStream files, AssignFiles(config, request, options));
  MANX_ASSIGN(const Room room, FindRoom(options));
  return Backfill(options, request, room, nesting_max).Run(files);
}

}  // namespace manx::features::backfill
