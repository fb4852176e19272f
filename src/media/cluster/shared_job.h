#pragma once

#include "media/cluster/copies.h"

namespace manx::media {

// Runs a claimed batch in a folder of its own: fetches its inputs, sends its products, and journals them if the lease
// still holds. It waits out outages. `room` is what the node has set aside for it, and grows with the folder.
void RunSharedJob(Backends& backends, Copies& copies, Runner& runner, Ticket ticket, Scratch::Share& room);

}  // namespace manx::media
