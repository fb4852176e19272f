#include "app/backup/gaps.h"

#include <algorithm>
#include <optional>
#include <set>

#include "base/bytes.h"
#include "base/text.h"
#include "experiments/sticky/sticky_files.h"
#include "features/writer/checkpoint_keys.h"
#include "storage/checked_file.h"
#include "storage/log_reader.h"
#include "storage/log_scan.h"

namespace manx::app {
namespace {

// docs/storage.md has the forms of the files that it reads.
class GapSearch {
 public:
  GapSearch(storage::Path data, const Checkpoints& checkpoints) : data_(std::move(data)), checkpoints_(checkpoints) {}

  std::vector<Error> Run() && {
    for (const std::string& name : NamesIn(data_ / "streams")) SearchStream(name);
    if (checkpoints_.streams) Note(SearchForStreams(*checkpoints_.streams));
    SearchAccess(data_ / "access");
    for (const char* name : {"flags", "exposures", "events", "sticky"}) SearchWholeLog(data_ / "experiments" / name);
    if (checkpoints_.sticky) {
      const storage::Path folder = data_ / "experiments/sticky";
      Expect(folder, experiments::ReadStickyPosition(*checkpoints_.sticky, UINT64_MAX).value_or(0),
             folder / "checkpoint");
    }
    return std::move(errors_);
  }

 private:
  using Path = storage::Path;
  using Sequence = storage::Sequence;

  [[nodiscard]] std::vector<std::string> NamesIn(const Path& folder) const {
    return files_.List(folder).value_or(std::vector<std::string>());
  }

  [[nodiscard]] std::vector<Sequence> SegmentsIn(const Path& folder) const {
    return storage::ListSegments(files_, folder).value_or(std::vector<Sequence>());
  }

  static bool Exists(const Path& path) {
    std::error_code unknown;
    return std::filesystem::exists(path, unknown);
  }

  // The log position that `read` finds in a file, if the file is there and whole.
  template <typename Read>
  [[nodiscard]] std::optional<Sequence> PositionIn(const Path& file, const Read& read) const {
    const auto content = storage::ReadChecked(files_, file);
    if (!content) return std::nullopt;
    ByteReader in(*content);
    return read(in);
  }

  static Sequence AtStart(ByteReader& in) { return in.Fixed<Sequence>(); }

  void Note(const Status& status) {
    if (!status) errors_.push_back(status.error());
  }

  void ExpectFile(const Path& file, const Path& witness) {
    if (!Exists(file)) Note(Fail(ErrorCode::kCorrupt, "{} is missing, as {} shows", file.string(), witness.string()));
  }

  // One error for a log is enough.
  void ExpectSpan(const Path& log, Sequence first, Sequence end, const Path& witness) {
    if (reported_.contains(log)) return;
    const Status spans = storage::CheckLogSpans(files_, log, first, end, witness);
    if (!spans) reported_.insert(log);
    Note(spans);
  }

  // That a log has come as far as `end`, wherever it starts.
  void Expect(const Path& log, Sequence end, const Path& witness) {
    const std::vector<Sequence> segments = SegmentsIn(log);
    if (end > 0) ExpectSpan(log, segments.empty() ? 0 : segments.front(), end, witness);
  }

  void SearchStream(const std::string& name) {
    const Path folder = data_ / "streams" / name;
    const Path history = folder / "history";
    const Path store = data_ / "checkpoints";
    if (const auto first = PositionIn(history, AtStart)) {
      ExpectSpan(folder, *first, *first, history);
      // What retention has dropped lives on in the checkpoints alone.
      if (*first > 0) ExpectFile(store / "CURRENT", history);
    }
    for (const Sequence segment : SegmentsIn(folder)) {
      const Path file = storage::SegmentPath(folder, segment);
      if (!storage::LogReader(files_, folder, segment).Next()) continue;
      ExpectFile(history, file);
      break;
    }
    for (const std::string& erasure : NamesIn(folder / "erasures")) {
      const Path file = folder / "erasures" / erasure;
      Expect(folder, PositionIn(file, [](ByteReader& in) { return in.Varint(), in.Varint(); }).value_or(0), file);
    }
    for (const std::string& leaf : NamesIn(folder)) {
      if (!leaf.starts_with("topic-")) continue;
      const auto end = PositionIn(folder / leaf, [](ByteReader& in) { return in.Bytes(9), in.Varint(); });
      Expect(folder, end.value_or(0), folder / leaf);
    }
    if (!checkpoints_.streams) return;
    const auto ids = features::LoadProgress(*checkpoints_.streams, features::IdsPrefix(name)).value_or(std::nullopt);
    if (ids) Expect(folder, ids->position, store);
    for (const auto& table :
         features::ListTables(*checkpoints_.streams, name).value_or(std::vector<features::StoredTable>())) {
      if (table.progress) Expect(folder, table.progress->position, store);
    }
  }

  // The store knows a stream only by the hash of its name, so one whose folder has gone is told by its views.
  Status SearchForStreams(const storage::KeyValueStore& store) {
    std::set<std::string, std::less<>> hashes;
    for (const std::string& name : NamesIn(data_ / "streams")) hashes.insert(features::IdsPrefix(name).substr(1));
    const std::string catalog(1, features::kCatalogTag);
    return store.Scan(catalog, [&](std::string_view key, std::string_view value) -> Result<bool> {
      ByteReader in(key.substr(catalog.size()));
      if (hashes.contains(in.Bytes(sizeof(std::uint64_t)))) return true;
      MANX_ASSIGN(const auto progress, features::LoadProgress(store, in.rest()));
      MANX_ASSIGN(const features::Layout layout, features::Layout::Decode(value));
      if (progress && progress->position > 0) {
        Note(Fail(ErrorCode::kCorrupt, "the folder in {} of the stream that the view {} reads is missing, as {} shows",
                  (data_ / "streams").string(), Quote(layout.view), (data_ / "checkpoints").string()));
      }
      return true;
    });
  }

  void SearchAccess(const Path& folder) {
    const Path snapshot = folder / "snapshot";
    if (const auto revision = PositionIn(snapshot, AtStart)) return ExpectSpan(folder, *revision, *revision, snapshot);
    if (const auto segments = SegmentsIn(folder); !segments.empty() && segments.front() > 0)
      ExpectFile(snapshot, storage::SegmentPath(folder, segments.front()));
  }

  // A log that drops no record. Its first segment is made before anything else in its folder.
  void SearchWholeLog(const Path& folder) {
    if (const auto names = NamesIn(folder); !names.empty()) ExpectSpan(folder, 0, 0, folder / names.front());
    for (const char* sender : {"kafka", "cluster"}) {
      const auto end = PositionIn(folder / sender, [](ByteReader& in) { return in.Bytes(9), AtStart(in); });
      Expect(folder, end.value_or(0), folder / sender);
    }
  }

  storage::FileSystem& files_ = storage::MachineFiles();
  const Path data_;
  const Checkpoints& checkpoints_;
  std::set<Path> reported_;
  std::vector<Error> errors_;
};

}  // namespace

std::vector<Error> FindGaps(const storage::Path& data, const Checkpoints& checkpoints) {
  return GapSearch(data, checkpoints).Run();
}

}  // namespace manx::app
