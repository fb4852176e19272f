#include "features/cluster/route.h"

#include <utility>

#include "base/text.h"
#include "features/cluster/flink/job.h"
#include "features/tiles/layout.h"

namespace manx::features {
namespace {

bool GoesThroughFlink(const cluster::Topics& topics, const Plan& plan, const Source& source) {
  return topics.through_flink.contains(source.stream->name) && flink::Obstacles(plan, *source.stream).empty();
}

}  // namespace

std::string Route::DefinitionOf(const cluster::Topics& topics, const Plan& plan, const Source& source) {
  const std::string facts = fmt::format("{} {} {} ", source.name, plan.view.ttl.value_or(Duration(0)).count(),
                                        GoesThroughFlink(topics, plan, source));
  return fmt::format("{:016x}", HashBytes(facts + Layout::Of(plan).Encode()));
}

Route::Route(const cluster::Topics& topics, std::shared_ptr<const Plan> view_plan, Source view_source,
             const Generation& build)
    : plan(std::move(view_plan)),
      source(std::move(view_source)),
      partials(*plan, fields()),
      definition(DefinitionOf(topics, *plan, source)),
      generation(build.id),
      through_flink(GoesThroughFlink(topics, *plan, source)),
      split_topic(through_flink ? flink::PartialsTopicOf(topics, *plan, *source.stream) : source.topic),
      topic(topics.Own(fmt::format("view.{:.100}.{}", view().name, generation))),
      partitions(build.partitions),
      table(fmt::format("tiles_{:.24}_{}", Lowered(view().name), generation)),
      splitter(topic + ".splitter"),
      writer(topic + ".writer") {}

}  // namespace manx::features
