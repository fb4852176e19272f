// Server-sent events, for a state that many readers follow.
#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace manx::net {

class EventLoop;

// With Publish(), each event replaces the one before it. A reader gets the present event when it connects, and then the
// newest whenever it has taken the last, so it holds at most one event, which it shares with the others. With Append(),
// every reader gets every event, once. A channel uses only one of the two.
// A reader that falls behind limits.bytes_per_second_min is cut off as for any reply. Streams end when the server
// stops. To serve one, set Response::events. Safe to call from any thread.
class EventChannel : public std::enable_shared_from_this<EventChannel> {
 public:
  // Bytes of a stream, framed once as an HTTP chunk.
  class Chunk {
   public:
    explicit Chunk(std::string_view text);
    [[nodiscard]] std::string_view Bytes(bool framed) const;

   private:
    std::string bytes_;
  };

  class Reader {
   public:
    virtual ~Reader() = default;
    // The channel has a new event, or has ended. Runs on the reader's loop.
    virtual void OnNews() = 0;
  };

  // A stream that has been silent for `keep_alive` gets a comment.
  explicit EventChannel(Duration keep_alive = std::chrono::seconds(30)) : keep_alive_(keep_alive) {}

  // An empty `name` makes an unnamed event. Line breaks in `data` reach the reader as line feeds.
  void Publish(std::string_view name, std::string_view data);
  // The channel keeps all of these events, so the caller bounds their number. An empty `id` is left out.
  void Append(std::string_view name, std::string_view data, std::string_view id);
  // Ends every stream, also those that begin later.
  void End();

  // The rest is for connections.
  struct News {
    std::shared_ptr<const Chunk> event;  // Null before the first.
    bool ended = false;
  };
  // For a reader that has begun `count` events.
  [[nodiscard]] News After(std::size_t count) const;
  [[nodiscard]] Duration keep_alive() const { return keep_alive_; }
  // A reader must leave before its loop is destroyed.
  void Join(EventLoop& loop, const std::shared_ptr<Reader>& reader);
  void Leave(EventLoop& loop, const Reader* reader);

 private:
  void PostNews();

  const Duration keep_alive_;
  mutable std::mutex mutex_;
  News news_;
  std::vector<std::shared_ptr<const Chunk>> appended_;
  std::map<EventLoop*, std::map<const Reader*, std::weak_ptr<Reader>>> readers_;
};

}  // namespace manx::net
