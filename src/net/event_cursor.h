#pragma once

#include <memory>
#include <string_view>

#include "net/event_channel.h"

namespace manx::net {

// What one reader of a channel has yet to be sent.
class EventCursor {
 public:
  // Without `framed`, as for HTTP/1.0, the stream ends with its connection.
  EventCursor(std::shared_ptr<EventChannel> channel, bool framed) : channel_(std::move(channel)), framed_(framed) {}

  [[nodiscard]] EventChannel& channel() const { return *channel_; }

  // The next bytes to write, or none. With `stopping`, the stream's end follows the event that has begun.
  std::string_view Next(bool stopping);
  void Advance(std::size_t bytes) { unsent_.remove_prefix(bytes); }
  // Only when nothing is unsent.
  void AddKeepAlive();

  [[nodiscard]] bool has_unsent() const { return !unsent_.empty(); }
  [[nodiscard]] bool ended() const { return ended_; }

 private:
  const std::shared_ptr<EventChannel> channel_;
  const bool framed_;
  std::shared_ptr<const EventChannel::Chunk> event_;  // The last one begun.
  std::size_t begun_ = 0;
  std::string_view unsent_;
  bool ended_ = false;
};

}  // namespace manx::net
