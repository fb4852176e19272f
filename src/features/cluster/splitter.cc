#include "features/cluster/splitter.h"

#include <utility>

#include "features/cluster/flink/partials.h"
#include "features/table/keys.h"

namespace manx::features {
namespace {

// By partition. An event with no key is in none.
std::vector<std::vector<std::size_t>> RowsOf(const Route& route, const events::Batch& batch) {
  Keys keys;
  keys.Assign(KeyColumnsOf(route.view(), batch), 0, batch.size());
  std::vector<std::vector<std::size_t>> rows(static_cast<std::size_t>(route.partitions));
  for (std::size_t row = 0; row < keys.size(); ++row) {
    if (!keys[row].bytes.empty())
      rows[static_cast<std::size_t>(PartitionOfKey(keys[row].bytes, route.partitions))].push_back(row);
  }
  return rows;
}

}  // namespace

Splitter::Splitter(const ClusterContext& context, const Route& route, std::function<Status()> allow_gap)
    : context_(context),
      route_(route),
      allow_gap_(std::move(allow_gap)),
      reader_(context.topics().settings, {"split:" + route.view().name, route.split_topic, route.splitter, true}, *this,
              *context.admin, context.metrics) {}

Status Splitter::Begin(kafka::Offsets& partitions) { return context_.database->Resume(route_.splitter, partitions); }

Status Splitter::Take(const kafka::Run& run) {
  Shuffle whole(route_);
  if (route_.through_flink) {
    MANX_ASSIGN(whole, flink::ReadPartials(context_, route_, run));
  } else {
    MANX_ASSIGN(whole.events, SourceLog(context_, route_.source).EventsOf(run, KeyNames(route_.view())));
  }
  whole.source = run.partition;
  whole.source_next = run.next;
  MANX_TRY(context_.publisher->PublishAndWait(route_.topic, Deal(whole)));
  return context_.database->WriteProgress(route_.splitter, run.partition, {run.next});
}

std::vector<kafka::Outgoing> Splitter::Deal(const Shuffle& whole) const {
  const auto events = RowsOf(route_, whole.events.batch);
  const auto partials = RowsOf(route_, whole.partials.batch);
  std::vector<kafka::Outgoing> records;
  for (std::size_t partition = 0; partition < events.size(); ++partition) {
    if (events[partition].empty() && partials[partition].empty()) continue;
    Shuffle share(route_);
    share.source = whole.source;
    share.source_next = whole.source_next;
    share.events = whole.events.Select(events[partition]);
    share.partials = whole.partials.Select(partials[partition]);
    records.push_back({.value = share.Encode(route_), .partition = static_cast<kafka::Partition>(partition)});
  }
  return records;
}

}  // namespace manx::features
