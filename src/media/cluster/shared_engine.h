// Media on many nodes. docs/media-cluster.md has the design.
#pragma once

#include "media/engine/engine.h"
#include "media/service.h"

namespace manx::media {

// An engine that stops in three steps: these two, and then Stop(). Neither blocks.
class ClusterEngine : public Engine {
 public:
  // Leaves this node's jobs to the others. Requests are still served.
  virtual void HandJobsBack() = 0;
  // Ends every wait for the bucket.
  virtual void CancelTransfers() = 0;

 protected:
  using Engine::Engine;
};

// For a workshop whose configuration has a bucket, and whose folder is only scratch space. It connects to nothing.
std::unique_ptr<ClusterEngine> NewSharedEngine(Workshop& workshop, Duties duties);

}  // namespace manx::media
