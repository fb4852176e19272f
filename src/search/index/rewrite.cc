#include "search/index/rewrite.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "search/fault.h"
#include "search/query/searcher.h"
#include "search/segment/segment.h"

namespace manx::search {
namespace {

constexpr std::size_t kBatchBytesMax = std::size_t{4} << 20;
constexpr std::uint64_t kWorkMax = 100 * kQueryWorkMax;
// While the target's queue is full.
constexpr std::chrono::milliseconds kRetryPause{250};
constexpr int kRetriesMax = 120;

}  // namespace

std::uint64_t Rewriter::documents_left() const {
  return options_.documents_max - report_.created - report_.updated - report_.deleted;
}

Status Rewriter::Run(const View& source, const Query& query, Index& target) {
  if (!goes_on()) return {};
  MANX_ASSIGN(Searcher searcher, Searcher::Prepare(source, query, Blocking::kAllowed, kWorkMax));
  MANX_ASSIGN(const std::uint64_t matches, searcher.Count());
  report_.total = std::min(report_.total + matches, options_.documents_max);
  Status status;
  MANX_TRY(searcher.ForEach(false, [&](std::uint32_t segment, std::span<const DocId> docs, std::span<const float>) {
    for (const DocId doc : docs) {
      status = Add(*source.segments()[segment].segment, doc, target);
      if (!status || !goes_on()) return false;
    }
    return true;
  }));
  return status && !batch_.empty() ? WriteBatchTo(target) : status;
}

Status Rewriter::Run(std::span<const FetchedHit> hits, std::uint64_t matches, Index& target) {
  if (!goes_on()) return {};
  report_.total = std::min(report_.total + matches, options_.documents_max);
  for (const FetchedHit& hit : hits) {
    MANX_TRY(Add(hit, target));
    if (!goes_on()) break;
  }
  return batch_.empty() ? Status() : WriteBatchTo(target);
}

Status Rewriter::Add(const Segment& segment, DocId doc, Index& target) {
  Buffer id;
  segment.AppendId(doc, id);
  Buffer source;
  if (options_.kind != WriteKind::kDelete) MANX_TRY(segment.AppendSource(doc, source));
  return Add({.id = std::string(id.view()),
              .version = segment.Version(doc),
              .seq_no = segment.SeqNo(doc),
              .primary_term = kPrimaryTerm,
              .source = source.view()},
             target);
}

Status Rewriter::Add(const FetchedHit& hit, Index& target) {
  const bool in_place = options_.guard == WriteGuard::Kind::kSeqNo;
  Write write{.kind = options_.kind,
              .id = texts_.emplace_back(hit.id).view(),
              .guard = {options_.guard, in_place ? hit.seq_no : hit.version, hit.primary_term}};
  if (write.kind != WriteKind::kDelete) {
    Buffer& source = texts_.emplace_back(hit.source);
    if (!options_.source.keeps_all()) {
      const Buffer whole = std::exchange(source, Buffer());
      MANX_TRY(options_.source.Apply(whole, source));
    }
    write.source = source.view();
  }
  batch_bytes_ += write.id.size() + write.source.size();
  batch_.push_back(write);
  const bool full = batch_bytes_ >= kBatchBytesMax ||
                    batch_.size() >= std::min<std::uint64_t>(options_.batch_documents, documents_left());
  return full ? WriteBatchTo(target) : Status();
}

Status Rewriter::WriteBatchTo(Index& target) {
  WriteResults results;
  for (int retry = 0;; ++retry, ++report_.retries) {
    if (stopping_) {
      return Fail(ErrorCode::kUnavailable, "the server is stopping; {} of {} documents were written",
                  options_.documents_max - documents_left(), report_.total);
    }
    results = target.Apply(batch_, RefreshPolicy::kLater);
    if (results[0] || results[0].error().code != kRejected.code || retry == kRetriesMax) break;
    std::this_thread::sleep_for(kRetryPause);
  }
  ++report_.batches;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i]) {
      const WriteEffect effect = results[i]->effect;
      ++(effect == WriteEffect::kCreated   ? report_.created
         : effect == WriteEffect::kUpdated ? report_.updated
                                           : report_.deleted);
      continue;
    }
    const bool conflict = results[i].error().code == kVersionConflict.code;
    report_.conflicts += conflict ? 1 : 0;
    if (conflict && options_.passes_conflicts) continue;
    report_.failures.push_back({target.name(), std::string(batch_[i].id), std::move(results[i].error())});
  }
  batch_.clear();
  texts_.clear();
  batch_bytes_ = 0;
  return {};
}

}  // namespace manx::search
