#include "experiments/results/cohorts.h"

#include <algorithm>

#include "experiments/stats/report.h"

namespace manx::experiments::results {
namespace {

constexpr std::size_t kVariationBytesMax = 256;
constexpr std::uint32_t kSharesMax = 1024;
constexpr std::size_t kRowsBetweenChecks = 1 << 16;

class CohortReader {
 public:
  CohortReader(const CohortQuery& query, const ResultSources& sources, const std::atomic<bool>& stopping)
      : query_(query), sources_(sources), stopping_(stopping) {
    cohorts_.readings.resize(query.plan.readings.size());
    if (query.period.phase == nullptr) return;
    for (const std::string& key : query.period.phase->variations) NumberOf(key);
  }

  Result<Cohorts> Read() && {
    std::uint32_t mask_min = 0;  // Shares of one mask are much alike in size, so one overflow speaks for them all.
    for (std::vector<Share> shares{Share()}; !shares.empty();) {
      const Share share = shares.back();
      shares.pop_back();
      if (share.mask < mask_min) {
        for (const Share half : share.Halves()) shares.push_back(half);
        continue;
      }
      UnitTable table(share, query_.plan.columns, query_.memory_bytes);
      const auto scanned =
          sources_.exposures.Scan(query_.experiment, [&](const ExposureRun& run) { return Expose(run, table); });
      if (!scanned) {
        const bool can_split = scanned.error().code == ErrorCode::kTooLarge && share.mask + 1 < kSharesMax;
        if (!can_split) return Failure(scanned.error());
        mask_min = share.mask + 1;
        shares.push_back(share);
      } else if (table.size() > 0) {
        MANX_TRY(Join(table));
        MANX_TRY(Collect(table));
      }
    }
    return std::move(cohorts_);
  }

 private:
  // Anyone with a client key can report a variation, so there is a limit.
  std::optional<std::uint8_t> NumberOf(std::string_view key) {
    std::vector<std::string>& keys = cohorts_.variations;
    const auto number = static_cast<std::size_t>(std::ranges::find(keys, key) - keys.begin());
    if (number == stats::kVariationsMax || key.size() > kVariationBytesMax) {
      cohorts_.has_ignored_variations = true;
      return std::nullopt;
    }
    if (number == keys.size()) keys.emplace_back(key);
    return static_cast<std::uint8_t>(number);
  }

  Status Expose(const ExposureRun& run, UnitTable& table) {
    MANX_TRY(CheckRunning(stopping_));
    const Period& period = query_.period;
    const auto belongs = [&](Time time) {
      return run.phase == 0 ? period.Covers(time) : run.phase == period.number + 1;
    };
    for (auto start = run.times.begin(); (start = std::find_if(start, run.times.end(), belongs)) != run.times.end();) {
      const std::span<const Time> times(start, std::find_if_not(start, run.times.end(), belongs));
      const std::optional<std::uint8_t> variation = NumberOf(run.variation);
      if (!variation) break;
      if (cohorts_.attribute.empty()) cohorts_.attribute = run.attribute;
      if (!run.attribute.empty() && cohorts_.attribute != run.attribute) cohorts_.has_several_attributes = true;
      const auto units = run.units.subspan(static_cast<std::size_t>(start - run.times.begin()), times.size());
      MANX_TRY(table.Expose(units, times, *variation));
      start += std::ssize(times);
    }
    return {};
  }

  Status Join(UnitTable& table) {
    const std::string_view attribute = cohorts_.attribute.empty() ? std::string_view("id") : cohorts_.attribute;
    const JoinContext context{sources_, stopping_, query_.period.Finish(), attribute, table};
    for (std::size_t i = 0; i < query_.plan.readings.size(); ++i) {
      const std::vector<Measure>& measures = query_.plan.readings[i];
      const auto join = measures.front().metric->stream.empty() ? JoinTracked : JoinStream;
      MANX_ASSIGN(const JoinFacts facts, join(measures, context));
      JoinFacts& all = cohorts_.readings[i];
      all = {all.has_events || facts.has_events, all.has_joined || facts.has_joined,
             std::max(all.complete_since, facts.complete_since)};
    }
    return {};
  }

  Status Collect(const UnitTable& table) {
    const std::vector<Plan::Metric>& metrics = query_.plan.metrics;
    auto day = cohorts_.days.end();  // Rows are nearly in order of time, so the last one's day is usually right.
    for (std::size_t row = 0; row < table.size(); ++row) {
      if (row % kRowsBetweenChecks == 0) MANX_TRY(CheckRunning(stopping_));
      if (table.variation(row) == UnitTable::kSeveralVariations) {
        ++cohorts_.units_in_several_variations;
        continue;
      }
      cohorts_.first_exposure = std::min(cohorts_.first_exposure, table.exposed_at(row));
      // By the clock's own time, so that a clock pinned at midnight gives the day that starts then.
      const auto date = std::chrono::floor<std::chrono::days>(table.exposed_at(row) + Duration(1));
      if (day == cohorts_.days.end() || day->first != date) {
        day = cohorts_.days.try_emplace(date).first;
        day->second.resize(cohorts_.variations.size());
      }
      Cohort& cohort = day->second[table.variation(row)];
      if (cohort.units++ == 0) cohort.metrics.resize(metrics.size());
      for (std::size_t i = 0; i < metrics.size(); ++i) {
        cohort.metrics[i].Add(table.total(row, metrics[i].y), table.total(row, metrics[i].x));
      }
    }
    return {};
  }

  const CohortQuery& query_;
  const ResultSources& sources_;
  const std::atomic<bool>& stopping_;
  Cohorts cohorts_;
};

}  // namespace

Result<Cohorts> ReadCohorts(const CohortQuery& query, const ResultSources& sources, const std::atomic<bool>& stopping) {
  return CohortReader(query, sources, stopping).Read();
}

}  // namespace manx::experiments::results
