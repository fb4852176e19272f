#include "features/cluster/cluster_store.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "events/api/stream_description.h"
#include "features/cluster/erasing.h"
#include "features/cluster/stream_check.h"
#include "features/cluster/topic_stream.h"

namespace manx::features {
namespace {

constexpr std::size_t kUsualCacheBytes = std::size_t{1} << 30;
constexpr std::size_t kErasuresQueuedMax = 64;
constexpr auto kSuperviseInterval = std::chrono::milliseconds(100);
constexpr auto kProbeInterval = std::chrono::milliseconds(200);

// All that the reading of its messages depends on.
std::string ReadingOf(const Source& source) {
  return std::string(events::WriteStreamDescription(*source.stream, {}).view());
}

}  // namespace

ClusterStore::ClusterStore(std::unique_ptr<ClusterContext> context, cluster::Roles roles, cluster::Peers& peers)
    : context_(std::move(context)),
      roles_(roles),
      readers_{*context_, peers},
      all_(std::make_shared<const std::vector<OpenTable>>()),
      erasures_("erasures", 1, kErasuresQueuedMax, context_->metrics) {}

Result<std::unique_ptr<ClusterStore>> ClusterStore::Create(cluster::Config config, cluster::Roles roles,
                                                           cluster::Peers& peers, const Clock& clock,
                                                           const Limits& limits, Metrics& metrics) {
  MANX_ASSIGN(auto context, ClusterContext::Create(std::move(config), clock, limits, metrics));
  return std::unique_ptr<ClusterStore>(new ClusterStore(std::move(context), roles, peers));
}

Source ClusterStore::SourceOf(const std::shared_ptr<const StoreConfig>& config, const std::string& stream) const {
  return {context_->topics(), {config, &config->StreamNamed(stream)}};
}

Status ClusterStore::Configure(std::shared_ptr<const StoreConfig> config, Publisher publish) {
  const std::lock_guard lock(mutex_);
  const bool is_first = !config_;
  Result<Tables> tables = Open(config);
  if (!tables && !(is_first && tables.error().code == ErrorCode::kUnavailable)) return Failure(tables.error());
  readers_.cache.SetBudget(roles_.serve ? config->memory_bytes.value_or(kUsualCacheBytes) : 0);
  config_ = std::move(config);
  publish_ = std::move(publish);
  if (tables) {
    Adopt(std::move(*tables));
  } else {
    open_failure_ = std::make_shared<const Error>(tables.error());
    complaint_.Note(Failure(tables.error()));
    Publish();
  }
  if (!is_first) return {};
  supervisor_.Repeat("supervisor", [this] {
    const std::lock_guard held(mutex_);
    Supervise();
    return open_failure_.load() ? 10 * kSuperviseInterval : kSuperviseInterval;
  });
  prober_.Repeat("database", [this, complaint = Complaint("the database")]() mutable {
    complaint.Note(context_->database->Probe());
    return kProbeInterval;
  });
  return {};
}

Result<ClusterStore::Tables> ClusterStore::Open(const std::shared_ptr<const StoreConfig>& config) {
  const bool is_first = !config_ || open_failure_.load();
  if (is_first) {
    MANX_TRY(context_->database->Prepare());
    MANX_TRY(EnsureChangesTopic(*context_));
  }
  const auto all = all_.load();
  const auto find_open = [&](const Plan& plan, const Source& source) {
    const std::string definition = Route::DefinitionOf(context_->topics(), plan, source);
    const auto same = std::ranges::find_if(*all, [&](const OpenTable& open) {
      return open.table->route().definition == definition && !open.table->is_retired() &&
             ReadingOf(open.table->route().source) == ReadingOf(source);
    });
    return same == all->end() ? nullptr : same->table;
  };

  // A file that changes only rankers or feeds is taken while Kafka and the database are away.
  std::map<std::string, StreamFacts> changed;
  for (const events::StreamConfig& stream : config->streams) {
    const Source source = SourceOf(config, stream.name);
    const auto is_same = [&](const events::StreamConfig& old) {
      return ReadingOf(SourceOf(config_, old.name)) == ReadingOf(source);
    };
    const auto is_new = [&](const auto& plan) { return plan->view.stream == stream.name && !find_open(*plan, source); };
    if (!is_first && std::ranges::any_of(config_->streams, is_same) && std::ranges::none_of(config->views, is_new))
      continue;
    MANX_ASSIGN(changed[source.name], CheckStream(*context_, source, config->views));
  }

  Tables tables;
  for (const auto& plan : config->views) {
    Source source = SourceOf(config, plan->view.stream);
    OpenTable& open = tables[plan->view.name] = {find_open(*plan, source), nullptr};
    if (!open.table) {
      MANX_ASSIGN(open.table, ViewTable::Open(*context_, plan, std::move(source)));
    }
    open.reader = std::make_shared<const TableReader>(readers_, plan, open.table->route().table);
  }
  for (const auto& [source, facts] : changed) MANX_TRY(context_->database->WriteFacts(source, facts));
  return tables;
}

void ClusterStore::Adopt(Tables tables) {
  Tables earlier;
  for (const auto& [view, open] : tables) {
    // An empty topic's view is built at the first look.
    if (open.table->complete_until() == Instant()) complaint_.Note(open.table->Watch());
    for (const Tables* old : {&earlier_, &tables_}) {
      const auto found = old->find(view);
      if (!open.table->is_built() && found != old->end() && found->second.table->is_built())
        earlier[view] = found->second;
    }
  }
  tables_ = std::move(tables);
  earlier_ = std::move(earlier);
  open_failure_.store(nullptr);
  Publish();
  if (roles_.serve && !follower_) follower_.emplace(*context_, readers_.cache);
}

void ClusterStore::RunIntakes() {
  std::map<std::string, Source> wanted;
  for (const events::StreamConfig& stream : config_->streams) {
    const Source source = SourceOf(config_, stream.name);
    wanted.emplace(ReadingOf(source), source);
  }
  std::erase_if(intakes_, [&](const auto& entry) { return !wanted.contains(entry.first); });
  for (const auto& [reading, source] : wanted) {
    if (!intakes_.contains(reading)) intakes_.emplace(reading, std::make_unique<Intake>(*context_, source));
  }
}

void ClusterStore::Publish() {
  Catalog catalog{.config = config_,
                  .erase_elsewhere = [](const Erasure&, std::span<const std::string>) { return Status(); },
                  .is_stale = [this](Instant since) { return IsStale(since); }};
  for (const events::StreamConfig& stream : config_->streams)
    catalog.streams.push_back(std::make_shared<TopicStream>(*context_, SourceOf(config_, stream.name),
                                                            std::bind_front(&ClusterStore::Erase, this)));
  published_built_ = 0;
  for (const auto& plan : config_->views) {
    const std::string& name = plan->view.name;
    if (!tables_.contains(name)) {
      catalog.views.push_back(std::make_shared<const View>(plan, nullptr, [this] {
        const auto failure = open_failure_.load();
        return "cannot be read yet" + (failure ? ": " + failure->message : "");
      }));
    } else if (const OpenTable& open = tables_[name]; open.table->is_built()) {
      catalog.views.push_back(std::make_shared<const View>(open.reader));
      earlier_.erase(name);
      ++published_built_;
    } else {
      catalog.views.push_back(std::make_shared<const View>(plan,
                                                           earlier_.contains(name) ? earlier_[name].reader : nullptr,
                                                           [table = open.table] { return table->DescribeProgress(); }));
    }
  }

  auto all = std::make_shared<std::vector<OpenTable>>();
  for (const Tables* tables : {&tables_, &earlier_}) {
    for (const auto& [view, open] : *tables) all->push_back(open);
  }
  const auto old = all_.exchange(all);
  for (const OpenTable& open : *old) {
    const std::string& view = open.table->route().view().name;
    const auto shares_series = [&](const OpenTable& kept) { return kept.table->route().view().name == view; };
    if (std::ranges::none_of(*all, shares_series)) open.table->HideLag();
  }
  publish_(std::make_shared<const Catalog>(std::move(catalog)));
  if (!roles_.writer || open_failure_.load()) return;
  // A request may be the last to hold a table, and must not be the one to wait for its threads.
  for (const OpenTable& open : *old) {
    if (std::ranges::count(*all, open.table, &OpenTable::table) == 0) open.table->StopWriting();
  }
  for (const OpenTable& open : *all) open.table->StartWriting();
  RunIntakes();
}

void ClusterStore::Supervise() {
  if (open_failure_.load()) {
    Result<Tables> tables = Open(config_);
    if (tables) return Adopt(std::move(*tables));
    open_failure_ = std::make_shared<const Error>(tables.error());
    return complaint_.Note(Failure(tables.error()));
  }
  for (const auto all = all_.load(); const OpenTable& open : *all) {
    if (!supervisor_.stopping()) complaint_.Note(open.table->Watch());
  }
  if (std::ranges::any_of(tables_, [](const auto& entry) { return entry.second.table->is_retired(); }))
    complaint_.Note(Open(config_).map([this](Tables tables) { Adopt(std::move(tables)); }));
  const auto built = std::ranges::count_if(tables_, [](const auto& entry) { return entry.second.table->is_built(); });
  if (std::cmp_not_equal(built, published_built_)) Publish();
}

bool ClusterStore::IsStale(Instant since) const {
  if (!context_->database->is_up() || std::max(readers_.cache.last_stale(), readers_.last_stale_peer.load()) >= since)
    return true;
  const auto all = all_.load();
  return std::ranges::any_of(*all, [&](const OpenTable& open) {
    const Instant complete = open.table->complete_until();
    return open.table->is_built() && (complete == Instant() || complete < since - context_->config.lag_max);
  });
}

void ClusterStore::Erase(const Source& source, Erasure erasure, const std::function<void(Status)>& done) {
  const Status queued = erasures_.Submit([this, source, erasure = std::move(erasure), done] {
    if (const auto failure = open_failure_.load()) return done(Fail(ErrorCode::kUnavailable, "{}", failure->message));
    std::vector<std::shared_ptr<ViewTable>> tables;
    for (const auto all = all_.load(); const OpenTable& open : *all) tables.push_back(open.table);
    done(EraseEverywhere(*context_, source, tables, erasure, stopping_));
  });
  if (!queued) done(queued);
}

void ClusterStore::AddPeerRoute(net::Router& router, WorkPool& pool) {
  const auto answer = [this](net::Exchange& exchange, Blocking blocking) {
    const net::Request& request = exchange.request();
    const std::string_view name = TableReader::TableAskedFor(request.body.view());
    const auto all = all_.load();
    const auto open = std::ranges::find(
        *all, name, [](const OpenTable& each) -> std::string_view { return each.table->route().table; });
    Result<Buffer> body = open != all->end() ? open->reader->Answer(request.body.view(), blocking)
                                             : Fail(ErrorCode::kNotFound, "this node has no table {}", Quote(name));
    if (!body && body.error().code == ErrorCode::kWouldBlock) return false;
    const net::Pairs headers = net::StaleMark(readers_.cache.last_stale() >= request.started);
    body ? exchange.Reply({.content_type = "application/octet-stream", .body = std::move(*body), .headers = headers})
         : exchange.Fail(body.error());
    return true;
  };
  router.Add({"POST", kPeerRowsPath, net::Scope::kRead, [answer, &pool](const net::ExchangePtr& exchange) {
                if (!answer(*exchange, Blocking::kNever))
                  net::Offload(pool, exchange, [answer, exchange] { answer(*exchange, Blocking::kAllowed); });
              }});
}

Status ClusterStore::Close() {
  Stop();
  return {};
}

void ClusterStore::Stop() {
  stopping_ = true;
  prober_.BeginStop();
  supervisor_.Stop();
  const auto all = all_.load();
  if (follower_) follower_->BeginStop();
  for (const auto& [reading, intake] : intakes_) intake->BeginStop();
  for (const OpenTable& open : *all) open.table->BeginStop();
  context_->publisher->Stop();
  erasures_.Stop();
  for (const OpenTable& open : *all) open.table->StopWriting();
  intakes_.clear();
  follower_.reset();
  prober_.Stop();
}

}  // namespace manx::features
