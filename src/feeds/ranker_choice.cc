#include "feeds/ranker_choice.h"

#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "experiments/api/sdk_context.h"

namespace manx::feeds {
namespace {

using experiments::Value;

Result<Value> AttributesOf(const Order& order, const Limits& limits) {
  Value attributes{Value::Object()};
  if (!order.context_json.empty()) {
    MANX_ASSIGN(attributes, Value::Parse(Buffer(order.context_json), limits.nesting_max));
  }
  attributes.Set("id", Value(order.user));
  if (!order.feed->user_key.empty()) attributes.Set(order.feed->user_key, Value(order.user));
  return attributes;
}

bool NamesNone(const Value& value) { return value.is_null() || value == Value(false) || value == Value(""); }

// Gives why the decision cannot be followed, or nothing.
std::string Follow(std::unique_ptr<experiments::PendingDecision> pending, const rank::Rankers& rankers,
                   RankerChoice& choice) {
  const experiments::Decision& decision = pending->decision();
  if (decision.source == experiments::Source::kCyclicPrerequisite) return "its prerequisites form a cycle";
  if (!NamesNone(*decision.value)) {
    if (!decision.value->is_string()) return fmt::format("its value {} is no ranker's name", Quote(decision.json));
    if (const auto found = rankers.Find(decision.value->string()); !found) return found.error().message;
    choice.name = decision.value->string();
  }
  choice.pending = std::move(pending);
  return "";
}

}  // namespace

Result<RankerChoice> RankerChoice::Make(const Order& order, const rank::Rankers& rankers,
                                        const experiments::SdkContext& flags, Blocking blocking) {
  const Feed& feed = *order.feed;
  RankerChoice choice{order.ranker.empty() ? feed.ranker : order.ranker};
  if (order.ranker.empty() && !feed.ranker_flag.empty()) {
    MANX_ASSIGN(Value attributes, AttributesOf(order, flags.limits));
    auto pending = experiments::PendingDecision::Make(flags, feed.ranker_flag, std::move(attributes), blocking);
    if (!pending && pending.error().code == ErrorCode::kWouldBlock) return Failure(pending.error());
    const std::string cause = pending ? Follow(std::move(*pending), rankers, choice) : pending.error().message;
    if (!cause.empty())
      choice.fallback_cause = fmt::format("the flag {} was passed over: {}", Quote(feed.ranker_flag), cause);
    if (choice.name.empty()) {
      return Fail(
          ErrorCode::kConflict, "the feed has no ranker of its own, and {}",
          cause.empty() ? fmt::format("the flag {} names none", Quote(feed.ranker_flag)) : choice.fallback_cause);
    }
  }
  MANX_ASSIGN(choice.ranker, rankers.Find(choice.name));
  return choice;
}

}  // namespace manx::feeds
