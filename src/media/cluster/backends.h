#pragma once

#include "media/cluster/depot.h"
#include "media/cluster/queue.h"
#include "media/cluster/scratch.h"

namespace manx::media {

// What the parts of the shared engine have in common. Safe to use from any thread but an event loop.
struct Backends {
  // Connects to nothing. It points the workshop's vault and shelves at the back ends.
  Backends(Workshop& home, postgres::Database& shared);

  Workshop& workshop;
  postgres::Database& database;
  Bucket bucket;
  Depot depot;
  Leases leases;
  Queue queue;
  Scratch upload_room;
  Scratch job_room;
};

}  // namespace manx::media
