#include "features/cluster/migrate/tile_copy.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "features/cluster/entity_writer.h"

namespace manx::features {
namespace {

constexpr std::size_t kSliceEntities = 1024;
constexpr std::size_t kSliceBytes = std::size_t{8} << 20;

// A table that has been replaced may not be deleted yet.
Result<std::string> PrefixOf(const Plan& plan, const storage::KeyValueStore& checkpoints) {
  MANX_ASSIGN(auto tables, ListTables(checkpoints, plan.view.stream));
  const Layout wanted = Layout::Of(plan);
  std::erase_if(tables, [&](const StoredTable& table) { return table.layout != wanted || !table.progress; });
  if (tables.empty()) return Fail(ErrorCode::kCorrupt, "the view {} has no checkpoint", Quote(plan.view.name));
  const auto reach = [](const StoredTable& table) {
    return std::pair(table.progress->position, table.progress->erasures);
  };
  return std::ranges::max(tables, {}, reach).prefix;
}

// The versions lie before every offset, so the database prefers whatever a writer stores.
Status ForEachSlice(const storage::KeyValueStore& checkpoints, const std::string& prefix,
                    const std::function<Status(const std::vector<Version>&)>& visit) {
  std::vector<Version> slice;
  std::size_t bytes = 0;
  MANX_TRY(checkpoints.Scan(prefix, [&](std::string_view key, std::string_view state) -> Result<bool> {
    if (key == prefix) return true;
    MANX_ASSIGN(slice.emplace_back().entity, Entity::Load(key.substr(prefix.size()), state));
    bytes += state.size();
    if (slice.size() < kSliceEntities && bytes < kSliceBytes) return true;
    bytes = 0;
    MANX_TRY(visit(std::exchange(slice, {})));
    return true;
  }));
  return visit(slice);
}

}  // namespace

Result<storage::Copied> CopyTiles(const ClusterContext& context, const Source& source,
                                  const std::shared_ptr<const Plan>& plan, const EventCopy& events,
                                  const storage::KeyValueStore& checkpoints) {
  Database& database = *context.database;
  const std::string& view = plan->view.name;
  MANX_ASSIGN(const std::string prefix, PrefixOf(*plan, checkpoints));
  const std::string identity = Route::DefinitionOf(context.topics(), *plan, source) + events.digest;
  const Generation own{fmt::format("{:012x}", HashBytes(identity) >> 16), context.topics().partitions};
  const Route route(context.topics(), plan, source, own);

  MANX_ASSIGN(auto standing, database.FindGeneration(view, route.definition));
  if (!standing || standing->id != own.id) {
    if (events.is_in_use) {
      return Fail(ErrorCode::kConflict,
                  "the cluster has taken writes since the events were copied, and the view {} has a build of its own",
                  Quote(view));
    }
    MANX_TRY(database.CreateTiles(route.table));
    MANX_TRY(ForEachSlice(checkpoints, prefix, [&](const std::vector<Version>& slice) {
      return database.WriteEntities(route.table, slice, EntityLifeOf(*plan));
    }));
    for (const auto& [partition, end] : events.ends) MANX_TRY(database.WriteProgress(route.splitter, partition, {end}));
    if (standing) MANX_TRY(database.RetireGeneration(view, route.definition, standing->id));
    MANX_TRY(database.ProposeGeneration(source.name, view, route.definition, own));
    MANX_ASSIGN(standing, database.FindGeneration(view, route.definition));
    if (!standing || standing->id != own.id)
      return Fail(ErrorCode::kConflict, "a node has begun to build the view {}; stop the nodes first", Quote(view));
  }

  storage::Copied copied{fmt::format("entities of {}", view)};
  MANX_TRY(ForEachSlice(checkpoints, prefix, [&](const std::vector<Version>& slice) -> Status {
    std::vector<std::string_view> keys(slice.size());
    std::ranges::transform(slice, keys.begin(), [](const Version& version) { return version.entity->key(); });
    MANX_ASSIGN(const std::vector<Version> found, database.ReadEntities(route.table, keys));
    copied.in_folder += slice.size();
    copied.arrived += std::ranges::count_if(found, [](const Version& version) { return !version.entity->is_absent(); });
    return {};
  }));
  return copied;
}

}  // namespace manx::features
