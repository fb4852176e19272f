// The tables of one stream, as its configuration changes: those that serve, those being built, and those on their way
// out. Only the stream's writer uses it, but for ViewOf().
#pragma once

#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <vector>

#include "features/view.h"
#include "features/writer/view_builder.h"

namespace manx::features {

using Plans = std::vector<std::shared_ptr<const Plan>>;

class ViewSet {
 public:
  // `wake` may be called from any thread, when Tend() has work. The references must outlive this object.
  ViewSet(Shared& shared, const History& history, Checkpointer& checkpointer, std::string stream,
          std::function<void()> wake);
  ~ViewSet();

  // Whether Change() would succeed. It changes nothing.
  Result<std::vector<ViewOrder>> Order(const events::StreamConfig& stream, const Plans& plans) const;
  // Begins to build what `orders`, which Order() gave for the same plans, ask for.
  void Change(std::shared_ptr<const events::StreamConfig> stream, Plans plans, std::vector<ViewOrder> orders);
  // Waits for the building to end, and tells how it went.
  Status AwaitBuilt();
  // Gives up the building and the deleting, which loses nothing.
  void Stop();

  // Null for a plan that is not of the last Change(). Safe to call from any thread.
  [[nodiscard]] std::shared_ptr<const View> ViewOf(const Plan& plan) const;

  // Every table that must get the stream's writes.
  [[nodiscard]] StoredViews tables() const { return tables_; }
  // True when nothing is being built, and only the tables that serve are stored.
  [[nodiscard]] bool is_settled() const { return has_begun_ && !builder_ && !has_leftovers_ && !deleting_.valid(); }

  // Takes over tables that have been built, which makes it return true, and deletes those that nobody reads.
  bool Tend();

 private:
  [[nodiscard]] std::shared_ptr<StoredView> ServingTable(const Plan& plan) const;
  void FinishBuilding();
  void MakeViews(const std::shared_ptr<BuildProgress>& progress);
  void DeleteLeftovers();

  Shared& shared_;
  const History& history_;
  Checkpointer& checkpointer_;
  const std::string stream_;
  const std::function<void()> wake_;
  Plans plans_;
  std::vector<std::shared_ptr<StoredView>> tables_;
  std::map<std::string, std::shared_ptr<StoredView>> serving_;  // By view. Its plan may be an earlier one.
  std::unique_ptr<ViewBuilder> builder_;
  bool has_begun_ = false;  // Until then, every stored table is free to be opened.
  Status built_;
  bool has_leftovers_ = false;
  std::chrono::steady_clock::time_point delete_at_;
  std::stop_source stop_;
  std::future<Status> deleting_;

  mutable std::mutex mutex_;
  std::map<const Plan*, std::shared_ptr<const View>> views_;
};

}  // namespace manx::features
