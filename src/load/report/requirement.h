#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "load/generator/tally.h"
#include "load/plan/plan.h"

namespace manx::load {

// A bound such as "p99.9<10ms", "search:server.p50<=1ms" or "errors<0.1%".
struct Requirement {
  enum class Subject { kLatency, kService, kServer, kErrorCount, kErrorShare };

  static Result<Requirement> Parse(std::string_view text);

  std::string text;
  std::string request;  // Empty for all.
  Subject subject = Subject::kLatency;
  std::optional<double> share;  // Of a percentile; absent for the mean.
  bool or_equal = false;
  double bound = 0;  // Seconds, a count or a share.
};

struct Verdict {
  std::string requirement;
  bool met = false;
  std::string found;
};

// Fails for one that names no request of the plan.
Status CheckRequirements(const std::vector<Requirement>& requirements, const Plan& plan);

// Unless a requirement bounds their errors, failed requests count as slower than any bound. So a target that refuses
// everything at once does not pass.
std::vector<Verdict> Judge(const std::vector<Requirement>& requirements, const Plan& plan, const Tally& tally);

}  // namespace manx::load
