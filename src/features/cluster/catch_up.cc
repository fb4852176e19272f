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
    MANX_ASSIGN(goal_, context_.admin->Ends(topic));
  }
  MANX_ASSIGN(const kafka::Offsets places,
              step_ == Step::kFlink
                  ? flink_->Committed(topic)
                  : context_.database->ReadPlaces(step_ == Step::kSplitter ? route_.splitter : route_.writer));
  messages_left_ = kafka::Distance(places, *goal_);
  return messages_left_ == 0;
}

}  // namespace manx::features
