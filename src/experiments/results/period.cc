#include "experiments/results/period.h"

#include "base/number.h"
#include "base/text.h"

namespace manx::experiments::results {

Result<Period> Period::Choose(const Phases* phases, std::string_view number) {
  Period period{.count = phases != nullptr ? phases->size() : 1};
  period.number = period.count - 1;
  if (!number.empty()) {
    period.number = ParseNumber<std::size_t>(number).value_or(period.count);
    if (period.number >= period.count) {
      return InvalidArgument("there is no phase {}; the first is 0 and the latest is {}", Quote(number),
                             period.count - 1);
    }
  }
  if (phases == nullptr) return period;
  period.phase = &(*phases)[period.number];
  if (period.number + 1 < period.count) period.end = (*phases)[period.number + 1].start;
  return period;
}

}  // namespace manx::experiments::results
