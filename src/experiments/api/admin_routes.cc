#include "experiments/api/admin_routes.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/number.h"
#include "base/text.h"
#include "experiments/api/admin_replies.h"
#include "experiments/flags/edits.h"
#include "experiments/known_parameters.h"

namespace manx::experiments {
namespace {

// A value takes up to a hundred bytes on its way in, and a condition or a flag several hundred, however short its text.
// Real flags reach the limit on the payload's bytes long before these.
constexpr std::size_t kBodyValuesMax = 8'000'000;
constexpr std::size_t kBodyObjectsMax = 2'000'000;
constexpr std::size_t kCommentBytesMax = 1000;
constexpr std::uint64_t kHistoryPage = 100;
constexpr std::uint64_t kHistoryPageMax = 1000;

// Counts before it reads, so that a refusal takes no memory.
Result<Value> ReadFlags(const Buffer& body, std::size_t nesting_max) {
  const std::string_view text = body.view();
  std::size_t values = 1;
  std::size_t objects = 0;
  char previous = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == ' ' || letter == '\n' || letter == '\r' || letter == '\t') continue;
    const bool is_first_item = (previous == '[' || previous == '{') && letter != ']' && letter != '}';
    if (is_first_item || letter == ',') ++values;
    if (letter == '{') ++objects;
    if (letter == '"') at = ClosingQuote(text, at);
    previous = letter;
  }
  if (values > kBodyValuesMax || objects > kBodyObjectsMax) {
    return Fail(ErrorCode::kTooLarge, "the body has {} JSON values, {} of them objects; the limits are {} and {}",
                values, objects, kBodyValuesMax, kBodyObjectsMax);
  }
  return Value::Parse(body, nesting_max);
}

std::string EtagFor(std::uint64_t revision) { return fmt::format("\"{}\"", revision); }

// `revision` is absent for a flag that does not exist. A proxy may have made the tag weak, and a user may have dropped
// its quotes.
bool NamesRevision(std::string_view header, std::optional<std::uint64_t> revision) {
  while (revision && !header.empty()) {
    const std::size_t end = std::min(header.find(','), header.size());
    std::string_view tag = Trim(header.substr(0, end));
    if (tag.starts_with("W/")) tag.remove_prefix(2);
    if (tag == "*" || tag == EtagFor(*revision) || tag == std::to_string(*revision)) return true;
    header.remove_prefix(std::min(end + 1, header.size()));
  }
  return false;
}

// Why a conditional request must be refused, if it must.
std::optional<std::string> Unmet(const net::Request& request, std::optional<std::uint64_t> revision) {
  const bool conditional = std::ranges::any_of(
      request.headers, [](const auto& header) { return EqualsIgnoringCase(header.first, "If-Match"); });
  if (conditional && !NamesRevision(request.Header("If-Match"), revision)) {
    if (!revision) return "If-Match names a flag that does not exist";
    return fmt::format("it has changed since you read it, and its ETag is now {}; read it again", EtagFor(*revision));
  }
  if (NamesRevision(request.Header("If-None-Match"), revision)) return "it exists already";
  return std::nullopt;
}

// Of one flag, or without `key` of them all.
std::optional<std::uint64_t> RevisionOf(const Definitions& definitions, const std::optional<std::string>& key) {
  if (!key) return definitions.revision;
  const auto flag = definitions.flags.find(*key);
  return flag == definitions.flags.end() ? std::nullopt : std::optional(flag->second.revision);
}

Result<std::uint64_t> ReadCount(std::string_view name, std::string_view text) {
  if (const auto count = ParseNumber<std::uint64_t>(text)) return *count;
  return InvalidArgument("`{}` must be a whole number, not {}", name, Quote(text));
}

Result<std::uint64_t> QueryCount(const net::Request& request, std::string_view name, std::uint64_t otherwise) {
  const auto text = request.Query(name);
  return text ? ReadCount(name, *text) : otherwise;
}

std::string KeyOf(const net::Request& request) { return std::string(request.Parameter("key")); }

class Admin {
 public:
  using Reply = Result<net::Response>;

  Admin(FlagStore& store, const LiveFeatures& features, const Limits& limits)
      : store_(store), features_(features), limits_(limits) {}

  [[nodiscard]] Reply GetPayload(const net::Request& request) const {
    MANX_ASSIGN(const auto definitions, Chosen(request));
    net::Response response{.headers = {{"ETag", EtagFor(definitions->revision)}}};
    JsonWriter out(response.body);
    WriteExport(*definitions, out);
    return response;
  }

  [[nodiscard]] Reply PutPayload(const net::Request& request) const {
    const std::string_view name = request.Query("mode").value_or("replace");
    if (name != "replace" && name != "merge") return InvalidArgument("`mode` is replace or merge, not {}", Quote(name));
    const ImportMode mode = name == "merge" ? ImportMode::kMerge : ImportMode::kReplace;
    MANX_ASSIGN(const Value payload, ReadFlags(request.body, limits_.nesting_max));
    return Edit(request, std::nullopt, [&](const Definitions& present, Problems& warnings) {
      return PlanImport(payload, mode, present, warnings);
    });
  }

  [[nodiscard]] Reply ListFlags(const net::Request& /*request*/) const { return List(WriteFlagList); }
  [[nodiscard]] Reply ListExperiments(const net::Request& /*request*/) const { return List(WriteExperimentList); }

  // The body is the flag alone, so that it can be edited and sent back.
  [[nodiscard]] Reply GetFlag(const net::Request& request) const {
    MANX_ASSIGN(const auto definitions, Chosen(request));
    MANX_ASSIGN(const Definition* flag, FindFlag(*definitions, KeyOf(request)));
    net::Response response{.headers = {{"ETag", EtagFor(flag->revision)}}};
    if (definitions->kills.contains(KeyOf(request))) response.headers.emplace_back("Manx-Killed", "true");
    response.body.Append(flag->value->ToJson());
    return response;
  }

  [[nodiscard]] Reply PutFlag(const net::Request& request) const {
    MANX_ASSIGN(const Value flag, ReadFlags(request.body, limits_.nesting_max));
    return Edit(request, KeyOf(request), [&](const Definitions& present, Problems& warnings) {
      WarnAboutFeatures(flag, features_, warnings);
      return PlanSave(KeyOf(request), flag, present, warnings);
    });
  }

  [[nodiscard]] Reply DeleteFlag(const net::Request& request) const {
    return Edit(request, KeyOf(request),
                [&](const Definitions& present, Problems&) { return PlanDelete(KeyOf(request), present); });
  }

  // A flag's key may hold slashes, so the action is what follows the last one.
  [[nodiscard]] Reply KillOrRevive(const net::Request& request) const {
    const std::string path = KeyOf(request);
    const std::string key = path.substr(0, path.rfind('/'));
    if (path == key + "/revive") {
      return Edit(request, key, [&](const Definitions& present, Problems&) { return PlanRevive(key, present); });
    }
    if (path != key + "/kill") {
      return Fail(ErrorCode::kNotFound, "POST takes /flags/KEY/kill or /flags/KEY/revive; a flag is saved with PUT");
    }
    MANX_ASSIGN(const Value body, ReadOptions(request, {"value"}));
    return Edit(request, key,
                [&](const Definitions& present, Problems&) { return PlanKill(key, body.Find("value"), present); });
  }

  [[nodiscard]] Reply Rollback(const net::Request& request) const {
    MANX_ASSIGN(const Value body, ReadOptions(request, {"revision", "flag"}));
    MANX_ASSIGN(const std::uint64_t revision, ReadCount("revision", body["revision"].ToJson()));
    std::optional<std::string> key;
    if (const Value* flag = body.Find("flag")) {
      if (!flag->is_string()) return InvalidArgument("`flag` must be a flag's key");
      key = flag->string();
    }
    MANX_ASSIGN(const Definitions past, store_.ReadDefinitions(revision));
    return Edit(request, key, [&](const Definitions& present, Problems& warnings) {
      return PlanRollback(past, key, present, warnings);
    });
  }

  [[nodiscard]] Reply History(const net::Request& request) const {
    MANX_ASSIGN(const auto before, QueryCount(request, "before", std::numeric_limits<std::uint64_t>::max()));
    MANX_ASSIGN(std::uint64_t left, QueryCount(request, "limit", kHistoryPage));
    if (left == 0 || left > kHistoryPageMax) return InvalidArgument("`limit` must be from 1 to {}", kHistoryPageMax);
    const std::optional<std::string_view> flag = request.Query("flag");

    net::Response response;
    JsonWriter out(response.body);
    out.BeginObject().Key("changes").BeginArray();
    bool more = false;
    if (!store_.Current()->is_known) return FlagsUnknown();
    MANX_TRY(store_.VisitHistory(before, [&](const ChangeSummary& change) {
      if (flag && !std::ranges::binary_search(change.flags, *flag, std::less<>())) return true;
      more = left-- == 0;
      if (more) return false;
      WriteSummaryMembers(change, out.BeginObject());
      out.EndObject();
      return true;
    }));
    out.EndArray().Key("more").Bool(more).EndObject();
    return response;
  }

  [[nodiscard]] Reply GetChange(const net::Request& request) const {
    MANX_ASSIGN(const std::uint64_t revision, ReadCount("revision", request.Parameter("revision")));
    MANX_ASSIGN(const Change change, store_.ReadChange(revision));
    MANX_ASSIGN(const Definitions before, store_.ReadDefinitions(revision - 1));
    net::Response response;
    JsonWriter out(response.body);
    WriteChange(change, before, out);
    return response;
  }

 private:
  using Planner = std::function<Result<Change>(const Definitions& present, Problems& warnings)>;

  // Those of `?revision=`, or the present ones.
  [[nodiscard]] Result<std::shared_ptr<const Definitions>> Chosen(const net::Request& request) const {
    const FlagStore::StatePtr state = store_.Current();
    if (!state->is_known) return FlagsUnknown();
    MANX_ASSIGN(const std::uint64_t revision, QueryCount(request, "revision", state->definitions.revision));
    if (revision == state->definitions.revision) return std::shared_ptr<const Definitions>(state, &state->definitions);
    MANX_ASSIGN(Definitions past, store_.ReadDefinitions(revision));
    return std::make_shared<const Definitions>(std::move(past));
  }

  Reply List(void (*write)(const Definitions&, JsonWriter&)) const {
    const FlagStore::StatePtr state = store_.Current();
    if (!state->is_known) return FlagsUnknown();
    net::Response response;
    JsonWriter out(response.body);
    write(state->definitions, out);
    return response;
  }

  // An object with no members but `known`. An empty body counts as one.
  [[nodiscard]] Result<Value> ReadOptions(const net::Request& request, const std::vector<std::string>& known) const {
    if (Trim(request.body.view()).empty()) return Value(Value::Object{});
    MANX_ASSIGN(Value body, ReadFlags(request.body, limits_.nesting_max));
    if (!body.is_object()) return InvalidArgument("the body must be an object");
    for (const auto& [name, value] : body.object()) {
      if (std::ranges::count(known, name) == 0) {
        return InvalidArgument("unknown field {}{}", Quote(name), Suggest(name, known));
      }
    }
    return body;
  }

  // `key` names the flag that the request's conditions and the reply's ETag speak of; without it, they speak of all.
  [[nodiscard]] Reply Edit(const net::Request& request, const std::optional<std::string>& key,
                           const Planner& plan) const {
    const std::string_view comment = request.Query("comment").value_or("");
    if (comment.size() > kCommentBytesMax) return InvalidArgument("`comment` has over {} bytes", kCommentBytesMax);
    const std::string_view dry_run = request.Query("dry_run").value_or("false");
    if (dry_run != "true" && dry_run != "false") return InvalidArgument("`dry_run` is true or false");

    std::optional<std::string> unmet;
    Problems warnings;
    const FlagStore::Editor editor = [&](const Definitions& present) -> Result<Change> {
      warnings = {};
      unmet = Unmet(request, RevisionOf(present, key));
      if (unmet) return Change{};
      MANX_ASSIGN(Change change, plan(present, warnings));
      change.who = request.caller;
      if (!comment.empty()) change.comment += fmt::format("{}{}", change.comment.empty() ? "" : ": ", comment);
      return change;
    };
    MANX_ASSIGN(const FlagStore::Committed done, dry_run == "true" ? store_.Rehearse(editor) : store_.Commit(editor));
    if (unmet) return net::ErrorResponse(412, *unmet);
    return Report(done, dry_run == "true" ? *done.before : *done.after, key, warnings);
  }

  static net::Response Report(const FlagStore::Committed& done, const FlagState& served,
                              const std::optional<std::string>& key, Problems& warnings) {
    for (const auto& [experiment, phase] : done.change.phases) {
      const std::size_t number = done.after->definitions.experiments.at(experiment).size() - 1;
      if (number == 0) continue;
      warnings.Add("", fmt::format("the experiment {} splits users differently now, so its phase {} starts",
                                   Quote(experiment), number));
    }
    net::Response response;
    if (const auto revision = RevisionOf(served.definitions, key)) response.headers = {{"ETag", EtagFor(*revision)}};
    JsonWriter out(response.body);
    out.BeginObject().Key("revision").Int(static_cast<std::int64_t>(served.definitions.revision));
    out.Key("changed").Bool(done.before != done.after);
    WriteEditedNames(Summarize(done.change), out);
    out.Key("warnings").Strings(warnings.List()).EndObject();
    return response;
  }

  FlagStore& store_;
  const LiveFeatures& features_;
  const Limits limits_;
};

}  // namespace

void AddAdminRoutes(net::Router& router, FlagStore& store, const LiveFeatures& features, WorkPool& changes,
                    WorkPool& reads, const Limits& limits) {
  using Handler = Admin::Reply (Admin::*)(const net::Request&) const;
  const auto admin = std::make_shared<const Admin>(store, features, limits);
  const auto add = [&](std::string method, const std::string& path, Handler handler, std::vector<std::string> query) {
    WorkPool& pool = method == "GET" ? reads : changes;
    if (method != "GET") query.insert(query.end(), {"comment", "dry_run"});
    router.Add({std::move(method), "/experiments/admin" + path, net::Scope::kAdmin,
                [admin, handler, &pool, query = std::move(query)](const net::ExchangePtr& exchange) {
                  if (const Status known = CheckQuery(exchange->request(), query); !known) {
                    return exchange->Fail(known.error());
                  }
                  net::Offload(pool, exchange, [admin, handler, exchange] {
                    Admin::Reply reply = (*admin.*handler)(exchange->request());
                    if (!reply) return exchange->Fail(reply.error());
                    exchange->Reply(std::move(*reply));
                  });
                }});
  };
  add("GET", "/payload", &Admin::GetPayload, {"revision"});
  add("PUT", "/payload", &Admin::PutPayload, {"mode"});
  add("GET", "/flags", &Admin::ListFlags, {});
  add("GET", "/flags/{key...}", &Admin::GetFlag, {"revision"});
  add("PUT", "/flags/{key...}", &Admin::PutFlag, {});
  add("DELETE", "/flags/{key...}", &Admin::DeleteFlag, {});
  add("POST", "/flags/{key...}", &Admin::KillOrRevive, {});
  add("GET", "/experiments", &Admin::ListExperiments, {});
  add("GET", "/history", &Admin::History, {"flag", "before", "limit"});
  add("GET", "/history/{revision}", &Admin::GetChange, {});
  add("POST", "/rollback", &Admin::Rollback, {});
}

}  // namespace manx::experiments
