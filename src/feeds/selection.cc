#include "feeds/selection.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/key_column.h"
#include "features/one_entity.h"

namespace manx::feeds {
namespace {

// Each takes a few tenths of a millisecond.
constexpr std::size_t kLoopMarksMax = 4000;
constexpr std::size_t kLoopExaminedMax = 1000;

using Source = search::Candidates::Source;

Failure TooLongForLoop() { return Fail(ErrorCode::kWouldBlock, "many candidates are left out"); }

Result<Column> ReadSeen(const Order& order, const Serving& serving, Time now, Blocking blocking) {
  const Feed::Seen& seen = *order.feed->seen;
  const auto find = [&](std::string_view name) -> std::optional<Column> {
    const auto found = std::ranges::find(order.context, name, &rank::Input::name);
    return found == order.context.end() ? std::nullopt : std::optional(found->values);
  };
  const auto reading = features::ReadEntity(*serving.catalog, *serving.catalog->views[seen.view], {&seen.feature, 1},
                                            find, now, blocking);
  if (!reading) return Within("seen", reading.error());
  return (*reading)->Exact({&seen.feature, 1}).front().List(0);
}

// What the user has seen, as values of one field.
class SeenSet {
 public:
  SeenSet(const Column& items, Source source) : source_(source), holds_ints_(items.type() == ValueType::kInt) {
    marks_.reserve(items.size());
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (holds_ints_) {
        marks_.insert(static_cast<Mark>(items.ints()[i]));
      } else {
        marks_.insert(items.holds_text() ? MarkOf(items.Text(i)) : MarkOf(fmt::format("{}", items.Number(i))));
      }
    }
  }

  [[nodiscard]] Source source() const { return source_; }

  [[nodiscard]] bool Holds(const search::Candidates& candidates, std::size_t row) const {
    return !marks_.empty() && std::ranges::any_of(candidates.TextsOf(source_, row), [this](const std::string& text) {
      if (!holds_ints_) return marks_.contains(MarkOf(text));
      const std::optional<std::int64_t> number = IntOfKey(text);
      return number && marks_.contains(static_cast<Mark>(*number));
    });
  }

 private:
  Source source_;
  bool holds_ints_;
  std::unordered_set<Mark> marks_;
};

// Counts a page's items by the values of the capped fields.
class Quotas {
 public:
  Status Add(const Cap& cap, search::Candidates& candidates, std::vector<std::string>& unmapped) {
    const auto source = candidates.SourceNamed(cap.field);
    if (!source) return Within("max_per", source.error());
    *source ? quotas_.push_back({**source, cap.count}) : unmapped.push_back(cap.field);
    return {};
  }

  [[nodiscard]] std::size_t ValueCount(const search::Candidates& candidates, std::size_t row) const {
    std::size_t count = 0;
    for (const Quota& quota : quotas_) count += candidates.ValueCount(quota.source, row);
    return count;
  }

  // Counts the row only if it fits.
  bool Admit(const search::Candidates& candidates, std::size_t row) {
    std::vector<std::size_t*> counts;
    for (Quota& quota : quotas_) {
      for (std::string& value : candidates.TextsOf(quota.source, row)) {
        if (*counts.emplace_back(&quota.counts[std::move(value)]) == quota.count_max) return false;
      }
    }
    for (std::size_t* count : counts) ++*count;
    return true;
  }

 private:
  struct Quota {
    Source source;
    std::size_t count_max;
    std::unordered_map<std::string, std::size_t> counts = {};
  };
  std::vector<Quota> quotas_;
};

Result<std::optional<SeenSet>> SeenBy(const Order& order, const Serving& serving, search::Candidates& candidates,
                                      Time now, Blocking blocking) {
  if (!order.feed->seen || order.includes_seen) return std::nullopt;
  const auto source = candidates.SourceNamed(order.feed->seen->field);
  if (!source) return Within("seen", source.error());
  if (!*source) return std::nullopt;
  MANX_ASSIGN(const Column items, ReadSeen(order, serving, now, blocking));
  if (blocking == Blocking::kNever && items.size() > kLoopMarksMax) return TooLongForLoop();
  return SeenSet(items, **source);
}

}  // namespace

Result<Selection> Selection::Make(const Order& order, const Serving& serving, search::Candidates& candidates,
                                  std::span<const double> scores, Time now, Blocking blocking) {
  MANX_ASSIGN(const std::optional<SeenSet> seen, SeenBy(order, serving, candidates, now, blocking));
  Selection selection;
  Quotas quotas;
  for (const Cap& cap : order.caps) MANX_TRY(quotas.Add(cap, candidates, selection.unmapped_caps));
  const std::unordered_set<Mark> shown(order.cursor.shown.begin(), order.cursor.shown.end());

  std::size_t values_read = 0;
  std::vector<rank::Ranked> best;
  for (std::size_t place = 0; place < scores.size(); ++place) {
    // Rules are tested on the best alone, and on more of them only when those run out.
    if (place == best.size()) {
      const std::size_t count = std::max(4 * place, order.top + shown.size() + 1);
      if (blocking == Blocking::kNever && std::min(count, scores.size()) > kLoopExaminedMax) return TooLongForLoop();
      best = rank::Top(scores, count);
    }
    const std::size_t row = best[place].index;
    std::string id = std::move(candidates.TextsOf(nullptr, row).front());
    if (shown.contains(MarkOf(id))) continue;
    values_read += quotas.ValueCount(candidates, row) + (seen ? candidates.ValueCount(seen->source(), row) : 0);
    if (blocking == Blocking::kNever && values_read > kLoopMarksMax) return TooLongForLoop();
    const bool is_full = selection.items.size() == order.top;
    if (seen && seen->Holds(candidates, row)) {
      selection.seen_count += is_full ? 0 : 1;
    } else if (is_full) {
      selection.has_more = true;
      break;
    } else if (quotas.Admit(candidates, row)) {
      selection.items.push_back(best[place]);
      selection.ids.push_back(std::move(id));
    } else {
      ++selection.capped_count;
      selection.has_more = true;
    }
  }
  return selection;
}

}  // namespace manx::feeds
