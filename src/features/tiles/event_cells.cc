#include "features/tiles/event_cells.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "features/tiles/totals.h"

namespace manx::features {
namespace {

constexpr std::uint64_t Bits(double value) { return std::bit_cast<std::uint64_t>(value); }

// The most that one event makes.
constexpr std::uint32_t CellCount(Formula formula) {
  switch (formula) {
    case Formula::kCount:
    case Formula::kFloatSum:
      return 1;
    case Formula::kIntSum:
      return kIntPieces;
    case Formula::kIntAvg:
      return 1 + kIntPieces;
    case Formula::kStddev:
      return kMomentSlots;
    case Formula::kSummary:
      return 0;
    default:
      return 2;
  }
}

}  // namespace

EventCells::EventCells(const Plan& plan) : plan_(plan), selected_(plan.aggregates.size()) {
  const auto& aggregates = plan.view.aggregates;
  for (const AggregateConfig& aggregate : aggregates) {
    const auto first = std::ranges::find_if(aggregates, [&](const AggregateConfig& other) {
      return other.where_text == aggregate.where_text && other.since == aggregate.since;
    });
    first_with_same_where_.push_back(static_cast<std::size_t>(first - aggregates.begin()));
  }
}

void EventCells::Compute(const events::Batch& batch, std::size_t begin, std::size_t end,
                         const PartialLayout* partials) {
  batch_ = &batch;
  begin_ = begin;
  ends_.assign(end - begin, 0);
  for (std::size_t aggregate = 0; aggregate < selected_.size(); ++aggregate) {
    if (first_with_same_where_[aggregate] == aggregate) SelectEvents(aggregate, end);
    const std::uint32_t count = CellCount(plan_.aggregates[aggregate].formula);
    for (const std::uint32_t event : selected_[first_with_same_where_[aggregate]]) ends_[event - begin] += count;
  }
  starts_.resize(ends_.size());
  std::exclusive_scan(ends_.begin(), ends_.end(), starts_.begin(), std::uint32_t{0});
  const std::size_t room = ends_.empty() ? 0 : starts_.back() + ends_.back();
  slots_.resize(std::max(slots_.size(), room));
  values_.resize(slots_.size());
  ends_ = starts_;
  feeds_summary_.assign((end - begin) * plan_.summary_count, 0);
  for (std::size_t aggregate = 0; aggregate < selected_.size(); ++aggregate) AddCells(aggregate, partials);
}

void EventCells::SelectEvents(std::size_t aggregate, std::size_t end) {
  std::vector<std::uint32_t>& events = selected_[aggregate];
  if (const auto& where = plan_.view.aggregates[aggregate].where) {
    events.clear();
    where->Select(batch_->columns, begin_, end, events);
  } else {
    events.resize(end - begin_);
    std::iota(events.begin(), events.end(), static_cast<std::uint32_t>(begin_));
  }
  if (const Time since = plan_.view.aggregates[aggregate].since; since != Time::min()) {
    std::erase_if(events, [&](std::uint32_t event) { return batch_->times[event] < since; });
  }
}

void EventCells::AddCells(std::size_t aggregate, const PartialLayout* partials) {
  const AggregatePlan& plan = plan_.aggregates[aggregate];
  const auto field = plan_.view.aggregates[aggregate].field;
  const Column* own = field ? &batch_->columns[*field] : nullptr;
  const Column* column = partials != nullptr ? &batch_->columns[partials->columns[aggregate]] : own;
  const Column* counts = partials != nullptr ? &batch_->columns[partials->first_column] : nullptr;
  const auto weight = [&](std::uint32_t event) { return Bits(counts != nullptr ? counts->Number(event) : 1); };
  // A pushed null replaces the value before it.
  const bool takes_nulls = plan_.view.aggregates[aggregate].aggregation == Aggregation::kLatest;
  const auto for_each_event = [&](auto add) {
    const bool skips_nulls = !takes_nulls && own != nullptr && own->has_nulls();
    for (const std::uint32_t event : selected_[first_with_same_where_[aggregate]]) {
      if (!skips_nulls || !own->IsNull(event)) add(event);
    }
  };
  const auto count = [&](std::uint32_t event) { Add(event, plan.count, weight(event)); };
  const auto float_sum = [&](std::uint32_t event) {
    if (const double value = column->floats()[event]; value != 0) Add(event, plan.value, Bits(value));
  };
  const auto int_sum = [&](std::uint32_t event) {
    std::int64_t rest = column->ints()[event];
    for (Slot piece = 0; rest != 0; ++piece) {
      const bool is_top = piece == kIntPieces - 1;
      Add(event, plan.value + piece, Bits(static_cast<double>(is_top ? rest : rest % kIntPieceSize)));
      rest = is_top ? 0 : rest / kIntPieceSize;
    }
  };
  const auto extreme = [&](std::uint32_t event) {
    const std::int64_t ordered = column->type() == ValueType::kFloat
                                     ? KeepOrder(std::bit_cast<std::int64_t>(column->floats()[event]))
                                     : column->ints()[event];
    Add(event, plan.value, static_cast<std::uint64_t>(plan.formula == Formula::kMin ? ~ordered : ordered));
  };

  switch (plan.formula) {
    case Formula::kCount:
      return for_each_event(count);
    case Formula::kFloatAvg:
      for_each_event(count);
      [[fallthrough]];
    case Formula::kFloatSum:
      return for_each_event(float_sum);
    case Formula::kIntAvg:
      for_each_event(count);
      [[fallthrough]];
    case Formula::kIntSum:
      return for_each_event(int_sum);
    case Formula::kMin:
    case Formula::kMax:
      for_each_event(count);
      return for_each_event(extreme);
    case Formula::kStddev:
      return for_each_event([&](std::uint32_t event) {
        Add(event, plan.value, weight(event));
        Add(event, plan.value + 1, Bits(column->Number(event)));
        Add(event, plan.value + 2,
            Bits(partials != nullptr ? batch_->columns[partials->columns[aggregate] + 1].Number(event) : 0));
      });
    case Formula::kSummary:
      return for_each_event(
          [&](std::uint32_t event) { feeds_summary_[(event - begin_) * plan_.summary_count + plan.value] = 1; });
  }
}

}  // namespace manx::features
