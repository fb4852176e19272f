// The access graph, durable and shared between threads.
//
// One thread of its own writes. It takes the lists that wait, tries them on the graph and takes them back, logs those
// that change something with one sync, makes their edits for good, invalidates the users whom they concern, and only
// then acknowledges. So a reader sees a list wholly or not at all, never before it is on disk, and always once it was
// acknowledged. With a database that holds for the readers of every node, and reads fail with kUnavailable while this
// node cannot be sure of it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "access/change.h"
#include "access/config.h"
#include "access/explanation.h"
#include "base/bitmap.h"
#include "base/metrics.h"
#include "base/result.h"
#include "storage/file_system.h"

namespace manx::postgres {
class Database;
}  // namespace manx::postgres

namespace manx::access {

// Between Open() and Close(), safe to call from any thread. A `user` is a name without "user:".
class Store {
 public:
  // The callbacks run on the writer's thread.
  using Applied = std::function<void(const Result<std::uint64_t>& revision)>;
  using Exported = std::function<void(const Result<std::uint64_t>& revision, std::vector<Change> changes)>;

  // At most `queued_max` lists and exports wait. All but `config` must outlive the store.
  Store(const Config& config, std::size_t queued_max, storage::FileSystem& files, Metrics& metrics,
        postgres::Database* database = nullptr);
  ~Store();

  // Loads the graph from `folder`, which is created if missing; or else from the database, now or once it answers.
  Status Open(const storage::Path& folder);
  // Finishes what was accepted.
  void Close();

  // These never block. When one fails, with kOverloaded or kUnavailable, `done` is not called. A list that changes
  // nothing keeps the revision.
  Status Apply(std::vector<Change> changes, Applied done);
  Status Export(Exported done);

  // The numbers of the containers that `user` may see. Users with equal sets tend to get the same pointer.
  [[nodiscard]] Result<std::shared_ptr<const Bitmap>> ContainersOf(std::string_view user, Blocking blocking) const;
  // Not for an event loop.
  [[nodiscard]] Result<std::vector<Explanation>> Explain(std::string_view user,
                                                         std::span<const std::string> containers) const;

  // A container's number lasts as long as the store. The first gives one to any name.
  [[nodiscard]] std::uint32_t NumberOf(std::string_view container) const;
  [[nodiscard]] std::optional<std::uint32_t> FindNumberOf(std::string_view container) const;
  [[nodiscard]] std::string_view NameOf(std::uint32_t container) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace manx::access
