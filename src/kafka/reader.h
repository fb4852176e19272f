// A member of a consumer group, on a thread of its own, that feeds one stage.
//
// The stage keeps its own places, so that they can change together with what it stores. The group only shares out the
// partitions, and may for a while give one to two members: a stage must be right then too.
#pragma once

#include <cstddef>
#include <string>

#include "base/background.h"
#include "base/metrics.h"
#include "kafka/admin.h"
#include "kafka/consumer.h"

namespace manx::kafka {

// Each call is repeated until it succeeds. kWouldBlock asks for that quietly, and soon.
class Stage {
 public:
  virtual ~Stage() = default;

  // These partitions, and no others, are the stage's from now on. It sets where each resumes.
  virtual Status Begin(Offsets& partitions) = 0;
  virtual Status Take(const Run& run) = 0;
  // Kafka has dropped messages that were yet to be read. Success goes on after them.
  virtual Status AllowGap() { return {}; }
};

class Reader {
 public:
  struct Options {
    std::string name;  // For the log and the metrics.
    std::string topic;
    std::string group;
    bool needs_start = false;  // Otherwise, what a partition lost before its first reading is no loss.
    std::size_t run_bytes = std::size_t{1} << 20;
    std::size_t run_messages = 65'536;
  };

  // The references must outlive it.
  Reader(Settings settings, Options options, Stage& stage, Admin& admin, Metrics& metrics);

  // The destructor then waits for the stage's present call.
  void BeginStop() { thread_.BeginStop(); }

 private:
  Status Consume();
  Status PassGaps();
  // False when it is stopping.
  bool Insist(const std::function<Status()>& call);
  void ShowLag();

  const Settings settings_;
  const Options options_;
  Stage& stage_;
  Admin& admin_;
  Gauge& lag_;
  Counter& read_;
  Counter& lost_;
  Counter& failures_;
  Complaint complaint_;
  Consumer* consumer_ = nullptr;
  Offsets places_;
  Background thread_;
};

}  // namespace manx::kafka
