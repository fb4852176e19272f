#include "kafka/scanner.h"

#include <algorithm>
#include <utility>

namespace manx::kafka {
namespace {

constexpr auto kSilenceMax = std::chrono::seconds(10);
constexpr std::size_t kMessagesMax = 65'536;

}  // namespace

Result<Run> Scanner::Read(const std::string& topic, Partition partition, Offset from, Offset to, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (!consumer_) {
    MANX_ASSIGN(consumer_, Consumer::Create(Layer({{"fetch.wait.max.ms", "5"}}, settings_, {}), "manx-scan"));
  }
  if (std::exchange(place_, {}) != std::tuple(topic, partition, from))
    MANX_TRY(consumer_->Assign(topic, {{partition, from}}));
  Result<Run> run = Continue(partition, from, to, bytes);
  if (run && run->next < to) {
    place_ = {topic, partition, run->next};
  } else {
    MANX_TRY(consumer_->Assign(topic, {}));
  }
  return run;
}

Result<Run> Scanner::Continue(Partition partition, Offset from, Offset to, std::size_t bytes) {
  for (const auto deadline = std::chrono::steady_clock::now() + kSilenceMax;
       std::chrono::steady_clock::now() < deadline;) {
    MANX_ASSIGN(Consumer::Polled polled, consumer_->Poll(std::chrono::milliseconds(100), bytes, kMessagesMax));
    if (polled.out_of_range)
      return Fail(ErrorCode::kUnavailable, "Kafka dropped messages while they were being read; try again");
    const auto run = std::ranges::find(polled.runs, partition, &Run::partition);
    if (run == polled.runs.end() || run->next <= from) continue;
    std::erase_if(run->messages, [&](const Message& message) { return message.offset() >= to; });
    run->next = std::min(run->next, to);
    return std::move(*run);
  }
  return Fail(ErrorCode::kUnavailable, "Kafka sent nothing for {}", FormatDuration(kSilenceMax));
}

}  // namespace manx::kafka
