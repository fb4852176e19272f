#include "features/cluster/flink/script.h"

#include <algorithm>

#include "base/text.h"
#include "features/cluster/flink/job.h"

namespace manx::features::flink {

Result<Script> WriteScript(const StoreConfig& store, const cluster::Config& cluster,
                           std::span<const std::string> views) {
  std::vector<std::string> names;
  for (const auto& plan : store.views) {
    if (!plan->view.is_pushed()) names.push_back(plan->view.name);
  }
  for (const std::string& view : views) {
    if (std::ranges::count(names, view) == 0)
      return InvalidArgument("there is no view of aggregates {}{}", Quote(view), Suggest(view, names));
  }
  if (names.empty()) return InvalidArgument("the configuration has no view of aggregates, so Flink has nothing to do");

  const cluster::Topics topics = cluster.kafka.value_or(cluster::Topics{{{"bootstrap.servers", "localhost:9092"}}});
  Script script{
      "-- Made by `manx export flink-sql`: a job for each view. Resume a job only from its checkpoint or savepoint.\n"};
  const auto warn = [&](std::string warning) {
    std::ranges::replace_if(warning, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
    if (std::ranges::count(script.warnings, warning) > 0) return;
    script.sql += "-- Note: " + warning + "\n";
    script.warnings.push_back(std::move(warning));
  };
  if (!cluster.kafka) warn("cluster.kafka is not set, so the jobs look for Kafka at localhost:9092");
  if (topics.settings.size() > 1)
    warn(
        "cluster.kafka.settings are not copied, since Java names them differently and they may be secret; give each "
        "table its 'properties.*'");
  for (const auto& plan : store.views) {
    const ViewConfig& view = plan->view;
    if (view.is_pushed() || (!views.empty() && std::ranges::count(views, view.name) == 0)) continue;
    const events::StreamConfig& stream = store.StreamNamed(view.stream);
    script.sql += fmt::format("\n-- The view {}, of the stream {}.\n", view.name, stream.name);
    if (!topics.through_flink.contains(stream.name))
      warn(fmt::format("Manx reads what Flink makes of {} only once cluster.kafka.flink lists it", stream.name));
    const std::vector<std::string> obstacles = Obstacles(*plan, stream);
    for (const std::string& obstacle : obstacles) warn(obstacle);
    if (obstacles.empty()) {
      script.sql += WriteJob(topics, *plan, stream);
    } else {
      warn(
          fmt::format("so {} has no job, and Manx's writers fill it from the events; to aggregate the rest, give those "
                      "features a view of their own",
                      view.name));
    }
  }
  return script;
}

}  // namespace manx::features::flink
