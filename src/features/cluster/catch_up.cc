#include "features/cluster/catch_up.h"

#include "features/cluster/flink/job.h"

namespace manx::features {

CatchUp::CatchUp(const ClusterContext& context, const Route& route, kafka::Admin* flink)
    : context_(context), route_(route), flink_(flink), step_(flink != nullptr ? Step::kFlink : Step::kSplitter) {}

Result<bool> CatchUp::Look() {
  while (step_ != Step::kDone) {
    MANX_ASSIGN(const bool passes, Passes());
    if (!passes) return false;
    const bool had_nothing = step_ == Step::kFlink && kafka::Distance({}, *goal_) == 0;
    step_ = static_cast<Step>(static_cast<int>(step_) + (had_nothing ? 2 : 1));
    step_began_ = std::chrono::steady_clock::now();
    goal_.reset();
  }
  return true;
}

Result<bool> CatchUp::Passes() {
  // Flink says what it has read, and not what it has written.
  if (step_ == Step::kFlinkOutput) return std::chrono::steady_clock::now() - step_began_ >= flink::kUsualDelay;
  const std::string& topic = step_ == Step::kFlink      ? route_.source.topic
                             : step_ == Step::kSplitter ? route_.split_topic
                                                        : route_.topic;
  if (!goal_) {
    MANX_ASSIGN(goal_, context_.eager_admin->Ends(topic));
  }
  MANX_ASSIGN(const kafka::Offsets places,
              step_ == Step::kFlink
                  ? flink_->Committed(topic)
                  : context_.database->ReadPlaces(step_ == Step::kSplitter ? route_.splitter : route_.writer));
  messages_left_ = kafka::Distance(places, *goal_);
  if (messages_left_ == 0 || step_ != Step::kFlink) return messages_left_ == 0;
  if (std::chrono::steady_clock::now() - step_began_ < 2 * flink::kInterval) return false;
  step_began_ = std::chrono::steady_clock::now();
  return HasOnlyMarkersAfter(*goal_, places);
}

// Flink's place is that of its last message, so it stays before the markers that end a producer's transaction.
bool CatchUp::HasOnlyMarkersAfter(const kafka::Offsets& goal, const kafka::Offsets& places) const {
  if (const auto settled = context_.admin->Ends(route_.source.topic); !settled || kafka::Distance(*settled, goal) > 0)
    return false;
  for (const auto& [partition, end] : goal) {
    for (kafka::Offset place = kafka::OffsetOf(places, partition); place < end;) {
      const auto run = context_.scanner->Read(route_.source.topic, partition, place, end, 1);
      if (!run || !run->messages.empty()) return false;
      place = run->next;
    }
  }
  return true;
}

}  // namespace manx::features
