#include "experiments/sticky/sticky_backend.h"

#include "base/logging.h"

namespace manx::experiments {

StickyBackend::StickyBackend(Metrics& metrics)
    : assigned_(metrics.GetCounter("manx_sticky_assignments_total", "Sticky assignments that decisions made.")),
      dropped_(metrics.GetCounter("manx_sticky_assignments_dropped_total", "Those that could not be kept.")),
      cold_reads_(metrics.GetCounter("manx_sticky_cold_reads_total", "Look-ups that the cache could not answer.")),
      cache_bytes_(metrics.GetGauge("manx_sticky_cache_bytes", "Memory that cached assignments take.")),
      failing_(metrics.GetGauge("manx_sticky_log_failing", "1 while assignments cannot be stored.")) {}

void StickyBackend::Report(const Status& written) {
  const bool was_failing = failing_.value() != 0;
  failing_.Set(written ? 0 : 1);
  if (written && was_failing) LogInfo("sticky assignments are stored again");
  if (!written && !was_failing) {
    LogWarning("sticky assignments wait in memory, and are dropped once they fill their cache: {}",
               written.error().message);
  }
}

}  // namespace manx::experiments
