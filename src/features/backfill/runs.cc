#include "features/backfill/runs.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/bytes.h"

namespace manx::features::backfill {
namespace {
constexpr std::size_t kRunWriteBytes = std::size_t{256} << 10;
}  // namespace

Status RunWriter::Add(const SortRecord& record) {
  for (const std::uint64_t word : {record.key.first, record.key.second, record.key.third}) PutVarint(pending_, word);
  PutText(pending_, record.bytes);
  if (pending_.size() < kRunWriteBytes) return {};
  MANX_TRY(file_.Append(pending_.view()));
  pending_.Clear();
  return {};
}

Result<Run> RunWriter::Finish() {
  MANX_TRY(file_.Append(pending_.view()));
  return Run{begin_, file_.size()};
}

RunMerger::RunMerger(const SpillFile& file, std::span<const Run> runs, std::size_t piece_bytes)
    : file_(file), piece_bytes_(piece_bytes), sources_(runs.size()) {
  for (std::size_t i = 0; i < runs.size(); ++i) sources_[i].unread = runs[i];
}

Result<bool> RunMerger::Advance(Source& source) const {
  while (true) {
    ByteReader in(source.rest);
    source.record = {{in.Varint(), in.Varint(), in.Varint()}, in.Text()};
    if (in.ok()) {
      source.rest = in.rest();
      return true;
    }
    const std::uint64_t left = source.unread.end - source.unread.begin;
    if (left == 0) return false;
    const std::size_t kept = source.rest.size();
    if (kept > 0) std::memmove(source.piece.data(), source.rest.data(), kept);
    source.piece.Truncate(kept);
    // Only a record that is longer than half a piece makes the buffer grow.
    const std::size_t count = std::min(left, std::max(piece_bytes_, 2 * kept) - kept);
    MANX_TRY(file_.Read(source.unread.begin, count, source.piece));
    source.unread.begin += count;
    source.rest = source.piece.view();
  }
}

bool RunMerger::Precedes(const Source* a, const Source* b) {
  const auto order = a->record.key <=> b->record.key;
  return std::is_eq(order) ? a < b : std::is_lt(order);
}

// Neighbours often come from one run, and then this stops at once, where std::pop_heap would go all the way down.
void RunMerger::SinkTop() {
  for (std::size_t parent = 0, child = 1; child < heap_.size(); parent = child, child = 2 * parent + 1) {
    if (child + 1 < heap_.size() && Precedes(heap_[child + 1], heap_[child])) ++child;
    if (Precedes(heap_[parent], heap_[child])) return;
    std::swap(heap_[parent], heap_[child]);
  }
}

Result<const SortRecord*> RunMerger::Next() {
  if (!std::exchange(started_, true)) {
    for (Source& source : sources_) {
      MANX_ASSIGN(const bool found, Advance(source));
      if (found) heap_.push_back(&source);
    }
    std::ranges::sort(heap_, Precedes);
  } else if (!heap_.empty()) {
    MANX_ASSIGN(const bool found, Advance(*heap_.front()));
    if (!found) {
      heap_.front() = heap_.back();
      heap_.pop_back();
    }
    SinkTop();
  }
  return heap_.empty() ? nullptr : &heap_.front()->record;
}

}  // namespace manx::features::backfill
