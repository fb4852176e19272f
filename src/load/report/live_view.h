#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>

#include "load/generator/tally.h"

namespace manx::load {

// Shows on standard error, each second, the requests that have ended in it: on a terminal as a view that is drawn
// anew, and otherwise as a line.
class LiveView {
 public:
  explicit LiveView(Nanos duration);
  // Clears the view.
  ~LiveView();

  // `now` is on the schedule's clock.
  void Add(const Tally& news, Nanos now);

 private:
  void Draw(Nanos now, double seconds);

  const Nanos duration_;
  const bool is_terminal_;
  Outcomes recent_;
  std::uint64_t requests_ = 0;
  std::uint64_t errors_ = 0;
  std::int64_t unfinished_ = 0;
  std::optional<Nanos> drawn_at_;
  std::deque<Nanos> tails_;
  std::size_t lines_ = 0;
};

}  // namespace manx::load
