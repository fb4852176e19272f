#include "features/cluster/table_reader.h"

#include <utility>

#include "base/bytes.h"
#include "base/text.h"
#include "features/table/keys.h"

namespace manx::features {
namespace {

std::uint64_t NewPlanNumber() {
  static std::atomic<std::uint64_t> count = 0;
  return ++count;
}

std::vector<std::string_view> Picked(std::span<const std::string_view> keys, std::span<const std::uint32_t> rows) {
  std::vector<std::string_view> picked(rows.size());
  std::ranges::transform(rows, picked.begin(), [&](std::uint32_t row) { return keys[row]; });
  return picked;
}

Result<Cache::Rows> RowsIn(std::string_view answer, std::span<const std::string_view> keys) {
  ByteReader in(answer);
  Cache::Rows rows;
  rows.reserve(keys.size());
  for (const std::string_view key : keys) {
    MANX_ASSIGN(EntityRef entity, Entity::Load(key, in.Text()));
    rows.push_back(std::make_shared<const HeldRow>(HeldRow{std::move(entity)}));
  }
  return rows;
}

}  // namespace

TableReader::TableReader(Readers& readers, std::shared_ptr<const Plan> plan, std::string table)
    : readers_(readers),
      plan_(std::move(plan)),
      table_(std::move(table)),
      rows_read_(readers.context.metrics.GetCounter("manx_database_rows_read_total",
                                                    "Entities asked of the database, for reads.")),
      origin_{*plan_,
              NewPlanNumber(),
              HashBytes(table_),
              [this](std::span<const std::string_view> keys) { return Load(keys); },
              ColdEntities::HitsOf(plan_->view.name, readers.context.metrics),
              ColdEntities::MissesOf(plan_->view.name, readers.context.metrics)} {}

Result<std::vector<EntityRef>> TableReader::Load(std::span<const std::string_view> keys) const {
  Database& database = *readers_.context.database;
  auto versions =
      database.is_up() ? database.ReadEntities(table_, keys) : Fail(ErrorCode::kUnavailable, "the database is down");
  if (!versions) {
    const ErrorCode code = versions.error().code == ErrorCode::kCorrupt ? ErrorCode::kCorrupt : ErrorCode::kUnavailable;
    return Fail(code, "some entities of the view {} are not cached, and {}", Quote(plan_->view.name),
                versions.error().message);
  }
  rows_read_.Add(keys.size());
  std::vector<EntityRef> entities(keys.size());
  std::ranges::transform(*versions, entities.begin(), [](Version& version) { return std::move(version.entity); });
  return entities;
}

Result<std::unique_ptr<Reading>> TableReader::Read(std::span<const Column* const> key,
                                                   std::span<const std::size_t> /*features*/, Time now,
                                                   Reading::Wants wants, Blocking blocking) const {
  const auto placement = readers_.peers.placement();
  const std::size_t count = key.front()->size();
  if (blocking == Blocking::kNever && !placement->is_alone() && count > 0)
    return Fail(ErrorCode::kWouldBlock, "peers may have the rows");
  Keys encoded;
  encoded.Assign(key, 0, count);
  std::vector<std::string_view> keys(count);
  for (std::size_t row = 0; row < count; ++row) keys[row] = encoded[row].bytes;
  MANX_ASSIGN(Cache::Rows rows, placement->is_alone() ? readers_.cache.Read(origin_, keys, now, blocking)
                                                      : ReadOnPeers(*placement, key, keys, now));
  return Reading::Of(*plan_, std::move(rows), now, wants, blocking);
}

Result<Cache::Rows> TableReader::ReadOnPeers(const cluster::Placement& placement, std::span<const Column* const> key,
                                             std::span<const std::string_view> keys, Time now) const {
  auto shares = readers_.peers.Scatter(placement, key, kPeerRowsPath, [&](std::span<const std::uint32_t> rows) {
    Buffer request;
    PutText(request, table_);
    for (const std::uint32_t row : rows) PutText(request, keys[row]);
    return request;
  });
  Cache::Rows all(keys.size());
  for (cluster::Peers::Share& share : shares) {
    const std::vector<std::string_view> own = Picked(keys, share.rows);
    const std::optional<net::HttpReply> reply = readers_.peers.Gather(share);
    if (reply && !reply->Header(net::kStaleHeader).empty()) readers_.last_stale_peer = std::chrono::steady_clock::now();
    MANX_ASSIGN(Cache::Rows rows,
                reply ? RowsIn(reply->body, own) : readers_.cache.Read(origin_, own, now, Blocking::kAllowed));
    for (std::size_t i = 0; i < rows.size(); ++i) all[share.rows[i]] = std::move(rows[i]);
  }
  return all;
}

std::string_view TableReader::TableAskedFor(std::string_view request) { return ByteReader(request).Text(); }

Result<Buffer> TableReader::Answer(std::string_view request, Blocking blocking) const {
  constexpr std::size_t kLoopBytesMax = std::size_t{1} << 20;
  const std::size_t rows_max = readers_.context.limits.rows_max;
  ByteReader in(request);
  in.Text();
  std::vector<std::string_view> keys;
  while (!in.done() && keys.size() < rows_max) keys.push_back(in.Text());
  if (!in.done() || std::ranges::count(keys, "") > 0)
    return InvalidArgument("this is no list of up to {} keys", rows_max);
  MANX_ASSIGN(const Cache::Rows rows, readers_.cache.Read(origin_, keys, readers_.context.clock.Now(), blocking));
  Buffer answer;
  for (const auto& row : rows) {
    PutText(answer, row->entity->state());
    if (blocking == Blocking::kNever && answer.size() > kLoopBytesMax)
      return Fail(ErrorCode::kWouldBlock, "the rows are long");
    if (answer.size() > net::PendingPost::kReplyBytesMax)
      return Fail(ErrorCode::kTooLarge, "the rows pass the limit of a reply");
  }
  return answer;
}

}  // namespace manx::features
