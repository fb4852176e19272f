// An embedded index: its log, its segments, and the writes that are in no segment yet.
//
// The const methods do not wait for a disk or a writer. It has no thread of its own: whoever submits a write while none
// is running runs all that are queued, and its owner calls the Tend methods. docs/search-indexes.md describes the
// files.
#pragma once

#include <chrono>

#include "base/work_pool.h"
#include "search/index/index.h"
#include "search/index/merge_policy.h"
#include "storage/file_system.h"
#include "storage/mapped_file.h"

namespace manx::search {

// Maps the machine's files, and copies those of any other file system.
storage::FileMapper MapperFor(storage::FileSystem& files);

struct IndexOptions {
  storage::FileSystem& files;
  storage::FileMapper map;
  WorkPool* pool = nullptr;  // Takes over from a thread that has run one group of writes, if more have come.
  std::size_t buffer_bytes_max = std::size_t{32} << 20;
  std::size_t queued_bytes_max = std::size_t{256} << 20;
  std::size_t record_bytes = std::size_t{2} << 20;  // A group of writes that passes it goes on in another record.
  std::uint64_t disk_free_bytes_min = 0;
  MergePolicy merges = {};
  std::function<Status()> before_write = [] { return Status(); };  // If it fails, so does the write.

  // Fails with kNoSpace under `disk_free_bytes_min`.
  [[nodiscard]] Status CheckRoom(const storage::Path& folder) const;
};

class LocalIndex final : public Index {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  // Writes an empty index into `folder`, for Open().
  static Status Create(const IndexOptions& options, const storage::Path& folder, const Mapping& mapping,
                       const IndexSettings& settings);
  // Replays the log, and removes the files that no commit names.
  static Result<std::shared_ptr<LocalIndex>> Open(const IndexOptions& options, const storage::Path& folder,
                                                  IndexIdentity identity);
  // Removes a folder that no LocalIndex has open.
  static Status RemoveFiles(storage::FileSystem& files, const storage::Path& folder);

  [[nodiscard]] const IndexIdentity& identity() const override;
  [[nodiscard]] std::shared_ptr<const Snapshot> snapshot() const override;
  [[nodiscard]] std::shared_ptr<const IndexSettings> settings() const override;
  [[nodiscard]] bool is_protected() const override;
  [[nodiscard]] IndexActivity activity() const;
  [[nodiscard]] Result<IndexFigures> Measure() const override;
  [[nodiscard]] Result<std::optional<FoundDocument>> Get(std::string_view id, const Reader& reader,
                                                         Blocking blocking) const override;

  // When the queue is full, each write is kRejected.
  void Submit(std::span<const Write> writes, RefreshPolicy refresh, WritesDone done) override;
  // Not for a thread of IndexOptions::pool.
  WriteResults Apply(std::span<const Write> writes, RefreshPolicy refresh) override;
  Status PutMapping(std::string_view json) override;
  Status PutSettings(std::string_view json) override;
  Status Refresh() override;
  Status Commit() override;
  Status ForceMerge(std::optional<std::size_t> segments_max) override;

  // Each does what is due at `now`, and logs its failures. TendMerges() does one merge, and returns whether it did.
  void TendRefresh(Instant now);
  void TendCommit(Instant now);
  bool TendMerges(Instant now);

  // Ends a running merge soon, and refuses further ones.
  void StopMerging();
  // From here on it refuses every change with kIndexNotFound, and touches no file. Snapshots stay valid.
  void Retire();

 private:
  struct State;
  explicit LocalIndex(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

// `index` must be of a LocalCatalog.
inline LocalIndex& AsLocal(Index& index) { return dynamic_cast<LocalIndex&>(index); }

}  // namespace manx::search
