#pragma once

#include <memory>
#include <string>

#include "features/cluster/context.h"
#include "features/tiles/partial_layout.h"

namespace manx::features {

// The way of one view's events, by its names:
//
//   the stream's topic [──▶ Flink ──▶ partial tiles] ──▶ splitter ──▶ the view's topic ──▶ writer ──▶ its table
struct Route {
  // Views of one definition can share a table, whatever their features are called.
  static std::string DefinitionOf(const cluster::Topics& topics, const Plan& plan, const Source& source);

  Route(const cluster::Topics& topics, std::shared_ptr<const Plan> view_plan, Source view_source,
        const Generation& build);

  [[nodiscard]] const ViewConfig& view() const { return plan->view; }
  [[nodiscard]] std::span<const Field> fields() const { return source.stream->fields; }

  std::shared_ptr<const Plan> plan;
  Source source;
  PartialLayout partials;
  std::string definition;
  std::string generation;
  bool through_flink;
  std::string split_topic;  // What the splitter reads.
  std::string topic;
  std::int32_t partitions;
  std::string table;
  // Each names a consumer group, and its progress.
  std::string splitter;
  std::string writer;
};

}  // namespace manx::features
