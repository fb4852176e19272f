#include "access/live_graph.h"

#include <utility>

#include "access/walks.h"

namespace manx::access {
namespace {

constexpr std::size_t kLoopStepsMax = 20'000;

std::string SubjectOf(std::string_view user) { return std::string(kUserPrefix).append(user); }

}  // namespace

Result<std::shared_ptr<const Bitmap>> LiveGraph::ContainersOf(std::string_view user, Blocking blocking) {
  const std::string subject = SubjectOf(user);
  if (const auto number = graph_.subjects().Find(subject)) return ContainersOf(*number, blocking);
  // Strangers share one entry. But a list may meanwhile have granted to everyone and denied this user.
  auto containers = ContainersOf(Graph::kEveryoneNumber, blocking);
  const auto number = graph_.subjects().Find(subject);
  return number ? ContainersOf(*number, blocking) : containers;
}

Result<std::shared_ptr<const Bitmap>> LiveGraph::ContainersOf(Number user, Blocking blocking) {
  if (auto containers = cache_.Find(user)) return containers;
  const auto lock = LockForReading(blocking);
  if (!lock) return Fail(ErrorCode::kWouldBlock, "the access graph is being changed");
  auto containers = Resolve(graph_, user, blocking == Blocking::kNever ? kLoopStepsMax : SIZE_MAX);
  if (!containers) return Fail(ErrorCode::kWouldBlock, "the user has many containers");
  return cache_.Keep(user, std::move(*containers));
}

Result<std::vector<Explanation>> LiveGraph::Explain(std::string_view user, std::span<const std::string> containers) {
  const auto lock = LockForReading(Blocking::kAllowed);
  return access::Explain(graph_, SubjectOf(user), containers);
}

std::vector<Result<Edits>> LiveGraph::Rehearse(std::span<const std::span<const Change>> lists) {
  std::vector<Result<Edits>> outcomes;
  outcomes.reserve(lists.size());
  const auto lock = LockForWriting();
  for (const auto changes : lists) outcomes.push_back(graph_.Apply(changes));
  for (std::size_t i = outcomes.size(); i-- > 0;) {
    if (outcomes[i]) graph_.Undo(*outcomes[i]);
  }
  return outcomes;
}

void LiveGraph::Publish(std::span<const Edit> edits) {
  const auto lock = LockForWriting();
  graph_.Redo(edits);
  cache_.Invalidate(Affected(graph_, edits));
}

void LiveGraph::Replay(std::span<const Change> changes) {
  const auto lock = LockForWriting();
  Edits edits;
  for (const Change& change : changes) graph_.ApplyUnchecked(change, edits);
  cache_.Invalidate(Affected(graph_, edits));
}

Status LiveGraph::Rebuild(const std::function<Status(Graph&)>& fill) {
  const auto lock = LockForWriting();
  cache_.Invalidate(NumberSet{Graph::kEveryoneNumber});
  graph_.Clear();
  return fill(graph_);
}

std::shared_lock<std::shared_mutex> LiveGraph::LockForReading(Blocking blocking) {
  if (blocking == Blocking::kNever) {
    if (writer_waits_) return {};
    return {mutex_, std::try_to_lock};
  }
  const std::scoped_lock turn(turnstile_);
  return std::shared_lock(mutex_);
}

std::unique_lock<std::shared_mutex> LiveGraph::LockForWriting() {
  const std::scoped_lock turn(turnstile_);
  writer_waits_ = true;
  std::unique_lock lock(mutex_);
  writer_waits_ = false;
  return lock;
}

}  // namespace manx::access
