#pragma once

#include <array>

#include "media/cluster/copies.h"
#include "media/engine/engine.h"
#include "media/service.h"

namespace manx::media {

// Claims the tasks that a node's roles call for, as many as it has threads and room for, and runs them. Safe to call
// from any thread but an event loop.
class Worker {
 public:
  Worker(Backends& backends, Copies& copies, Duties duties);
  ~Worker() { Stop(); }

  void Start();
  // Cuts the tasks short. Stop() waits until they are given back.
  void BeginStop() { runner_.BeginStop(); }
  void Stop();

  // Never blocks.
  void Wake() { pacer_.Wake(); }
  // Makes an ended Assembly owe this too, and tries it first on this node.
  Status Owe(const std::string& key, const Delivery& delivery, Engine::Notified done);

 private:
  void ClaimTasks();
  [[nodiscard]] Queue::Wish WishNow();
  void Begin(Ticket ticket, Engine::Notified done = nullptr);
  Outcome<> Notify(const Ticket& ticket);
  Outcome<> DoChore(const Ticket& ticket);

  Backends& backends_;
  Copies& copies_;
  Runner runner_;
  const GiveUp stopping_ = [this] { return runner_.stopping(); };
  const std::array<std::size_t, kQueueLanes> widths_;
  Counter& takeovers_;

  std::mutex mutex_;
  std::array<std::size_t, kQueueLanes> busy_{};
  std::size_t last_tries_ = 0;

  WorkPool pool_;  // For the lanes that the runner lacks.
  Pacer pacer_;
};

}  // namespace manx::media
