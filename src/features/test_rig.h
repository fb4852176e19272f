// A store on files in memory, with one stream and two views of the same features, for tests.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/await.h"
#include "base/bytes.h"
#include "base/testing.h"
#include "features/store.h"
#include "storage/faulty_file_system.h"

namespace manx::features {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

inline constexpr Time kStart = std::chrono::sys_days(std::chrono::year(2024) / 3 / 9) + 23h;
inline constexpr std::int64_t kMinute = 60'000'000;

struct Event {
  Time time;
  std::optional<std::int64_t> item;
  std::optional<std::string> tag;
  std::optional<std::int64_t> units;
  std::optional<double> price;
  std::string id;
};

// The window's length and hop in minutes, written out rather than derived. A length of 0 is `all`.
struct ModelWindow {
  std::string name;
  std::int64_t seconds;
  std::int64_t hop_minutes;
};
inline const std::vector<ModelWindow> kWindows{{"90s", 90, 1},         {"1h", 3600, 5},     {"61m", 3660, 5},
                                               {"6h", 21600, 30},      {"2d", 172800, 180}, {"12d", 1036800, 1440},
                                               {"61d", 5270400, 7200}, {"all", 0, 0}};

struct ModelAggregate {
  std::string agg;
  std::string of;
  bool filtered = false;
  std::int64_t hop_minutes = 0;
  std::vector<ModelWindow> windows;
};

// `settings` go into the stream.
inline std::string Yaml(const std::vector<ModelAggregate>& aggregates, const std::string& settings = "") {
  std::string features;
  for (std::size_t i = 0; i < aggregates.size(); ++i) {
    const ModelAggregate& each = aggregates[i];
    features += fmt::format("      f{}: {{agg: {}, windows: [", i, each.agg);
    for (const ModelWindow& window : each.windows) features += window.name + ", ";
    features += "]" + (each.of.empty() ? "" : ", of: " + each.of) + (each.filtered ? ", where: 'price > 0'" : "");
    features += each.hop_minutes > 0 ? fmt::format(", hop: {}m}}\n", each.hop_minutes) : "}\n";
  }
  return "disk_free_min: 0\nstreams:\n  s: {" + settings +
         "time: t, id: id, id_window: 2h, fields: {item: int, tag: string, units: int, price: float}}\n"
         "views:\n  by_item:\n    stream: s\n    key: [item]\n    features:\n" +
         features + "  by_both:\n    stream: s\n    key: [tag, item]\n    features:\n" + features;
}

inline events::Batch ToBatch(const std::vector<Event>& events, std::span<const Field> fields, Time now) {
  events::Batch batch(fields);
  batch.arrival = now - 1us;
  for (const Event& event : events) {
    batch.times.push_back(event.time);
    event.id.empty() ? batch.ids.AppendNull() : batch.ids.AppendText(event.id);
    event.item ? batch.columns[0].AppendInt(*event.item) : batch.columns[0].AppendNull();
    event.tag ? batch.columns[1].AppendText(*event.tag) : batch.columns[1].AppendNull();
    event.units ? batch.columns[2].AppendInt(*event.units) : batch.columns[2].AppendNull();
    event.price ? batch.columns[3].AppendFloat(*event.price) : batch.columns[3].AppendNull();
  }
  return batch;
}

inline const std::string kCounting = Yaml({{.agg = "count", .windows = {kWindows[1], kWindows.back()}}});

class Rig {
 public:
  Rig() { Must(clock_->MoveTo(kStart)); }
  ~Rig() { Drop(); }

  // Without Close() before it, this is a start after a crash.
  Status Start(const std::string& yaml, std::size_t checkpoint_events = 1'000'000) {
    Drop();
    files.Restore();
    metrics = std::make_unique<Metrics>();
    StoreContext context{files, *clock_, *metrics, {}, {.segment_bytes = 4096}};
    context.checkpoints.tail_events_min = checkpoint_events;
    context.checkpoints.events_per_entity = 0;
    context.upkeep = {.look_every = 0ms, .erasure_delay = erasure_delay, .retry_pause = 0ms, .jump_pause = jump_pause};
    MANX_ASSIGN(store_, Store::Create(context, folder_.path()));
    MANX_TRY(Reload(yaml));
    return AwaitViews();
  }
  Status Reload(const std::string& yaml) {
    StoreConfig config = Must(StoreConfig::Parse(Must(ConfigNode::Parse(yaml, "test.yaml"))));
    config.memory_bytes = memory_bytes;
    return store_->Configure(std::make_shared<const StoreConfig>(std::move(config)), [this](auto published) {
      const std::lock_guard lock(mutex_);
      catalog_ = std::move(published);
    });
  }
  Status AwaitViews() { return store_->AwaitViews(); }
  void Close() { Must(store_->Close()); }
  void PinClock(Time now) {
    Drop();
    clock_ = std::make_unique<Clock>(now);
  }
  void Advance(Duration by) { Must(clock_->MoveTo(now() + by)); }
  [[nodiscard]] Time now() const { return clock_->Now(); }

  [[nodiscard]] std::shared_ptr<const Catalog> catalog() const {
    const std::lock_guard lock(mutex_);
    return catalog_;
  }

  Result<events::Stored> Send(const std::vector<Event>& events, const std::string& batch_key = "") const {
    const auto sink = catalog()->streams[0];
    return AwaitCallback<Result<events::Stored>>(
        [&](const auto& done) { sink->Store(ToBatch(events, sink->config().fields, now()), batch_key, done); });
  }

  // `texts` spell one value for each of `names`, which are sorted.
  Status Erase(std::vector<std::string> names, const std::vector<std::string>& texts) const {
    Buffer value;
    for (const std::string& text : texts) PutText(value, text);
    const Erasure erasure{.names = std::move(names), .values = {std::string(value.view())}};
    return AwaitCallback<Status>([&](const auto& done) { catalog()->streams[0]->Erase(erasure, done); });
  }

  // Keeps the writer awake, and so its background work moving, until `done` or for `rounds` of a millisecond.
  template <typename Done>
  [[nodiscard]] bool Idle(Done done, int rounds = 30'000) const {
    for (; rounds > 0 && !done(); --rounds) {
      std::ignore = Send({});
      std::this_thread::sleep_for(1ms);
    }
    return rounds > 0;
  }

  // The first lane of an item, in the view by item.
  [[nodiscard]] double First(std::int64_t item) const {
    const Column key(std::vector{item});
    const auto served = catalog();
    return Must(Read(*served->views[0], {&key}, 0))->rows()[0][0];
  }
  [[nodiscard]] Result<std::unique_ptr<Reading>> Read(const View& view, const std::vector<const Column*>& key,
                                                      std::size_t feature) const {
    return view.Read(key, {&feature, 1}, now(), Reading::Wants::kRowsToo, Blocking::kAllowed);
  }
  [[nodiscard]] LogPage Log() const { return Must(catalog()->streams[0]->ReadLog(0, {}, SIZE_MAX)); }
  [[nodiscard]] std::uint64_t replayed() const {
    return metrics->GetCounter("manx_replayed_events_total", "", {{"stream", "s"}}).value();
  }
  [[nodiscard]] const storage::Path& folder() const { return folder_.path(); }

  storage::FaultyFileSystem files;
  std::unique_ptr<Metrics> metrics;
  std::optional<std::uint64_t> memory_bytes;
  std::chrono::milliseconds jump_pause{0};
  std::chrono::milliseconds erasure_delay{0};

 private:
  void Drop() {
    if (store_) store_->Stop();
    catalog_.reset();
    store_.reset();
  }

  ScratchFolder folder_;
  std::unique_ptr<Clock> clock_ = std::make_unique<Clock>(Time());
  std::unique_ptr<Store> store_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Catalog> catalog_;
};

}  // namespace manx::features
