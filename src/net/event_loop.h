// One thread's event loop, and the sockets on it. This is the only user of epoll. Unless a function says otherwise,
// call it on the loop's own thread.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/time.h"

namespace manx::net {

class TlsSession;

class EventLoop {
 public:
  // Starts the thread.
  explicit EventLoop(const std::string& name);
  ~EventLoop();

  // Both are safe to call from any thread. Tasks run in the order posted; after Stop() they are dropped.
  void Post(std::function<void()> task);
  [[nodiscard]] bool IsCurrent() const;

  // It may run up to a millisecond late.
  void After(Duration delay, std::function<void()> task);

  // Runs the tasks that were posted, then joins the thread. Call it from another one. A socket that still waits then
  // would keep its owner for ever, so close them all first.
  void Stop();

 private:
  friend class Socket;
  struct State;
  std::unique_ptr<State> state_;
};

// A connected or listening socket, with at most one wait for reading and one for writing. No call blocks, and none
// calls its owner before returning.
class Socket {
 public:
  // Holds the socket, and is kept alive while it waits.
  class Owner {
   public:
    virtual ~Owner() = default;
    // Ends a Read(). No bytes mean that the peer has finished or failed.
    virtual void OnRead(std::size_t /*bytes*/) {}
    // Ends an AwaitReadable() or AwaitWritable().
    virtual void OnReady() {}
  };

  // Takes over a non-blocking TCP socket. Throws, having closed it, when the kernel cannot watch one more.
  Socket(EventLoop& loop, int descriptor);
  ~Socket();

  // Call it first. From then on a Write() must begin with the bytes that the last one did not take.
  void Encrypt(std::unique_ptr<TlsSession> session);
  [[nodiscard]] bool is_encrypted() const;

  void Read(std::span<char> room, std::shared_ptr<Owner> owner);
  void AwaitReadable(std::shared_ptr<Owner> owner);
  void AwaitWritable(std::shared_ptr<Owner> owner);
  // Ends the wait without a call. Bytes that a Read() had already taken are lost.
  void Cancel();

  // Sends as much of the two as the kernel takes at once. Gives nullopt when the peer has gone.
  std::optional<std::size_t> Write(std::string_view first, std::string_view second = {});
  void EndWrites();

  // Both cancel the wait. Reset() also discards what the kernel has yet to send.
  void Close();
  void Reset();

 private:
  friend class EventLoop;
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace manx::net
