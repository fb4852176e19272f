#pragma once

#include "base/deletion_clock.h"
#include "media/cluster/copies.h"
#include "media/engine/engine.h"

namespace manx::media {

// Ends the Assemblies that take too long, and removes what has expired. Every node does it, and they pass over each
// other's work.
class Upkeep {
 public:
  Upkeep(const Engine& engine, Backends& backends, Copies& copies);
  ~Upkeep() { Stop(); }

  void Start();
  void Stop();

 private:
  Status Count();
  Status Sweep();
  Status EndOverdue(Time now);
  // Each does some, and says whether more may be left.
  Result<bool> RemoveFiles(Time until);
  Result<bool> RemoveRecords(Time until);

  const Engine& engine_;
  Backends& backends_;
  Copies& copies_;
  const Clock clock_;
  DeletionClock deletion_clock_;
  std::atomic<bool> stopping_ = false;
  Pacer counter_;
  Pacer sweeper_;
};

}  // namespace manx::media
