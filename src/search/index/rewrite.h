// Writes one change for each document that a query finds: what _delete_by_query, _update_by_query and _reindex do.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "search/fetch/fetched_hit.h"
#include "search/fetch/source_filter.h"
#include "search/index/index.h"
#include "search/query/query.h"
#include "search/query/view.h"

namespace manx::search {

struct RewriteOptions {
  WriteKind kind = WriteKind::kIndex;
  // With kSeqNo, a document that has changed since the view was made is a conflict. The external kinds carry its
  // version.
  WriteGuard::Kind guard = WriteGuard::Kind::kNone;
  SourceFilter source;
  bool passes_conflicts = false;  // Otherwise they are failures.
  std::uint64_t documents_max = std::numeric_limits<std::uint64_t>::max();
  std::size_t batch_documents = 1000;
};

struct RewriteReport {
  struct FailedWrite {
    std::string index;
    std::string id;
    Error error;
  };

  std::uint64_t total = 0;  // Those that it set out to write.
  std::uint64_t created = 0;
  std::uint64_t updated = 0;
  std::uint64_t deleted = 0;
  std::uint64_t batches = 0;
  std::uint64_t conflicts = 0;
  std::uint64_t retries = 0;
  std::vector<FailedWrite> failures;
};

// The work ends with the first batch that has a failure; what was written stays. It waits for the disk, and is not for
// a thread of IndexOptions::pool.
class Rewriter {
 public:
  // Once `stopping` is set, Run() fails with kUnavailable.
  Rewriter(RewriteOptions options, const std::atomic<bool>& stopping)
      : options_(std::move(options)), stopping_(stopping) {}

  // May be called for one source after another.
  Status Run(const View& source, const Query& query, Index& target);
  // The same for a page of hits from another server. `matches` is their source's total with its first page, else 0.
  Status Run(std::span<const FetchedHit> hits, std::uint64_t matches, Index& target);
  // Whether it would write more.
  [[nodiscard]] bool goes_on() const { return report_.failures.empty() && documents_left() > 0; }

  [[nodiscard]] const RewriteReport& report() const { return report_; }

 private:
  [[nodiscard]] std::uint64_t documents_left() const;
  Status Add(const Segment& segment, DocId doc, Index& target);
  // Writes the batch once it is full.
  Status Add(const FetchedHit& hit, Index& target);
  Status WriteBatchTo(Index& target);

  const RewriteOptions options_;
  const std::atomic<bool>& stopping_;
  RewriteReport report_;
  std::vector<Write> batch_;
  std::deque<Buffer> texts_;  // The batch's ids and sources.
  std::size_t batch_bytes_ = 0;
};

}  // namespace manx::search
