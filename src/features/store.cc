#include "features/store.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/await.h"
#include "base/logging.h"
#include "base/text.h"
#include "features/writer/stream_writer.h"

namespace manx::features {
namespace {

// A stream under one configuration.
class ConfiguredStream final : public Stream {
 public:
  ConfiguredStream(StreamWriter::Config config, std::shared_ptr<StreamWriter> writer)
      : config_(std::move(config)), writer_(std::move(writer)) {}

  [[nodiscard]] const events::StreamConfig& config() const override { return *config_; }
  void Store(events::Batch batch, std::string batch_key, std::function<void(Result<events::Stored>)> done) override {
    writer_->Store(config_, std::move(batch), std::move(batch_key), std::move(done));
  }
  void Erase(Erasure erasure, std::function<void(Status)> done) override {
    writer_->Erase(std::move(erasure), std::move(done));
  }
  [[nodiscard]] Result<LogPage> ReadLogBetween(storage::Sequence from, storage::Sequence to,
                                               std::span<const std::string> key, std::size_t bytes) const override {
    return writer_->history().ReadPage(from, to, key, bytes);
  }

 private:
  const StreamWriter::Config config_;
  const std::shared_ptr<StreamWriter> writer_;
};

Status OfStream(const std::string& name, const Status& status) {
  return status ? status : Within("the stream " + Quote(name), status.error());
}

}  // namespace

Result<std::unique_ptr<Store>> Store::Create(const StoreContext& context, storage::Path folder) {
  std::unique_ptr<Store> store(new Store(context, std::move(folder)));
  const auto expired = [&clock = store->shared_.deletion_clock](std::string_view key, std::string_view value) {
    return SeenIds::Expired(key, value, clock.last());
  };
  MANX_ASSIGN(store->shared_.store, storage::KeyValueStore::Open(store->folder_ / "checkpoints", expired));
  return store;
}

Status Store::AwaitViews() {
  for (const auto& [name, writer] : writers_) MANX_TRY(OfStream(name, writer->AwaitViews()));
  Publish();
  return {};
}

void Store::Stop() {
  for (const auto& [name, writer] : writers_) writer->Stop();
}

Status Store::Propose(const std::shared_ptr<const StoreConfig>& config, Writers& writers) {
  for (const events::StreamConfig& stream : config->streams) {
    const StreamWriter::Config stream_config(config, &stream);
    if (const auto running = writers_.find(stream.name); running != writers_.end()) {
      writers.insert(*running);
    } else {
      auto opened =
          StreamWriter::Open(shared_, folder_ / "streams" / stream.name, stream_config, [this] { Publish(); });
      if (!opened) return OfStream(stream.name, Failure(opened.error()));
      writers.emplace(stream.name, std::move(*opened));
    }
    Plans plans;
    std::ranges::copy_if(config->views, std::back_inserter(plans),
                         [&](const auto& plan) { return plan->view.stream == stream.name; });
    MANX_TRY(OfStream(stream.name, writers[stream.name]->Propose(stream_config, std::move(plans))));
  }
  return {};
}

Status Store::Configure(std::shared_ptr<const StoreConfig> config, Publisher publish) {
  const std::lock_guard streams_lock(streams_mutex_);
  Writers writers;
  const Status accepted = Propose(config, writers);
  if (accepted) {
    shared_.budget.SetLimit(config->memory_bytes);
    shared_.disk_free_bytes_min = config->disk_free_bytes_min;
  }
  for (const auto& [name, writer] : writers) writer->Conclude(accepted.has_value());
  MANX_TRY(accepted);
  {
    const std::lock_guard lock(mutex_);
    config_ = std::move(config);
    publish_ = std::move(publish);
    writers_.swap(writers);
  }
  Publish();
  // The log of a stream that has left the configuration stays on disk, as it does across a restart.
  for (const auto& [name, writer] : writers) {
    if (writers_.contains(name)) continue;
    if (const Status closed = OfStream(name, writer->Close()); !closed) LogWarning("{}", closed.error().message);
  }
  return {};
}

void Store::Publish() {
  const std::lock_guard lock(mutex_);
  if (!config_) return;
  Catalog catalog{.config = config_};
  for (const auto& plan : config_->views) {
    // A writer that has gone on to the next configuration; Configure() is about to publish that.
    if (!catalog.views.emplace_back(writers_.at(plan->view.stream)->ViewOf(*plan))) return;
  }
  for (const events::StreamConfig& stream : config_->streams) {
    catalog.streams.push_back(
        std::make_shared<ConfiguredStream>(StreamWriter::Config(config_, &stream), writers_.at(stream.name)));
  }
  catalog.erase_elsewhere = std::bind_front(&Store::EraseElsewhere, this);
  publish_(std::make_shared<const Catalog>(std::move(catalog)));
}

Status Store::EraseElsewhere(const Erasure& erasure, std::span<const std::string> handled) {
  const auto has_fields = [&](const History& history) {
    const std::vector<Field> fields = history.facts().fields;
    return std::ranges::all_of(
        erasure.names, [&](const std::string& name) { return std::ranges::count(fields, name, &Field::name) > 0; });
  };
  const std::lock_guard lock(streams_mutex_);
  MANX_ASSIGN(const auto names, shared_.files.List(folder_ / "streams"));
  for (const std::string& name : names) {
    if (std::ranges::count(handled, name) > 0) continue;
    if (const auto running = writers_.find(name); running != writers_.end()) {
      if (!has_fields(running->second->history())) continue;
      MANX_TRY(AwaitCallback<Status>([&](const auto& done) { running->second->Erase(erasure, done); }));
    } else if (const storage::Path folder = folder_ / "streams" / name; History::Exists(shared_.files, folder)) {
      MANX_ASSIGN(const auto log, storage::Log::Open(shared_.files, folder, shared_.log));
      MANX_ASSIGN(const auto history, History::Open(shared_.files, folder, log->end()));
      if (has_fields(*history)) MANX_TRY(history->AddErasure(erasure));
    }
  }
  return {};
}

Status Store::Close() {
  Status closed;
  for (const auto& [name, writer] : writers_) {
    if (Status status = writer->Close(); !status) closed = std::move(status);
  }
  return closed;
}

}  // namespace manx::features
