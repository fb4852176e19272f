#include "features/writer/view_set.h"

#include <algorithm>
#include <utility>

#include "base/logging.h"
#include "base/threads.h"
#include "features/view_checks.h"
#include "features/writer/stored_time.h"

namespace manx::features {
namespace {

bool SameView(const Plan& a, const Plan& b) {
  const auto place = [](const Feature& feature) { return std::tie(feature.name, feature.aggregate, feature.window); };
  return Layout::Of(a) == Layout::Of(b) && a.view.ttl == b.view.ttl && a.windows == b.windows &&
         std::ranges::equal(a.features, b.features, {}, place, place);
}

}  // namespace

ViewSet::ViewSet(Shared& shared, const History& history, Checkpointer& checkpointer, std::string stream,
                 std::function<void()> wake)
    : shared_(shared),
      history_(history),
      checkpointer_(checkpointer),
      stream_(std::move(stream)),
      wake_(std::move(wake)) {}

ViewSet::~ViewSet() { Stop(); }

void ViewSet::Stop() {
  builder_.reset();
  std::exchange(stop_, {}).request_stop();
  deleting_ = {};
}

std::shared_ptr<StoredView> ViewSet::ServingTable(const Plan& plan) const {
  const auto found = serving_.find(plan.view.name);
  return found == serving_.end() ? nullptr : found->second;
}

Result<std::vector<ViewOrder>> ViewSet::Order(const events::StreamConfig& stream, const Plans& plans) const {
  const History::Facts facts = history_.facts();
  std::vector<StoredTable> sources;
  sources.reserve(serving_.size());
  for (const auto& [name, table] : serving_) sources.push_back({table->prefix(), Layout::Of(table->plan())});
  if (!has_begun_) {
    MANX_ASSIGN(std::vector<StoredTable> stored, ListTables(*shared_.store, stream_));
    for (StoredTable& table : stored) {
      if (!table.progress) continue;
      const Progress progress = *table.progress;
      MANX_TRY(history_.CheckReaches(progress.position));
      MANX_ASSIGN(const bool fits_clock, FitsClock(shared_.clock, progress));
      if (!fits_clock && facts.first > 0) {
        return Fail(
            ErrorCode::kConflict,
            "its checkpoint was written when the clock showed {}, and the clock now shows {}; retention has dropped "
            "the events that it could be rebuilt from, so correct the clock or restore a backup",
            FormatTime(progress.folded), FormatTime(shared_.clock.Now()));
      }
      if (fits_clock && progress.position >= std::max(progress.inherited_position, facts.first))
        sources.push_back(std::move(table));
    }
  }
  std::vector<ViewOrder> orders;
  for (const auto& plan : plans) {
    MANX_TRY(CheckTypes(plan->view, stream.fields, facts.fields));
    const auto table = ServingTable(*plan);
    const bool is_rekeyed = table && KeyNames(table->plan().view) != KeyNames(plan->view);
    if (history_.end() > 0 && (is_rekeyed || plan->view.is_pushed())) MANX_TRY(CheckKey(plan->view, facts.fields));
    if (table && SameView(table->plan(), *plan)) continue;
    MANX_ASSIGN(orders.emplace_back(), OrderView(plan, stream, sources, has_begun_, facts, shared_.clock.Now()));
  }
  return orders;
}

void ViewSet::Change(std::shared_ptr<const events::StreamConfig> stream, Plans plans, std::vector<ViewOrder> orders) {
  plans_ = std::move(plans);
  std::erase_if(serving_, [&](const auto& entry) {
    if (std::ranges::any_of(plans_, [&](const auto& plan) { return plan->view.name == entry.first; })) return false;
    entry.second->SetServing(false);
    return true;
  });
  const auto same = [](const ViewOrder& a, const ViewOrder& b) { return SameView(*a.plan, *b.plan); };
  if (!builder_ || !std::ranges::equal(orders, builder_->orders(), same)) {
    Stop();  // The deleting too, which would take a new table for a leftover.
    builder_ = std::make_unique<ViewBuilder>(shared_, history_, std::move(stream), std::move(orders), wake_);
  }
  has_leftovers_ = true;
  MakeViews(builder_->progress());
}

void ViewSet::MakeViews(const std::shared_ptr<BuildProgress>& progress) {
  std::map<const Plan*, std::shared_ptr<const View>> views;
  for (const auto& plan : plans_) {
    const auto table = ServingTable(*plan);
    views[plan.get()] = table && SameView(table->plan(), *plan)
                            ? std::make_shared<const View>(EntitySource::Of(table->table()))
                            : std::make_shared<const View>(plan, table ? EntitySource::Of(table->table()) : nullptr,
                                                           [progress] { return progress->Text(); });
  }
  const std::lock_guard lock(mutex_);
  views_.swap(views);
}

std::shared_ptr<const View> ViewSet::ViewOf(const Plan& plan) const {
  const std::lock_guard lock(mutex_);
  const auto found = views_.find(&plan);
  return found == views_.end() ? nullptr : found->second;
}

Status ViewSet::AwaitBuilt() {
  if (builder_) FinishBuilding();
  return built_;
}

void ViewSet::FinishBuilding() {
  const std::unique_ptr<ViewBuilder> builder = std::move(builder_);
  auto built = builder->Finish();
  if (!built) {
    LogWarning("views of {} could not be rebuilt: {}", stream_, built.error().message);
    builder->progress()->Fail(built.error().message);
    built_ = Failure(built.error());
    return;
  }
  built_ = {};
  shared_.metrics
      .GetCounter("manx_replayed_events_total", "Events replayed from the log, at start or for a changed view.",
                  {{"stream", stream_}})
      .Add(built->replayed_events);
  if (built->replayed_events > 0) LogInfo("replayed {} events of {}", built->replayed_events, stream_);
  for (auto& table : built->views) {
    std::shared_ptr<StoredView>& serving = serving_[table->plan().view.name];
    if (serving) serving->SetServing(false);
    serving = table;
    serving->SetServing(true);
    if (table->changed_count() > 0) checkpointer_.NoteEvents(1);  // So that a checkpoint follows in time.
    tables_.push_back(std::move(table));
  }
  has_begun_ = true;
  MakeViews(nullptr);
}

bool ViewSet::Tend() {
  if (builder_) {
    if (!builder_->is_done()) return false;
    FinishBuilding();
    return true;
  }
  if (deleting_.valid()) {
    if (deleting_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
    if (const Status deleted = deleting_.get(); !deleted) {
      LogWarning("old tables of {} could not be deleted, which will be tried again: {}", stream_,
                 deleted.error().message);
      has_leftovers_ = true;
      delete_at_ = std::chrono::steady_clock::now() + shared_.upkeep.retry_pause;
    }
  }
  if (has_leftovers_ && has_begun_ && std::chrono::steady_clock::now() >= delete_at_) DeleteLeftovers();
  return false;
}

// A table that has stopped serving goes on getting writes until its last reader has gone.
void ViewSet::DeleteLeftovers() {
  const auto is_retired = [&](const auto& table) { return ServingTable(table->plan()) != table; };
  for (const auto& table : tables_) {
    if (is_retired(table) && table->table().use_count() > 1) return;
  }
  if (std::ranges::any_of(tables_, is_retired)) checkpointer_.Finish();
  std::vector<std::shared_ptr<StoredView>> retired;
  std::ranges::copy_if(tables_, std::back_inserter(retired), is_retired);
  std::erase_if(tables_, is_retired);
  std::vector<std::string> kept;
  kept.reserve(tables_.size());
  for (const auto& table : tables_) kept.push_back(table->prefix());
  has_leftovers_ = false;
  // The writer waits for it in Stop().
  deleting_ = std::async(std::launch::async,
                         [this, kept, retired = std::move(retired), stop = stop_.get_token()]() mutable -> Status {
                           BecomeThread(ThreadKind::kWorker, "manx-upkeep");
                           retired.clear();
                           MANX_ASSIGN(const auto stored, ListTables(*shared_.store, stream_));
                           for (const StoredTable& table : stored) {
                             if (std::ranges::count(kept, table.prefix) == 0)
                               MANX_TRY(DeleteTable(*shared_.store, stream_, table.prefix, stop));
                           }
                           return {};
                         });
}

}  // namespace manx::features
