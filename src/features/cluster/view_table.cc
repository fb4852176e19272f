#include "features/cluster/view_table.h"

#include <utility>

#include "base/entropy.h"
#include "base/text.h"
#include "features/cluster/flink/job.h"
#include "features/view_checks.h"

namespace manx::features {
namespace {

// Writers that are down for longer lose events, and say so.
constexpr Duration kOwnTopicRetention = std::chrono::days(7);
constexpr auto kCatchUpInterval = std::chrono::milliseconds(500);

Status CheckHistory(const ClusterContext& context, const Plan& plan, const Source& source) {
  MANX_ASSIGN(const Time since, SourceLog(context, source).CompleteSince());
  for (const AggregateConfig& aggregate : plan.view.aggregates) {
    const NamedWindow* window = WindowBefore(since, plan.view, aggregate, context.clock.Now());
    if (window == nullptr) continue;
    const std::string from = FormatTime(std::chrono::ceil<std::chrono::seconds>(since));
    return Fail(ErrorCode::kConflict,
                "the feature {} would have to be built from events that the topic {} has dropped; it is whole only "
                "from {}, so {}",
                Quote(plan.view.name + ":" + window->feature), Quote(source.topic), from,
                plan.view.is_pushed()
                    ? "leave the view as it was, or give it a new name"
                    : "set `since` on it, or leave the view as it was and put new features in another");
  }
  return {};
}

// Its splitter's first places are stored with it, so that whatever Kafka drops from now on is noticed.
Result<Generation> Begin(const ClusterContext& context, const std::shared_ptr<const Plan>& plan, const Source& source) {
  MANX_ASSIGN(const kafka::Offsets starts, context.admin->Starts(source.topic));
  MANX_TRY(CheckHistory(context, *plan, source));
  const Generation own{fmt::format("{:012x}", FreshRandomBits() >> 16), context.topics().partitions};
  const Route route(context.topics(), plan, source, own);
  for (const auto& [partition, start] : starts) {
    if (start > 0 && !route.through_flink)
      MANX_TRY(context.database->WriteProgress(route.splitter, partition, {start}));
  }
  MANX_TRY(context.database->ProposeGeneration(source.name, plan->view.name, route.definition, own));
  MANX_ASSIGN(const auto standing, context.database->FindGeneration(plan->view.name, route.definition));
  if (!standing) return Fail(ErrorCode::kUnavailable, "the database does not show the view that it has just taken");
  return *standing;
}

// Whether its table or its topic was dropped after writers had begun.
Result<bool> IsBroken(const ClusterContext& context, const Route& route, bool is_built) {
  MANX_ASSIGN(const kafka::Offsets written, context.database->ReadPlaces(route.writer));
  if (!is_built && written.empty()) return false;
  MANX_ASSIGN(const bool has_table, context.database->HasTable(route.table));
  MANX_ASSIGN(const bool has_topic, context.admin->Has(route.topic));
  return !has_table || !has_topic;
}

}  // namespace

ViewTable::ViewTable(const ClusterContext& context, Route route, bool is_built)
    : context_(context),
      route_(std::move(route)),
      lag_(context.metrics.GetAge("manx_view_lag_milliseconds", "The table has every event older than this.",
                                  {{"view", route_.view().name}})),
      is_built_(is_built) {}

Result<std::shared_ptr<ViewTable>> ViewTable::Open(const ClusterContext& context, std::shared_ptr<const Plan> plan,
                                                   Source source) {
  const cluster::Topics& topics = context.topics();
  MANX_ASSIGN(auto generation,
              context.database->FindGeneration(plan->view.name, Route::DefinitionOf(topics, *plan, source)));
  if (generation) {
    const Route old(topics, plan, source, *generation);
    MANX_ASSIGN(const bool is_broken, IsBroken(context, old, generation->is_built));
    if (is_broken) {
      MANX_TRY(context.database->RetireGeneration(plan->view.name, old.definition, old.generation));
      generation.reset();
    }
  }
  if (!generation) {
    MANX_ASSIGN(generation, Begin(context, plan, source));
  }
  std::shared_ptr<ViewTable> table(
      new ViewTable(context, Route(topics, std::move(plan), std::move(source), *generation), generation->is_built));
  const Route& route = table->route_;
  if (route.through_flink) {
    MANX_ASSIGN(table->flink_, kafka::Admin::Create(topics.settings, flink::GroupOf(route.split_topic)));
  }
  if (generation->is_built) return table;
  if (route.through_flink)
    MANX_TRY(context.admin->Ensure(route.split_topic, {topics.partitions, route.source.stream->retention}));
  MANX_TRY(context.admin->Ensure(route.topic, {route.partitions, kOwnTopicRetention}));
  MANX_TRY(context.database->CreateTiles(route.table));
  return table;
}

void ViewTable::StartWriting() {
  if (splitter_) return;
  splitter_.emplace(context_, route_,
                    [this] { return is_built_ ? Status() : CheckHistory(context_, *route_.plan, route_.source); });
  writer_.emplace(context_, route_);
}

void ViewTable::BeginStop() {
  if (splitter_) splitter_->BeginStop();
  if (writer_) writer_->BeginStop();
}

void ViewTable::StopWriting() {
  BeginStop();
  splitter_.reset();
  writer_.reset();
}

Status ViewTable::Watch() {
  const Instant now = std::chrono::steady_clock::now();
  lag_.CountFrom(std::max(opened_, complete_until_.load()));
  if (!catch_up_ && now < complete_until_.load() + kCatchUpInterval) return {};
  if (!catch_up_) catch_up_.emplace(context_, route_, flink_.get());
  MANX_ASSIGN(const bool has_caught_up, catch_up_->Look());
  messages_left_ = catch_up_->messages_left();
  if (!has_caught_up) return {};
  MANX_ASSIGN(const auto standing, context_.database->FindGeneration(route_.view().name, route_.definition));
  is_retired_ = !standing || standing->id != route_.generation;
  if (!is_built_) MANX_TRY(context_.database->MarkBuilt(route_.view().name, route_.definition, route_.generation));
  complete_until_ = catch_up_->moment();
  is_built_ = true;
  catch_up_.reset();
  return {};
}

std::string ViewTable::DescribeProgress() const {
  return fmt::format(
      "is being built from the topic {} by {}the nodes with the role writer; {} messages wait at its present stage",
      Quote(route_.source.topic), route_.through_flink ? "its Flink job and " : "", messages_left_.load());
}

}  // namespace manx::features
