// The store against a model that keeps every event and recomputes each feature by the window rule.
#include <cmath>
#include <map>
#include <numeric>
#include <random>

#include "features/test_rig.h"

namespace manx::features {
namespace {

using testing::HasSubstr;

// A long double holds every int64 exactly.
struct Expected {
  std::optional<long double> number;
  std::optional<std::string> text;
};

Expected Recompute(const std::vector<Event>& events, const ModelAggregate& aggregate, const ModelWindow& window,
                   Time now) {
  const std::int64_t hop = kMinute * (aggregate.hop_minutes > 0 ? aggregate.hop_minutes : window.hop_minutes);
  std::vector<long double> values;
  __int128_t int_sum = 0;
  Expected last;
  Time last_time = Time::min();
  for (const Event& event : events) {
    if (window.seconds > 0 && Micros(event.time) < (Micros(now) - window.seconds * 1'000'000) / hop * hop) continue;
    if (aggregate.filtered && !(event.price && *event.price > 0)) continue;
    Expected value{.number = 0};
    if (aggregate.of == "units") value.number = event.units;
    if (aggregate.of == "price") value.number = event.price;
    if (aggregate.of == "tag") value = {.text = event.tag};
    if (!value.number && !value.text) continue;
    values.push_back(value.number.value_or(0));
    int_sum += event.units.value_or(0);
    if (event.time >= last_time) std::tie(last, last_time) = std::pair(value, event.time);
  }
  const auto count = static_cast<long double>(values.size());
  const long double sum =
      aggregate.of == "units" ? static_cast<long double>(int_sum) : std::accumulate(values.begin(), values.end(), 0.0L);
  if (aggregate.agg == "count") return {count};
  if (aggregate.agg == "sum") return {sum};
  if (values.empty() || aggregate.agg == "last") return last;
  if (aggregate.agg == "avg") return {sum / count};
  if (aggregate.agg == "min") return {std::ranges::min(values)};
  if (aggregate.agg == "max") return {std::ranges::max(values)};
  long double squares = 0;
  for (const long double value : values) squares += (value - sum / count) * (value - sum / count);
  return count < 2 ? Expected{} : Expected{std::sqrt(squares / (count - 1))};
}

void ExpectValue(const Expected& expected, const Column& column, std::size_t row, const float* lane) {
  ASSERT_EQ(column.IsNull(row), !expected.number && !expected.text);
  if (!expected.number) {
    ASSERT_TRUE(!expected.text || column.Text(row) == *expected.text);
    ASSERT_TRUE(lane == nullptr || std::isnan(*lane));
    return;
  }
  const auto number = static_cast<double>(*expected.number);
  if (column.type() == ValueType::kInt) {
    ASSERT_EQ(column.ints()[row], static_cast<std::int64_t>(*expected.number));
  } else {
    ASSERT_NEAR(column.floats()[row], number, 1e-9 * (1 + std::abs(number)));
  }
  ASSERT_NEAR(*lane, number, 1e-6 * (1e-3 + std::abs(number)));
}

// What the scenarios have been through, so that a test can tell that they reached it.
struct Seen {
  std::uint64_t cold_reads = 0;
  std::uint64_t reads_beside_a_rebuild = 0;
  std::uint64_t refusals = 0;
  std::uint64_t inheritances_past_retention = 0;
};

class Scenario {
 public:
  Scenario(std::uint64_t seed, Seen& seen)
      : random_(seed), seen_(seen), retention_(seed % 3 == 0 ? "retention: 3d, " : "") {
    // Room for a few entities.
    if (seed % 2 == 0) rig_.memory_bytes = 8000;
    if (seed % 4 == 1) rig_.erasure_delay = 1h;
    aggregates_ = Altered();
    Must(rig_.Start(Yaml(aggregates_, retention_), 40));
  }

  void Step() {
    const std::uint64_t choice = Below(26);
    if (choice < 10) {
      Send();
    } else if (choice < 17) {
      rig_.Advance(Span());
    } else if (choice < 20) {
      Restart(choice == 17);
    } else if (choice < 23) {
      if (const auto altered = Altered(); Accepted(rig_.Reload(Yaml(altered, retention_)))) aggregates_ = altered;
    } else if (choice < 25) {
      Erase();
    } else {
      Must(rig_.AwaitViews());
      std::ignore = rig_.Idle([] { return false; }, 30);
    }
  }

  void Compare(std::size_t position) {
    Column items(ValueType::kInt);
    Column tags(ValueType::kString);
    std::vector<std::vector<Event>> own(6, events_);
    for (std::vector<Event>& events : own) {
      const std::int64_t item = Item();
      const std::string tag = Tag();
      items.AppendInt(item);
      tags.AppendText(tag);
      std::erase_if(events, [&](const Event& e) {
        return e.item != item || (position == 1 && (e.tag != tag || e.id == kErasedPair));
      });
    }
    const auto catalog = rig_.catalog();
    const View& view = *catalog->views[position];
    const auto key = position == 0 ? std::vector<const Column*>{&items} : std::vector<const Column*>{&tags, &items};
    std::size_t next_feature = 0;
    for (const ModelAggregate& aggregate : aggregates_) {
      for (const ModelWindow& window : aggregate.windows) {
        const std::size_t feature = next_feature++;
        const auto reading = rig_.Read(view, key, feature);
        if (!reading) {
          ASSERT_THAT(reading.error().message, HasSubstr("is being rebuilt"));
          continue;
        }
        seen_.reads_beside_a_rebuild += view.Rebuilding().empty() ? 0 : 1;
        const auto lane = view.plan().features[feature].lane;
        const Column exact = (*reading)->Exact({&feature, 1})[0];
        for (std::size_t row = 0; row < own.size(); ++row) {
          ASSERT_TRUE(!retention_.empty() || (*reading)->NewestEvent(row).has_value() == !own[row].empty());
          ASSERT_NO_FATAL_FAILURE(ExpectValue(Recompute(own[row], aggregate, window, rig_.now()), exact, row,
                                              lane ? (*reading)->rows()[row] + *lane : nullptr))
              << aggregate.agg << " of " << aggregate.of << " over " << window.name << " at " << FormatTime(rig_.now());
        }
      }
    }
    seen_.cold_reads += rig_.metrics->GetCounter("manx_view_cache_misses_total", "", {{"view", "by_both"}}).value();
  }

 private:
  // In place of the id of an event that counts only by item.
  static constexpr std::string_view kErasedPair = "erased";

  std::uint64_t Below(std::uint64_t bound) { return random_() % bound; }
  std::int64_t Item() { return std::array<std::int64_t, 5>{0, 1, -1, INT64_MIN, INT64_MAX}[Below(5)]; }
  std::string Tag() {
    return std::array<std::string, 3>{"a", std::string(150, 'b') + "1", std::string(150, 'b') + "2"}[Below(3)];
  }

  // From microseconds to months, and often a round figure, so that events and reads land on the edges of tiles.
  Duration Span() {
    const std::int64_t unit = std::array<std::int64_t, 7>{
        1, 1'000'000, kMinute, 5 * kMinute, 30 * kMinute, 180 * kMinute, 1440 * kMinute}[Below(7)];
    const auto span = static_cast<std::int64_t>(1 + Below(20)) * unit;
    return Duration(Below(2) == 0 ? span : span - Micros(rig_.now()) % unit);
  }

  ModelAggregate NewAggregate() {
    ModelAggregate each;
    each.agg = std::array{"count", "sum", "avg", "min", "max", "stddev", "last"}[Below(7)];
    each.of = std::array{"units", "price", "tag", ""}[Below(each.agg == "count" ? 4 : each.agg == "last" ? 3 : 2)];
    each.filtered = Below(3) == 0;
    each.hop_minutes = Below(5) == 0 ? std::array{1, 10, 60, 2880}[Below(4)] : 0;
    std::ranges::sample(kWindows, std::back_inserter(each.windows), static_cast<long>(1 + Below(3)), random_);
    return each;
  }

  // Some aggregates stay, some lose or gain a window, some appear twice, and some are new.
  std::vector<ModelAggregate> Altered() {
    std::vector<ModelAggregate> altered;
    for (ModelAggregate each : aggregates_) {
      const std::uint64_t choice = Below(8);
      if (choice == 0 && each.windows.size() > 1) each.windows.pop_back();
      if (choice == 1) each.windows = NewAggregate().windows;
      if (choice == 2) altered.push_back(each);
      if (choice < 6 && altered.size() < 5) altered.push_back(each);
    }
    for (std::uint64_t left = altered.empty() ? 3 : Below(2); left > 0; --left) altered.push_back(NewAggregate());
    std::ranges::shuffle(altered, random_);
    return altered;
  }

  bool Accepted(const Status& status) {
    if (status) {
      seen_.inheritances_past_retention += rig_.Log().complete_since > Time::min() ? 1 : 0;
      return true;
    }
    EXPECT_THAT(status.error().message, HasSubstr("retention has dropped"));
    EXPECT_FALSE(retention_.empty());
    ++seen_.refusals;
    return false;
  }

  void Restart(bool cleanly) {
    if (cleanly) rig_.Close();
    rig_.files.CutPower(random_());
    if (const auto altered = Altered(); Below(4) == 0 && Accepted(rig_.Start(Yaml(altered, retention_), 40))) {
      aggregates_ = altered;
    } else {
      Must(rig_.Start(Yaml(aggregates_, retention_), 40));
    }
  }

  void Erase() {
    const std::int64_t item = Item();
    if (Below(2) == 0) {
      Must(rig_.Erase({"item"}, {std::to_string(item)}));
      std::erase_if(events_, [&](const Event& event) { return event.item == item; });
      return;
    }
    const std::string tag = Tag();
    Must(rig_.Erase({"item", "tag"}, {std::to_string(item), tag}));
    for (Event& event : events_) {
      if (event.item == item && event.tag == tag) event.id = kErasedPair;
    }
  }

  void Send() {
    std::vector<Event> batch(1 + Below(25));
    for (Event& event : batch) {
      event.time = rig_.now() - Span() * static_cast<int>(1 + Below(4));
      if (Below(10) > 0) event.item = Item();
      if (Below(10) > 0) event.tag = Tag();
      if (Below(10) > 0) event.units = static_cast<std::int64_t>(random_()) >> (12 + Below(51));
      if (Below(10) > 0) event.price = static_cast<double>(Below(2001)) / 10 - 100;
      if (Below(2) > 0) event.id = std::to_string(Below(150));
    }
    if (Below(8) == 0) rig_.files.FailChange(static_cast<int>(1 + Below(2)));
    const auto stored = rig_.Send(batch);
    rig_.files.Restore();
    if (!stored) return;
    const std::size_t before = events_.size();
    for (const Event& event : batch) {
      if (!event.id.empty() && expiries_[event.id] > rig_.now()) continue;
      expiries_[event.id] = rig_.now() + 2h;
      events_.push_back(event);
    }
    EXPECT_EQ(stored->accepted, events_.size() - before);
    EXPECT_EQ(stored->accepted + stored->duplicates, batch.size());
  }

  std::mt19937_64 random_;
  Seen& seen_;
  const std::string retention_;
  Rig rig_;
  std::vector<ModelAggregate> aggregates_;
  std::vector<Event> events_;
  std::map<std::string, Time> expiries_;
};

TEST(Store, EqualsTheModelThroughLateEventsHopsFaultsRestartsReloadsEvictionRetentionAndErasure) {
  Seen seen;
  const char* first = std::getenv("MANX_FIRST_SEED");  // NOLINT(concurrency-mt-unsafe): nothing sets variables.
  const std::uint64_t first_seed = first == nullptr ? 1 : std::stoull(first);
  // Retention waits for a checkpoint, so on a slow disk few scenarios get that far.
  const auto seeds = [&] { return seen.refusals > 0 && seen.inheritances_past_retention > 0 ? 36U : 108U; };
  for (std::uint64_t seed = first_seed; seed < first_seed + seeds(); ++seed) {
    SCOPED_TRACE(seed);
    Scenario scenario(seed, seen);
    for (int step = 0; step < 100; ++step) {
      SCOPED_TRACE(step);
      scenario.Step();
      ASSERT_NO_FATAL_FAILURE(scenario.Compare(step % 2));
    }
  }
  EXPECT_GT(seen.cold_reads, 0U);
  EXPECT_GT(seen.reads_beside_a_rebuild, 0U);
  EXPECT_GT(seen.refusals, 0U);
  EXPECT_GT(seen.inheritances_past_retention, 0U);
}

}  // namespace
}  // namespace manx::features
