#pragma once

#include <set>

#include "media/cluster/shared_assembly.h"

namespace manx::media {

// This node's copies of running Assemblies. It keeps those up to date that are in use or have an audience, and forgets
// the others after a while. Safe to call from any thread but an event loop.
class Copies {
 public:
  Copies(Backends& backends, SharedAssembly::OnEnd on_end) : backends_(backends), on_end_(std::move(on_end)) {}
  ~Copies() { Stop(); }

  void Start();
  void Stop() { pacer_.Stop(); }

  // Up to date; null when it is not running.
  Outcome<std::shared_ptr<SharedAssembly>> Find(const std::string& key);
  Outcome<std::shared_ptr<SharedAssembly>> Launch(Instructions instructions, const Assembly::Opening& opening,
                                                  const SharedAssembly::Statements& admit);
  // Never blocks.
  void NoteChange(const std::string& key);

 private:
  using Instant = std::chrono::steady_clock::time_point;

  struct Copy {
    std::shared_ptr<SharedAssembly> assembly;
    Instant used;
  };

  // Gives the one that is kept, which another thread may have brought.
  std::shared_ptr<SharedAssembly> Keep(const std::shared_ptr<SharedAssembly>& assembly);
  void Follow();

  Backends& backends_;
  const SharedAssembly::OnEnd on_end_;
  std::mutex mutex_;
  std::map<std::string, Copy> copies_;
  std::set<std::string> changed_;
  Instant next_poll_;
  Pacer pacer_;
};

}  // namespace manx::media
