#include "search/candidates/first_by_number.h"

#include <algorithm>
#include <array>
#include <deque>
#include <limits>
#include <utility>

#include "search/candidates/remember.h"

namespace manx::search {
namespace {

// Sorting one document costs about as much as passing this many.
constexpr std::uint64_t kSortSteps = 64;
constexpr std::size_t kStretch = 1024;

// Some of a segment's documents, first to last. Keys rise, whatever the sort's direction.
struct Order {
  std::vector<std::int64_t> keys;
  std::vector<DocId> docs;
};

Order OrderOf(const Segment& segment, const SegmentField* field, const SortKey& key, const Bitmap* only) {
  std::vector<std::pair<std::int64_t, DocId>> entries;
  const auto add = [&](DocId doc) {
    std::int64_t value = std::get<std::int64_t>(key.missing);
    if (field != nullptr) {
      const ValueColumn::Range range = field->column().RangeOf(doc);
      if (!range.empty()) value = field->column().values()[key.takes_greatest ? range.end - 1 : range.begin];
    }
    entries.emplace_back(key.descending ? ~value : value, doc);
  };
  if (only != nullptr) only->ForEach(add);
  for (DocId doc = 0; only == nullptr && doc < segment.doc_count(); ++doc) add(doc);
  std::ranges::sort(entries);
  Order order;
  order.keys.reserve(entries.size());
  order.docs.reserve(entries.size());
  for (const auto& [value, doc] : entries) {
    order.keys.push_back(value);
    order.docs.push_back(doc);
  }
  return order;
}

struct Run {
  const Order* order;
  const Bitmap* admitted;  // Null for all.
  std::uint32_t segment;
};

struct Entry {
  std::int64_t key;
  DocPlace place;

  auto operator<=>(const Entry&) const = default;
};

// Appends the first `count` admitted documents whose keys are at most `last_key`.
void Walk(const Run& run, std::int64_t last_key, std::size_t count, Work& work, std::vector<Entry>& found) {
  const std::span<const std::int64_t> keys = run.order->keys;
  const std::span<const DocId> docs = run.order->docs;
  std::array<std::uint32_t, kStretch> passed;
  for (std::size_t begin = 0; begin < docs.size() && count > 0 && keys[begin] <= last_key; begin += kStretch) {
    if (!work.Afford(kStretch)) return;
    const std::size_t end = std::min(begin + kStretch, docs.size());
    std::size_t size = 0;
    for (std::size_t i = begin; i < end; ++i) {
      passed[size] = static_cast<std::uint32_t>(i);
      size += run.admitted == nullptr || run.admitted->Test(docs[i]) ? 1 : 0;
    }
    size = std::min(size, count);
    count -= size;
    found.resize(found.size() + size);
    std::ranges::transform(std::span(passed).first(size), found.end() - static_cast<std::ptrdiff_t>(size),
                           [&](std::uint32_t i) { return Entry{keys[i], {run.segment, docs[i]}}; });
  }
}

}  // namespace

std::vector<DocPlace> FirstByNumber(std::span<const VisibleSegment> segments, const SortKey& key, std::uint32_t count,
                                    Work& work) {
  std::deque<Order> own_orders;
  std::vector<Run> runs;
  for (std::uint32_t number = 0; number < segments.size(); ++number) {
    const Segment* segment = segments[number].segment;
    const Bitmap* visible = segments[number].visible;
    const std::uint32_t visible_count = segments[number].visible_count;
    if (visible_count == 0) continue;
    const SegmentField* field = key.field == nullptr ? nullptr : segment->Field(key.field->id);
    if (visible_count * kSortSteps < segment->doc_count()) {
      if (!work.Afford(visible_count * kSortSteps + segment->doc_count() / 64)) return {};
      runs.push_back({&own_orders.emplace_back(OrderOf(*segment, field, key, visible)), nullptr, number});
      continue;
    }
    const auto options = static_cast<std::uint8_t>((key.descending ? 1 : 0) | (key.takes_greatest ? 2 : 0));
    const Memos::Key name{Memos::Key::Kind::kOrder, field, options, std::get<std::int64_t>(key.missing)};
    const Order* order =
        Remember<Order>(*segment, name, kSortSteps, work, [&] { return OrderOf(*segment, field, key, nullptr); });
    if (order == nullptr) return {};
    runs.push_back({order, visible, number});
  }

  // Most segments then start past the last document that is still wanted.
  std::ranges::sort(runs, {}, [](const Run& run) { return run.order->keys.front(); });
  std::vector<Entry> best;
  best.reserve(2 * std::size_t{count});
  for (const Run& run : runs) {
    const std::int64_t last_key = best.size() == count ? best.back().key : std::numeric_limits<std::int64_t>::max();
    const auto earlier = std::ssize(best);
    // Those that this segment cannot displace.
    const auto settled = std::ranges::lower_bound(best, run.order->keys.front(), {}, &Entry::key) - best.begin();
    Walk(run, last_key, count - static_cast<std::size_t>(settled), work, best);
    if (std::ssize(best) == earlier) continue;
    std::inplace_merge(best.begin() + settled, best.begin() + earlier, best.end());
    work.Add(4 * (best.size() - static_cast<std::size_t>(settled)));
    if (best.size() > count) best.resize(count);
  }
  std::vector<DocPlace> places(best.size());
  std::ranges::transform(best, places.begin(), &Entry::place);
  return places;
}

}  // namespace manx::search
