#include "search/opensearch/times.h"

#include <fmt/core.h>

namespace manx::search::opensearch {
namespace {

Histogram& PartNamed(const char* name, Metrics& metrics) {
  return metrics.GetHistogram("manx_opensearch_search_seconds", "The time of each part of a search on OpenSearch.",
                              {{"part", name}});
}

}  // namespace

Times& Times::operator+=(const Times& other) {
  call += other.call;
  took += other.took;
  post_check += other.post_check;
  return *this;
}

std::vector<std::pair<std::string, std::string>> Times::Headers() const {
  if (call.count() == 0) return {};
  using Millis = std::chrono::duration<double, std::milli>;
  return {{"Server-Timing", fmt::format("opensearch;dur={:.3f}, took;dur={:.0f}, post_check;dur={:.3f}",
                                        Millis(call).count(), Millis(took).count(), Millis(post_check).count())}};
}

Meters::Meters(Metrics& metrics)
    : call_(PartNamed("opensearch", metrics)),
      took_(PartNamed("took", metrics)),
      post_check_(PartNamed("post_check", metrics)),
      stray_hits_(metrics.GetCounter("manx_opensearch_post_check_failures_total",
                                     "Answers withheld because a hit was not in the user's containers.")) {}

void Meters::Record(const Times& times) {
  call_.Record(times.call);
  took_.Record(times.took);
  post_check_.Record(times.post_check);
}

}  // namespace manx::search::opensearch
