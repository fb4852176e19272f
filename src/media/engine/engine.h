#pragma once

#include <map>
#include <set>

#include "base/deletion_clock.h"
#include "media/engine/assembly.h"
#include "media/engine/notifier.h"

namespace manx::media {

// All Assemblies, running and ended. It knows nothing of HTTP. Safe to call from any thread but an event loop.
class Engine {
 public:
  // An id, and a folder in which a form's files can wait for their Assembly. Both go with it unless that starts.
  class Claim {
   public:
    Claim(Engine& engine, std::string claimed_id);
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim();

    const std::string id;
    const std::string key;
    const Path folder;

   private:
    friend class Engine;
    Engine& engine_;
    bool used_ = false;
  };

  explicit Engine(Workshop& workshop);
  ~Engine() { Stop(); }

  // Goes on with what an earlier run left unfinished.
  Status Open();
  // Running Assemblies stay in their journals.
  void Stop();

  // An empty `id` draws one.
  Outcome<std::unique_ptr<Claim>> ClaimId(std::string id);
  Outcome<std::shared_ptr<Assembly>> Start(Claim& claim, Instructions instructions, const Assembly::Opening& opening);
  // Starts a new Assembly on the uploads of `parent`, with `changes` over its params.
  Outcome<std::shared_ptr<Assembly>> Replay(const Record& parent, const Json& changes, const Caller& caller);

  // Null when it is not running.
  [[nodiscard]] std::shared_ptr<Assembly> Running(const std::string& key) const;
  [[nodiscard]] Outcome<Record> RecordOf(const std::string& key) const;
  // The newest first, leaving out the first `skipped`, and how many there are in all.
  struct Page {
    std::vector<std::string> items;
    std::size_t count = 0;
  };
  [[nodiscard]] Page List(const std::function<bool(const Summary&)>& wanted, std::size_t skipped,
                          std::size_t size) const;

  [[nodiscard]] Workshop& workshop() const { return home_.workshop; }
  Notifier& notifier() { return notifier_; }
  Timer& timer() { return timer_; }

 private:
  Status Retire(const Record& record);
  [[nodiscard]] std::vector<std::shared_ptr<Assembly>> AllRunning() const;
  void ScheduleUpkeep();
  void Upkeep();

  Runner runner_;
  const Assembly::Home home_;
  EndedAssemblies ended_;
  Timer timer_;
  Notifier notifier_;
  const Clock clock_;
  DeletionClock deletion_clock_;
  Gauge& running_count_;
  WorkPool upkeep_;

  mutable std::mutex mutex_;
  std::set<std::string> claimed_;
  std::set<std::pair<std::string, std::string>> nonces_;  // With their accounts, of the Assemblies that are running.
  std::map<std::string, std::shared_ptr<Assembly>> running_;
};

}  // namespace manx::media
