// Media on many nodes. docs/media-cluster.md has the design.
#pragma once

#include "media/engine/engine.h"
#include "media/service.h"

namespace manx::media {

// For a workshop whose configuration has a bucket, and whose folder is only scratch space. It connects to nothing.
std::unique_ptr<Engine> NewSharedEngine(Workshop& workshop, Duties duties);

}  // namespace manx::media
