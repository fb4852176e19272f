// One index, embedded (local_index.h) or on OpenSearch (opensearch/remote_index.h). Safe to call from any thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "search/index/settings.h"
#include "search/index/snapshot.h"
#include "search/index/write.h"
#include "search/permissions.h"

namespace manx::search {

class ViewMaker;

struct FoundDocument {
  std::int64_t version = 0;
  std::int64_t seq_no = 0;  // Not for a user's eyes.
  std::string source;
  std::int64_t primary_term = kPrimaryTerm;
};

// Who reads, and what decides what they see.
struct Reader {
  const Caller& caller;
  ViewMaker& views;
  const Permissions& permissions;
};

struct IndexIdentity {
  std::string name;
  std::string uuid;  // Of an embedded index, hexadecimal digits that name its folder.
  std::int64_t created_millis = 0;
};

// The counts start with the process.
struct IndexActivity {
  std::uint64_t puts = 0;
  std::uint64_t deletes = 0;
  std::uint64_t refreshes = 0;
  std::uint64_t commits = 0;
  std::uint64_t merges = 0;
  bool merging = false;
  std::uint64_t log_bytes = 0;  // What a restart would replay.
};

struct IndexSize {
  static IndexSize Of(const Snapshot& snapshot);

  std::uint64_t documents = 0;
  std::uint64_t deleted = 0;
  std::uint64_t segments = 0;
  std::uint64_t bytes = 0;
};

struct IndexFigures {
  IndexSize size;  // As of the last refresh.
  IndexActivity activity;
};

class Index {
 public:
  virtual ~Index() = default;

  [[nodiscard]] virtual const IndexIdentity& identity() const = 0;
  [[nodiscard]] const std::string& name() const { return identity().name; }
  [[nodiscard]] const std::string& uuid() const { return identity().uuid; }
  // What a search sees: the index as of its last refresh, with the latest mapping. On OpenSearch it has no segments.
  [[nodiscard]] virtual std::shared_ptr<const Snapshot> snapshot() const = 0;
  [[nodiscard]] std::shared_ptr<const Mapping> mapping() const { return snapshot()->mapping; }
  [[nodiscard]] virtual std::shared_ptr<const IndexSettings> settings() const = 0;
  [[nodiscard]] virtual bool is_protected() const = 0;  // It never changes.

  // The rest may wait, and is not for an event loop, but for an embedded Get() with Blocking::kNever.

  [[nodiscard]] virtual Result<IndexFigures> Measure() const = 0;
  // Sees every acknowledged write, refreshed or not. Nothing for an id that is absent, or hidden from the reader.
  // Fails as ViewMaker::Make() does, whatever the id.
  [[nodiscard]] virtual Result<std::optional<FoundDocument>> Get(std::string_view id, const Reader& reader,
                                                                 Blocking blocking) const = 0;

  // Calls `done` once the writes are on disk, on this thread or another.
  virtual void Submit(std::span<const Write> writes, RefreshPolicy refresh, WritesDone done) = 0;
  // The same, waiting for the results.
  virtual WriteResults Apply(std::span<const Write> writes, RefreshPolicy refresh) = 0;

  // `json` is valid JSON.
  virtual Status PutMapping(std::string_view json) = 0;
  virtual Status PutSettings(std::string_view json) = 0;

  virtual Status Refresh() = 0;
  // Saves every write in segment files, and trims the log. It does not refresh.
  virtual Status Commit() = 0;
  // Merges down to `segments_max` segments with nothing deleted, or without it as the policy would. Then commits.
  virtual Status ForceMerge(std::optional<std::size_t> segments_max) = 0;
};

}  // namespace manx::search
