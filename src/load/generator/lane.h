// One thread's share of a run.
//
// It is an open loop: a request falls due at its planned time whatever has become of the others. It takes any free
// connection, new or used, and while there is none it waits. Those that wait are only a range of numbers, so a target
// that has stopped costs no memory.
//
// Waking costs more than a request does, so it wakes seldom. Replies wait for the next send, where the kernel's stamp
// still gives their true time. And requests that are close together, next to the time that the target takes, go in one
// turn: a little early and never late, and counted from then.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <list>
#include <mutex>
#include <vector>

#include "load/generator/reply_reader.h"
#include "load/generator/tally.h"
#include "load/generator/transport.h"
#include "load/plan/workload.h"

namespace manx::load {

using Instant = std::chrono::steady_clock::time_point;

// The requests `first`, `first + stride`, and so on.
struct Share {
  auto Members() { return std::tie(first, stride); }

  std::uint64_t first = 0;
  std::uint64_t stride = 1;
};

class Lane {
 public:
  // The first two must outlive it.
  Lane(const Workload& workload, const Target& target, Share share, std::size_t connections_max);
  ~Lane();

  // `zero` is the schedule's time 0. It returns once every request has ended.
  Status Run(Instant zero);

  // These are for other threads. After Stop(), nothing more falls due, and the rest have at most a second.
  void Stop() { stopping_ = true; }
  // What has been measured since the last call, up to a fifth of a second ago.
  Tally Take();

 private:
  struct Connection;
  using Connections = std::list<Connection>;

  struct Connection {
    Connections* home = nullptr;  // The list that it is in, and where.
    Connections::iterator place;
    Transport transport;
    ReplyReader reply;
    std::size_t address = 0;
    std::size_t addresses_tried = 0;
    bool awaits_room = true;
    Nanos since{};  // When it was dialled, or its request was sent.
    Nanos planned{};
    std::size_t kind = 0;
    Buffer request;
    std::string_view unsent;
  };

  [[nodiscard]] Nanos Now() const { return std::chrono::steady_clock::now() - zero_; }
  [[nodiscard]] bool has_waiting() const { return next_ < due_; }
  [[nodiscard]] std::size_t open() const { return dialling_.size() + idle_.size() + busy_.size(); }
  [[nodiscard]] Nanos NextEvent() const;
  [[nodiscard]] bool WantsConnection() const;
  [[nodiscard]] bool MayNap(Nanos patience) const;
  [[nodiscard]] Nanos ArrivalOf(const Connection& connection);
  void Move(Connection& connection, Connections& to);
  void Watch(Connection& connection, int operation) const;
  void NoteDue(Nanos now);
  void Publish(Nanos now, bool is_last);
  void Expire(Nanos now);
  void SendWaiting();
  void Dial(std::size_t address, std::size_t addresses_tried);
  void FailDial(Connection& connection, const std::string& cause);
  void OnEvents(Connection& connection, std::uint32_t events);
  Status Write(Connection& connection);
  Result<bool> Read(Connection& connection, bool to_the_end);
  void Conclude(Connection& connection, bool hung_up);
  void Drop(Connection& connection, const std::string& cause, Nanos now);
  void FailWaiting(const std::string& cause, Nanos now);
  // Null during the warm-up.
  Outcomes* Count(std::size_t kind, Nanos planned, Nanos latency, std::string_view error);

  const Workload& workload_;
  const Schedule& schedule_;
  const Target& target_;
  const std::uint64_t stride_;
  const std::size_t connections_max_;
  const int poller_;
  Instant zero_;
  const Nanos timeout_;
  Nanos last_moment_ = Nanos::max();  // After Stop().
  std::uint64_t next_;                // The first that has not been sent.
  std::uint64_t due_;                 // The first that has not fallen due.
  std::uint64_t end_;
  std::size_t address_ = 0;  // The last that worked.
  Connections dialling_;     // The oldest first, as in the next two.
  Connections idle_;
  Connections busy_;
  std::vector<char> room_;
  std::optional<Nanos> fastest_;  // Service time.
  bool has_stamps_ = false;
  bool has_long_transfers_ = false;  // They would stall during a nap.
  std::string dial_failure_;
  Tally tally_;
  Nanos published_at_{};
  Nanos cpu_noted_at_{};
  Nanos cpu_noted_{};
  std::atomic<bool> stopping_ = false;

  std::mutex mutex_;
  Tally published_;
};

}  // namespace manx::load
