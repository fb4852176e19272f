#include "features/writer/stream_writer.h"

#include <sys/resource.h>
#include <unistd.h>

#include <map>
#include <mutex>

#include "features/test_rig.h"

namespace manx::features {
namespace {

// Notes the highest nice value of the threads that do each kind of work on a store.
class NiceWatch final : public storage::KeyValueStore {
 public:
  explicit NiceWatch(const storage::Path& folder)
      : store_(Must(Open(folder, [this](std::string_view, std::string_view) {
          Note("compaction");
          return false;
        }))) {}

  [[nodiscard]] std::map<std::string, int> seen() const {
    const std::lock_guard lock(mutex_);
    return seen_;
  }

  Result<std::unique_ptr<storage::SortedBatch>> NewBatch() override { return Note("batch").NewBatch(); }
  Status Get(std::span<const std::string_view> keys,
             const std::function<void(std::size_t, std::string_view)>& found) const override {
    return store_->Get(keys, found);
  }
  Status Scan(std::string_view prefix,
              const std::function<Result<bool>(std::string_view, std::string_view)>& visit) const override {
    return Note("scan").Scan(prefix, visit);
  }
  Status DeletePrefix(std::string_view prefix) override { return store_->DeletePrefix(prefix); }
  Status Purge(std::string_view prefix, const std::stop_token& stop) override {
    return Note("purge").Purge(prefix, stop);
  }

 private:
  KeyValueStore& Note(const std::string& work) const {
    const std::lock_guard lock(mutex_);
    const int nice = getpriority(PRIO_PROCESS, static_cast<id_t>(gettid()));
    int& highest = seen_.try_emplace(work, nice).first->second;
    highest = std::max(highest, nice);
    return *store_;
  }

  mutable std::mutex mutex_;
  mutable std::map<std::string, int> seen_;
  const std::unique_ptr<KeyValueStore> store_;
};

// One of a lower priority would get next to no time on a busy machine, and acknowledgements would wait with the writer.
TEST(StreamWriter, WaitsForNoThreadOfALowerPriority) {
  const auto config =
      std::make_shared<const StoreConfig>(Must(StoreConfig::Parse(Must(ConfigNode::Parse(kCounting, "test.yaml")))));
  const StreamWriter::Config stream(config, config->streams.data());
  const ScratchFolder folder;
  storage::FaultyFileSystem files;
  const Clock clock(kStart);
  Metrics metrics;
  Shared shared(
      {.files = files, .clock = clock, .metrics = metrics, .upkeep = {.look_every = 0ms, .erasure_delay = 0ms}});
  shared.store = std::make_unique<NiceWatch>(folder.path());
  const auto& watch = static_cast<const NiceWatch&>(*shared.store);

  const auto writer = Must(StreamWriter::Open(shared, "/stream", stream, [] {}));
  Must(writer->Propose(stream, config->views));
  writer->Conclude(true);
  Must(writer->AwaitViews());
  writer->Store(stream, ToBatch({{kStart - 1s, 7, "a"}}, stream->fields, kStart), "", [](const auto&) {});
  writer->Erase({.names = {"tag"}, .values = {"\1a"}}, [](const auto&) {});
  for (int round = 0; round < 60'000 && !watch.seen().contains("compaction"); ++round) std::this_thread::sleep_for(1ms);
  Must(writer->Close());

  const int usual = getpriority(PRIO_PROCESS, static_cast<id_t>(getpid()));
  EXPECT_EQ(watch.seen(),
            (std::map<std::string, int>{{"batch", usual}, {"compaction", usual}, {"purge", usual}, {"scan", usual}}));
}

}  // namespace
}  // namespace manx::features
