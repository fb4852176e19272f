// How a RemoteIndex writes documents. Manx reads each source first: it refuses what the embedded engine would, and maps
// new fields itself, so that every node learns of them.
#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "search/index/names.h"
#include "search/mapping/source.h"
#include "search/opensearch/post_check.h"
#include "search/opensearch/remote_catalog.h"
#include "search/opensearch/remote_index.h"

namespace manx::search::opensearch {
namespace {

// Of one request to OpenSearch, unless it has one write.
constexpr std::size_t kBulkBytesMax = std::size_t{8} << 20;
constexpr std::size_t kBulkWritesMax = 5000;
// OpenSearch reads and writes an update in two steps.
constexpr int kUpdateRetries = 50;
// The longest refresh interval that `wait_for` sits out.
constexpr auto kRefreshWaitMax = std::chrono::seconds(1);

// By WriteKind and by WriteEffect.
constexpr std::array<std::string_view, 5> kResults{"created", "updated", "deleted", "not_found", "noop"};

// One fault of these kinds would fail the whole request. Grows `mapping` by the write's new fields.
Status Check(const Write& write, std::shared_ptr<const Mapping>& mapping) {
  MANX_TRY(CheckId(write.id));
  if (write.guard.kind == WriteGuard::Kind::kSeqNo) {
    if (write.guard.primary_term < 1) return Refuse(kVersionConflict, "[{}]: no primary term is below 1", write.id);
    if (!write.upsert.empty()) return Refuse(kValidation, "Validation Failed: 1: an upsert takes no [if_seq_no];");
  }
  if (write.kind == WriteKind::kDelete) return {};
  std::vector<SourceValue> values;
  MANX_ASSIGN(auto grown, ReadSource(mapping, write.source, values));
  MANX_TRY(CheckContainers(write.source, *mapping));
  if (!write.upsert.empty()) {
    MANX_ASSIGN(grown, ReadSource(grown, write.upsert, values));
    MANX_TRY(CheckContainers(write.upsert, *mapping));
  }
  mapping = std::move(grown);
  return {};
}

bool IsRefusal(const Status& status) { return !status && status.error().code == ErrorCode::kInvalidArgument; }

// In valid JSON, a line break is only white space.
void AppendAsLine(std::string_view json, Buffer& out) {
  std::ranges::replace_copy(json, out.Extend(json.size()), '\n', ' ');
}

void AppendWrite(const Write& write, Buffer& body) {
  const WriteGuard& guard = write.guard;
  JsonWriter out(body);
  out.BeginObject()
      .Key(kWriteKindNames[static_cast<std::size_t>(write.kind)])
      .BeginObject()
      .Key("_id")
      .String(write.id);
  if (guard.kind == WriteGuard::Kind::kSeqNo) {
    out.Key("if_seq_no").Int(guard.number).Key("if_primary_term").Int(guard.primary_term);
  } else if (guard.kind != WriteGuard::Kind::kNone) {
    out.Key("version").Int(guard.number);
    out.Key("version_type").String(guard.kind == WriteGuard::Kind::kExternal ? "external" : "external_gte");
  } else if (write.kind == WriteKind::kUpdate) {
    out.Key("retry_on_conflict").Int(kUpdateRetries);
  }
  out.EndObject().EndObject();
  body.Append('\n');
  if (write.kind == WriteKind::kDelete) return;
  if (write.kind == WriteKind::kUpdate)
    body.Append(write.detects_noop ? R"({"doc":)" : R"({"detect_noop":false,"doc":)");
  AppendAsLine(write.source, body);
  if (!write.upsert.empty()) {
    body.Append(R"(,"upsert":)");
    AppendAsLine(write.upsert, body);
  }
  body.Append(write.kind == WriteKind::kUpdate ? "}\n" : "\n");
}

Result<Written> Outcome(const Setting& item, const Client& client) {
  if (const Setting* error = item.Find("error")) return client.ErrorOf(IntAt(item, {"status"}), *error);
  const auto* result = std::ranges::find(kResults, At(item, {"result"}).text);
  if (result == kResults.end()) return Unreadable();
  return Written{static_cast<WriteEffect>(result - kResults.begin()), IntAt(item, {"_version"}),
                 IntAt(item, {"_seq_no"}), IntAt(item, {"_primary_term"})};
}

std::string_view RefreshParameter(RefreshPolicy refresh, const IndexSettings& settings) {
  if (refresh == RefreshPolicy::kLater) return "false";
  const bool comes_soon = settings.refresh_interval && settings.refresh_interval->count() > 0 &&
                          *settings.refresh_interval <= kRefreshWaitMax;
  return refresh == RefreshPolicy::kWait && comes_soon ? "wait_for" : "true";
}

}  // namespace

WriteResults RemoteIndex::Apply(std::span<const Write> writes, RefreshPolicy refresh) {
  WriteResults results(writes.size());
  Status status;
  for (std::size_t next = 0; next < writes.size();) {
    std::vector<std::size_t> open;
    for (std::size_t bytes = 0; next < writes.size() && open.size() < kBulkWritesMax; ++next) {
      bytes += writes[next].source.size() + writes[next].upsert.size();
      if (bytes > kBulkBytesMax && !open.empty()) break;
      open.push_back(next);
    }
    // After a part whose fate is unknown, later writes of the same ids could be overtaken.
    if (status) {
      status = Follow([&](const RemoteIndex& current) { return current.WriteSome(writes, refresh, open, results); });
    }
    for (const std::size_t place : open) results[place] = Failure(status.error());
  }
  return results;
}

Status RemoteIndex::MapNewFields(std::span<const Write> writes, std::vector<std::size_t>& open,
                                 WriteResults& results) const {
  // A change that OpenSearch has refused is not sent again.
  std::map<std::string, Error> refusals;
  const auto send = [&](const Mapping& before, const Mapping& after) -> Status {
    MANX_ASSIGN(const Buffer change, MappingGrowth(before, after));
    std::string text(change.view());
    if (const auto known = refusals.find(text); known != refusals.end()) return Failure(known->second);
    Status taken = Put("_mapping", text);
    if (IsRefusal(taken)) refusals.emplace(std::move(text), taken.error());
    return taken;
  };

  const std::shared_ptr<const Mapping>& known = snapshot_->mapping;
  std::shared_ptr<const Mapping> grown = known;
  std::vector<Status> fits;
  fits.reserve(open.size());
  for (const std::size_t place : open) fits.push_back(Check(writes[place], grown));
  const Status together = grown == known ? Status() : send(*known, *grown);
  if (IsRefusal(together)) {
    // Another node may have given a field another type just now. If not, each write answers for its own fields.
    MANX_TRY(CheckCurrent());
    grown = known;
    for (std::size_t i = 0; i < open.size(); ++i) {
      std::shared_ptr<const Mapping> next = grown;
      fits[i] = Check(writes[open[i]], next);
      if (next == grown) continue;
      fits[i] = send(*grown, *next);
      if (!IsRefusal(fits[i])) MANX_TRY(fits[i]);
      if (fits[i]) grown = std::move(next);
    }
    if (grown == known) MANX_TRY(CheckCurrent());
  } else {
    MANX_TRY(together);
  }
  if (grown != known) {
    MANX_TRY(ReplaceToken());
    return Refuse(kChanged, "the mapping of [{}] keeps changing; try again", name());
  }

  std::vector<std::size_t> left;
  for (std::size_t i = 0; i < open.size(); ++i) {
    if (fits[i]) {
      left.push_back(open[i]);
    } else {
      results[open[i]] = Failure(fits[i].error());
    }
  }
  open = std::move(left);
  return {};
}

Status RemoteIndex::WriteSome(std::span<const Write> writes, RefreshPolicy refresh, std::vector<std::size_t>& open,
                              WriteResults& results) const {
  if (settings_->blocks_write) return Refuse(kWriteBlocked, "index [{}] is blocked by [index.blocks.write]", name());
  MANX_TRY(MapNewFields(writes, open, results));
  if (open.empty()) return {};

  Buffer body;
  for (const std::size_t place : open) AppendWrite(writes[place], body);
  Client& client = catalog_.client();
  const std::string path = fmt::format("/{}/_bulk?require_alias=true&refresh={}&timeout={}ms", token_,
                                       RefreshParameter(refresh, *settings_), client.config().timeout.count());
  MANX_ASSIGN(const Setting reply, client.Ask({"POST", path, body.view()}));
  const std::vector<Setting>& items = At(reply, {"items"}).children;
  if (items.size() != open.size()) return Unreadable();
  Status status;
  std::vector<std::size_t> again;
  for (std::size_t i = 0; i < items.size(); ++i) {
    Result<Written>& result = results[open[i]];
    result = items[i].children.empty() ? Unreadable() : Outcome(items[i].children.front(), client);
    if (result || !IsChanged(result.error())) continue;
    status = Failure(result.error());
    again.push_back(open[i]);
  }
  open = std::move(again);
  return status;
}

}  // namespace manx::search::opensearch
