#include "feeds/ranker_choice.h"

#include <algorithm>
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
  // `$in` and `$eq` tell 7 from "7". A backend may have sent either, but an end user must not dodge a list that way.
  const auto name_user = [&](const std::string& name, Value value) {
    if (order.by_end_user || attributes[name].is_null()) attributes.Set(name, std::move(value));
  };
  name_user("id", Value(order.user));
  const auto key = std::ranges::find(order.context, order.feed->user_key, &rank::Input::name);
  if (!order.feed->user_key.empty() && key != order.context.end())
    name_user(key->name, key->values.holds_text() ? Value(order.user) : Value(key->values.ints()[0]));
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
