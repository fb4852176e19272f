#include "media/engine/audience.h"

#include <algorithm>

namespace manx::media {
namespace {

void AppendEvents(const Record& record, const Viewer& viewer, std::size_t from, net::EventChannel& channel) {
  for (std::size_t number = from; number < record.events.size(); ++number) {
    const Event event = EventOf(record, number, viewer);
    channel.Append(event.name, event.data, std::to_string(number + 1));
  }
  if (record.ended != 0) channel.End();
}

}  // namespace

std::shared_ptr<net::EventChannel> StreamOf(const Record& record, const Viewer& viewer, std::size_t seen) {
  auto channel = std::make_shared<net::EventChannel>();
  AppendEvents(record, viewer, seen, *channel);
  return channel;
}

Result<std::shared_ptr<net::EventChannel>> Audience::Subscribe(const Record& record, const Viewer& viewer,
                                                               std::size_t seen) {
  std::erase_if(listeners_, [](const Listener& each) { return each.channel.expired(); });
  if (listeners_.size() >= kStreamsMax)
    return Fail(ErrorCode::kOverloaded, "{} streams already follow this Assembly", kStreamsMax);
  auto channel = StreamOf(record, viewer, seen);
  if (record.ended == 0) listeners_.push_back({channel, viewer});
  return channel;
}

void Audience::Await(const std::shared_ptr<std::function<void()>>& on_end) {
  std::erase_if(waiters_, [](const auto& each) { return each.expired(); });
  waiters_.push_back(on_end);
}

bool Audience::IsPresent() const {
  return std::ranges::any_of(listeners_, [](const Listener& each) { return !each.channel.expired(); }) ||
         std::ranges::any_of(waiters_, [](const auto& each) { return !each.expired(); });
}

void Audience::Count(const std::string& original_id, double opened, double done) {
  for (Tally* tally : {&total_, &tallies_[original_id]}) *tally = {tally->opened + opened, tally->done + done};
}

std::string Audience::ProgressText() const {
  Json files = Json::array();
  for (const auto& [id, tally] : tallies_) {
    if (!id.empty()) files.push_back({{"original_id", id}, {"progress", tally.Percent()}});
  }
  return JsonText({{"progress_combined", percent_}, {"progress_per_original_file", std::move(files)}});
}

void Audience::Tell(const Record& record) {
  const bool advanced = record.uploaded != 0 && total_.Percent() > percent_;
  if (advanced) percent_ = total_.Percent();
  for (const Listener& listener : listeners_) {
    const auto channel = listener.channel.lock();
    if (!channel) continue;
    if (advanced) channel->Append("assembly_execution_progress", ProgressText(), "");
    AppendEvents(record, listener.viewer, told_, *channel);
  }
  told_ = record.events.size();
  if (record.ended == 0) return;
  listeners_.clear();
  for (const auto& waiter : std::exchange(waiters_, {})) {
    if (const auto on_end = waiter.lock()) (*on_end)();
  }
}

}  // namespace manx::media
