#include "search/api/write_wire.h"

#include <openssl/rand.h>

#include <array>

#include "base/check.h"
#include "base/text.h"
#include "search/api/endpoint.h"
#include "search/dsl/reading.h"
#include "search/fault.h"
#include "search/index/raw_json.h"

namespace manx::search {
namespace {

using GuardKind = WriteGuard::Kind;

Result<std::int64_t> ReadNatural(std::string_view name, std::string_view value) {
  if (const auto number = dsl::ReadInteger(value); number && *number >= 0) return *number;
  return Refuse(kIllegalArgument, "[{}] must be a whole number that is not negative, not {}", name, Quote(value));
}

// Returns whether it is the second.
Result<bool> ReadEither(std::string_view name, std::string_view value, std::string_view first,
                        std::string_view second) {
  if (value == first || value == second) return value == second;
  return Refuse(kIllegalArgument, "[{}] must be {} or {}, not {}", name, first, second, Quote(value));
}

Result<GuardKind> VersionKindOf(std::string_view name) {
  if (name == "internal") return GuardKind::kNone;
  if (name == "external" || name == "external_gt") return GuardKind::kExternal;
  if (name == "external_gte") return GuardKind::kExternalOrEqual;
  return Refuse(kIllegalArgument, "[version_type] must be internal, external or external_gte, not {}", Quote(name));
}

}  // namespace

Result<bool> WriteOptions::Set(std::string_view name, std::string_view value) {
  if (name == "version") {
    MANX_ASSIGN(version, ReadNatural(name, value));
  } else if (name == "version_type") {
    MANX_ASSIGN(version_kind, VersionKindOf(value));
  } else if (name == "if_seq_no") {
    MANX_ASSIGN(if_seq_no, ReadNatural(name, value));
  } else if (name == "if_primary_term") {
    MANX_ASSIGN(if_primary_term, ReadNatural(name, value));
  } else if (name == "op_type") {
    MANX_ASSIGN(only_creates, ReadEither(name, value, "index", "create"));
  } else if (name == "require_alias") {
    MANX_ASSIGN(requires_alias, ReadEither(name, value.empty() ? "true" : value, "false", "true"));
  } else if (name == "retry_on_conflict") {
    MANX_TRY(ReadNatural(name, value));  // An update reads and writes in one step, so it has nothing to retry.
  } else {
    return false;
  }
  return true;
}

Status WriteOptions::ApplyTo(Write& write) const {
  if (only_creates && write.kind == WriteKind::kIndex) write.kind = WriteKind::kCreate;
  const bool external = version_kind != GuardKind::kNone;
  std::string_view wrong;
  if (if_seq_no.has_value() != if_primary_term.has_value()) {
    wrong = "[if_seq_no] and [if_primary_term] must be given together";
  } else if (version && !external) {
    wrong = "[version] needs an external [version_type]; use [if_seq_no] and [if_primary_term] otherwise";
  } else if (external && !version) {
    wrong = "an external [version_type] needs a [version]";
  } else if (external && if_seq_no) {
    wrong = "[if_seq_no] cannot be used with [version]";
  } else if (write.kind == WriteKind::kCreate && (external || if_seq_no)) {
    wrong = "create operations take neither [version] nor [if_seq_no]; use index instead";
  } else if (write.kind == WriteKind::kUpdate && external) {
    wrong = "update operations take no [version]; use [if_seq_no] and [if_primary_term]";
  }
  if (!wrong.empty()) return Refuse(kValidation, "Validation Failed: 1: {};", wrong);
  if (external) write.guard = {version_kind, *version};
  if (if_seq_no) write.guard = {GuardKind::kSeqNo, *if_seq_no, *if_primary_term};
  return {};
}

Result<RefreshPolicy> RefreshPolicyOf(const net::Request& request) {
  const std::string_view text = request.Query("refresh").value_or("false");
  if (text == "false") return RefreshPolicy::kLater;
  if (text.empty() || text == "true") return RefreshPolicy::kNow;
  if (text == "wait_for") return RefreshPolicy::kWait;
  return Refuse(kIllegalArgument, "[refresh] must be true, false or wait_for, not {}", Quote(text));
}

std::string_view JsonText(std::string_view body) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  return Trim(body.starts_with(kByteOrderMark) ? body.substr(kByteOrderMark.size()) : body);
}

Status ReadUpdate(std::string_view body, const Limits& limits, Write& update) {
  body = JsonText(body);
  MANX_ASSIGN(const Json root, ParseBody(Buffer(body), limits));
  MANX_ASSIGN(const dsl::JsonObject members, dsl::ObjectOf(root, "update"));
  const std::vector<RawMember> texts = RawMembers(body);
  auto text = texts.begin();
  bool doc_as_upsert = false;
  for (const auto [key, value] : members) {
    if (key == "doc" || key == "upsert") {
      MANX_TRY(dsl::ObjectOf(value, key));
      (key == "doc" ? update.source : update.upsert) = text->value;
    } else if (key == "doc_as_upsert") {
      MANX_ASSIGN(doc_as_upsert, dsl::BoolOf(value, key));
    } else if (key == "detect_noop") {
      MANX_ASSIGN(update.detects_noop, dsl::BoolOf(value, key));
    } else {
      return dsl::Unsupported("update", key);
    }
    ++text;
  }
  if (update.source.empty()) return Refuse(kValidation, "Validation Failed: 1: [doc] is missing;");
  if (doc_as_upsert) update.upsert = update.source;
  return {};
}

std::string NewDocumentId() {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  constexpr std::size_t kIdBytes = 20;
  thread_local std::array<unsigned char, 64 * kIdBytes> random;
  thread_local std::size_t left = 0;
  if (left == 0) {
    const int drawn = RAND_bytes(random.data(), static_cast<int>(random.size()));
    MANX_CHECK(drawn == 1);
    left = random.size();
  }
  std::string id(kIdBytes, '\0');
  for (char& digit : id) digit = kDigits[random[--left] % kDigits.size()];
  return id;
}

Result<IndexPtr> TargetOf(Catalog& catalog, const net::Request& request, std::string_view name, const Write& write,
                          bool requires_alias) {
  if (requires_alias && !catalog.directory()->aliases.contains(name)) {
    return Refuse(kIndexNotFound, "no such index [{}]: [require_alias] is true, and that is not an alias", name);
  }
  const bool adds = write.kind != WriteKind::kDelete && (write.kind != WriteKind::kUpdate || !write.upsert.empty());
  MANX_ASSIGN(IndexPtr index, adds && !requires_alias ? catalog.FindOrCreate(name) : catalog.FindWritable(name));
  if (index->is_protected() && !request.Header(kUserHeader).empty()) {
    return Refuse(kIllegalArgument, "a write to [{}] is not checked against a user's grants; send no {}", index->name(),
                  kUserHeader);
  }
  return index;
}

int StatusOf(const Written& written) {
  if (written.effect == WriteEffect::kNotFound) return 404;
  return written.effect == WriteEffect::kCreated ? 201 : 200;
}

void WriteOutcome(const Written& written, RefreshPolicy refresh, JsonWriter& out) {
  constexpr std::array<std::string_view, 5> kResults{R"("result":"created")", R"("result":"updated")",
                                                     R"("result":"deleted")", R"("result":"not_found")",
                                                     R"("result":"noop")"};
  const bool noop = written.effect == WriteEffect::kNoop;
  out.Key("_version").Int(written.version).Raw(kResults[static_cast<std::size_t>(written.effect)]);
  if (refresh == RefreshPolicy::kNow && !noop) out.Key("forced_refresh").Bool(true);
  out.Raw(noop ? R"("_shards":{"total":0,"successful":0,"failed":0})"
               : R"("_shards":{"total":1,"successful":1,"failed":0})");
  out.Key("_seq_no").Int(written.seq_no).Key("_primary_term").Int(written.primary_term);
}

}  // namespace manx::search
