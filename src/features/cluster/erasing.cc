#include "features/cluster/erasing.h"

#include <algorithm>
#include <thread>

#include "base/text.h"

namespace manx::features {
namespace {

constexpr auto kWaitMax = std::chrono::seconds(30);
constexpr std::size_t kRecordKeysMax = 512;

Status AwaitWriters(const ClusterContext& context, const Route& route, const std::atomic<bool>& stopping) {
  for (CatchUp catch_up(context, route, nullptr);; std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
    MANX_ASSIGN(const bool has_caught_up, catch_up.Look());
    if (has_caught_up) return {};
    if (stopping || std::chrono::steady_clock::now() - catch_up.moment() > kWaitMax)
      return Fail(ErrorCode::kUnavailable, "the writers of the view {} are behind", Quote(route.view().name));
  }
}

Status EraseFrom(const ClusterContext& context, const Route& route, const ErasedKeys& erased,
                 const std::atomic<bool>& stopping) {
  MANX_TRY(AwaitWriters(context, route, stopping));
  std::map<kafka::Partition, Shuffle> records;
  const auto send = [&](kafka::Partition partition) {
    const kafka::Outgoing record{.value = records.extract(partition).mapped().Encode(route), .partition = partition};
    return context.publisher->PublishAndWait(route.topic, {&record, 1});
  };
  const auto add = [&](const std::string& key) -> Status {
    if (stopping) return Fail(ErrorCode::kUnavailable, "the server is stopping");
    if (!erased.Matches(key)) return {};
    const kafka::Partition partition = PartitionOfKey(key, route.partitions);
    std::vector<std::string>& keys = records.try_emplace(partition, route).first->second.erased;
    keys.push_back(key);
    return keys.size() == kRecordKeysMax ? send(partition) : Status();
  };
  if (erased.is_exact()) {
    for (const std::string& key : erased.starts()) MANX_TRY(add(key));
  } else {
    MANX_TRY(context.database->ForEachKey(route.table, add));
  }
  while (!records.empty()) MANX_TRY(send(records.begin()->first));
  return AwaitWriters(context, route, stopping);
}

}  // namespace

Status EraseEverywhere(const ClusterContext& context, const Source& source,
                       std::span<const std::shared_ptr<ViewTable>> tables, const Erasure& erasure,
                       const std::atomic<bool>& stopping) {
  MANX_ASSIGN(const kafka::Offsets ends, context.eager_admin->Ends(source.topic));
  MANX_TRY(context.database->WriteErasure(source.name, ends, erasure));
  // A table that this node does not have open would keep the entities, so nobody may go on using it.
  MANX_ASSIGN(const auto builds, context.database->ListGenerations(source.name));
  for (const auto& [view, definition, id] : builds) {
    if (std::ranges::none_of(tables, [&wanted = id](const auto& table) { return table->route().generation == wanted; }))
      MANX_TRY(context.database->RetireGeneration(view, definition, id));
  }
  for (const auto& table : tables) {
    const ErasedKeys erased(erasure, table->route().view().key);
    if (table->route().source.name == source.name && !erased.empty())
      MANX_TRY(EraseFrom(context, table->route(), erased, stopping));
  }
  return {};
}

}  // namespace manx::features
