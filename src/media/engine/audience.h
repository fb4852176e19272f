#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "media/store/status.h"
#include "net/event_channel.h"

namespace manx::media {

// A stream of the record's events, leaving out the first `seen`. It ends if the Assembly has.
std::shared_ptr<net::EventChannel> StreamOf(const Record& record, const Viewer& viewer, std::size_t seen);

// Those who follow a running Assembly. One thread uses it at a time.
class Audience {
 public:
  static constexpr std::size_t kStreamsMax = 64;

  Result<std::shared_ptr<net::EventChannel>> Subscribe(const Record& record, const Viewer& viewer, std::size_t seen);
  // `on_end` is called when the Assembly ends, if its owner still has it.
  void Await(const std::shared_ptr<std::function<void()>>& on_end);
  // Whether anyone still listens or waits.
  [[nodiscard]] bool IsPresent() const;

  // Counts work on an original: jobs that have come up, and jobs, or shares of one, that are done.
  void Count(const std::string& original_id, double opened, double done);
  // From 0 to 100. It never falls.
  [[nodiscard]] int percent() const { return percent_; }

  // Passes on what is new since the last call.
  void Tell(const Record& record);

 private:
  struct Listener {
    std::weak_ptr<net::EventChannel> channel;
    Viewer viewer;
  };

  struct Tally {
    [[nodiscard]] int Percent() const { return opened == 0 ? 0 : static_cast<int>(100 * done / opened + 1e-6); }

    double opened = 0;
    double done = 0;
  };

  [[nodiscard]] std::string ProgressText() const;

  std::vector<Listener> listeners_;
  std::vector<std::weak_ptr<std::function<void()>>> waiters_;
  std::size_t told_ = 0;
  std::map<std::string, Tally> tallies_;
  Tally total_;
  int percent_ = 0;
};

}  // namespace manx::media
