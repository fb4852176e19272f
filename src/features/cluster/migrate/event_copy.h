// A stored log, sent to its stream's topic so that each event counts once however often the copy is cut short.
//
// The same log always gives the same messages. Each partition's are numbered, as the rows of one request are, under a
// digest of them all. So the topic itself says how far the copy has come: only the next number that is due counts, and
// the others are listed as dropped.
#pragma once

#include "features/cluster/context.h"
#include "features/cluster/migrate/stored_log.h"

namespace manx::features {

struct EventCopy {
  std::string digest;
  std::uint64_t in_folder = 0;
  std::uint64_t arrived = 0;
  kafka::Offsets ends;     // Of the copied messages.
  bool is_in_use = false;  // The cluster has taken events or erasures of its own since.
};

// The topic exists. Also carries over what the intake must know: recent ids and Idempotency-Keys, tombstones, and from
// when the log is whole. Fails with kConflict if other messages came before the copy was whole.
Result<EventCopy> CopyEvents(const ClusterContext& context, const Source& source, const StoredLog& log);

}  // namespace manx::features
