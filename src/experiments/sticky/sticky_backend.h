// Where sticky assignments are kept: the data folder, or PostgreSQL.
#pragma once

#include <cstdint>
#include <span>

#include "base/metrics.h"
#include "experiments/sticky/sticky_document.h"
#include "storage/file_system.h"

namespace manx::experiments {

// Safe to call from any thread between Open() and Close(), which are called once.
class StickyBackend : public StickyAssignments {
 public:
  // `folder` is for the assignments of one machine.
  virtual Status Open(storage::FileSystem& files, const storage::Path& folder, std::uint64_t disk_free_bytes_min) = 0;
  // Fails when some assignments could not be written.
  virtual Status Close() = 0;

  // As Find(), for an administrator: it may wait, and fails rather than give less than is stored.
  virtual Result<std::shared_ptr<const StickyDocument>> Read(std::string_view attribute, std::string_view value) {
    return Find(attribute, value, Blocking::kAllowed);
  }
  // Makes all of `changes` or none. When it returns, they and all earlier assignments are durable.
  virtual Status Write(std::span<const StickyChange> changes) = 0;

 protected:
  explicit StickyBackend(Metrics& metrics);

  // Logs when writing begins to fail, and when it recovers.
  void Report(const Status& written);

  Counter& assigned_;
  Counter& dropped_;
  Counter& cold_reads_;
  Gauge& cache_bytes_;

 private:
  Gauge& failing_;
};

}  // namespace manx::experiments
