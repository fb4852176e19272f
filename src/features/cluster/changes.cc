#include "features/cluster/changes.h"

#include <algorithm>

#include "base/bytes.h"

namespace manx::features {
namespace {

using Steady = std::chrono::steady_clock;

constexpr std::size_t kPollBytes = std::size_t{1} << 20;
constexpr auto kPauseMax = std::chrono::milliseconds(250);

std::string TopicIn(const ClusterContext& context) { return context.topics().Own("changes"); }

}  // namespace

Status EnsureChangesTopic(const ClusterContext& context) {
  return context.admin->Ensure(TopicIn(context), {1, std::chrono::hours(1)});
}

Status AnnounceChanges(const ClusterContext& context, const std::string& table,
                       std::span<const std::string_view> keys) {
  if (keys.empty()) return {};
  kafka::Outgoing notice{.partition = 0};
  const std::uint64_t table_hash = HashBytes(table);
  for (const std::string_view key : keys) notice.value += BytesOf(Cache::NameOf(table_hash, key));
  return context.publisher->PublishAndWait(TopicIn(context), {&notice, 1});
}

ChangeFollower::ChangeFollower(const ClusterContext& context, Cache& cache) : context_(context), cache_(cache) {
  thread_.Repeat("changes", [this] {
    complaint_.Note(Follow());
    return kPauseMax;
  });
}

Status ChangeFollower::Follow() {
  const std::string topic = TopicIn(context_);
  const auto end_of_topic = [&] {
    return context_.admin->Ends(topic).map([](const auto& ends) { return kafka::OffsetOf(ends, 0); });
  };
  MANX_ASSIGN(kafka::Offset place, end_of_topic());
  cache_.DistrustOlder();
  MANX_ASSIGN(const auto consumer, kafka::Consumer::Create(context_.topics().settings, "manx-scan"));
  MANX_TRY(consumer->Assign(topic, {{0, place}}));
  while (!thread_.stopping()) {
    // Whatever was announced before this moment lies before that end. An outage only keeps the moment from moving.
    const Steady::time_point asked = Steady::now();
    const Result<kafka::Offset> end = end_of_topic();
    if (end && *end < place) return Fail(ErrorCode::kUnavailable, "the topic {} has become shorter", topic);
    const auto next_turn = asked + std::min<Duration>(context_.config.staleness / 4, kPauseMax);
    for (bool is_current = false; !thread_.stopping();) {
      if (end && place >= *end && !std::exchange(is_current, true)) cache_.NoteCurrent(asked);
      if (Steady::now() >= next_turn && (is_current || !end)) break;
      MANX_ASSIGN(const auto polled, consumer->Poll(std::chrono::milliseconds(20), kPollBytes, kPollBytes));
      if (polled.out_of_range) return Fail(ErrorCode::kUnavailable, "this node has fallen behind the topic {}", topic);
      for (const kafka::Run& run : polled.runs) {
        for (const kafka::Message& message : run.messages) {
          for (ByteReader in(message.value()); !in.done();) cache_.Outdate(in.Fixed<std::uint64_t>());
        }
        place = run.next;
      }
    }
  }
  return {};
}

}  // namespace manx::features
