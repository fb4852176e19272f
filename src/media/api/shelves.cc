// The routes of templates and of stored credentials.
#include <algorithm>

#include "base/clock.h"
#include "base/text.h"
#include "base/time_parser.h"
#include "media/api/desk.h"
#include "media/api/list_window.h"
#include "media/common/crypto.h"
#include "media/robots/s3.h"

namespace manx::media {
namespace {

constexpr std::size_t kNameBytesMax = 200;

// How the two differ.
struct Kind {
  std::string path;
  std::string noun;
  std::string code;                     // What their `ok` codes start with.
  const std::unique_ptr<Shelf>& shelf;  // Set once the engine is open.
  std::vector<std::string> params;
  // Puts a request's changes into an entry, and checks the whole.
  Outcome<> (*edit)(const Workshop&, const Json& params, Json& entry);
  Json (*show)(Json entry);
  std::string list_key;
};

Outcome<Json> ObjectOf(const Workshop& workshop, const Json& value, std::string_view code) {
  auto object = value.is_string() ? ReadJson(PlainText(value), workshop.config.limits.nesting_max)
                                  : Result<Json>(tl::in_place, value);
  if (!object) return Refuse(code, "{}", object.error().message);
  return Outcome<Json>(tl::in_place, std::move(*object));
}

Outcome<> EditTemplate(const Workshop& workshop, const Json& params, Json& entry) {
  if (params.contains("template")) {
    MANX_ASSIGN(entry["content"], ObjectOf(workshop, params["template"], "TEMPLATE_INVALID_JSON"));
  }
  const std::string required =
      TextOf(params.contains("require_signature_auth") ? params : entry, "require_signature_auth");
  entry["require_signature_auth"] = required.empty() || required == "0" || required == "false" ? 0 : 1;
  return CheckTemplate(workshop, Member(entry, "content"));
}

Outcome<> EditCredentials(const Workshop& workshop, const Json& params, Json& entry) {
  if (params.contains("type")) entry["type"] = params["type"];
  if (params.contains("content")) {
    MANX_ASSIGN(entry["content"], ObjectOf(workshop, params["content"], "INVALID_PARAMS_FIELD"));
  }
  const Json given{{"type", Member(entry, "type")}, {"content", Member(entry, "content")}};
  Parameters parameters(given);
  parameters.Require("type");
  parameters.Choice("type", {"s3", "minio", "cloudflare", "digitalocean", "wasabi", "tigris", "supabase"});
  parameters.Within("content", parameters.Take("content"),
                    [](Parameters& content) { return CheckS3Credentials(content), true; });
  if (const auto fit = parameters.Finish(); !fit) return Refuse("INVALID_PARAMS_FIELD", "{}", fit.error().message);
  return {};
}

Json ShowTemplate(Json entry) {
  entry.erase("account");
  return entry;
}

Json ShowCredentials(Json entry) {
  entry.erase("account");
  entry["content"] = Json::object();
  return entry;
}

Json EntryAnswer(const Kind& kind, std::string_view what, const Json& entry) {
  Json reply = kind.list_key == "items" ? kind.show(entry) : Json{{"credential", kind.show(entry)}};
  reply.update({{"ok", fmt::format("{}_{}", kind.code, what)},
                {"message", fmt::format("The {} was {}.", kind.noun, Lowered(what))}});
  return reply;
}

Outcome<Json> Find(const Kind& kind, const Call& call) {
  const std::string id(call.request.Parameter("id"));
  MANX_ASSIGN(Json entry, kind.shelf->Find(call.caller.account, id));
  if (entry.is_null()) return Refuse(404, kind.code + "_NOT_FOUND", "there is no {} {}", kind.noun, Quote(id));
  return Outcome<Json>(tl::in_place, std::move(entry));
}

Outcome<Json> Save(const Desk& desk, const Kind& kind, const Call& call, Json entry) {
  const bool is_new = entry.is_null();
  const std::string now = FormatTime(std::chrono::floor<std::chrono::milliseconds>(Clock::MachineTime()));
  if (is_new) entry = {{"id", RandomToken()}, {"account", call.caller.account}, {"created", now}};
  entry["modified"] = now;
  if (call.params.contains("name")) entry["name"] = TextOf(call.params, "name");
  if (const std::size_t size = TextOf(entry, "name").size(); size == 0 || size > kNameBytesMax) {
    return Refuse("INVALID_PARAMS_FIELD", "`name` must have 1 to {} bytes", kNameBytesMax);
  }
  MANX_TRY(kind.edit(desk.engine.workshop(), call.params, entry));
  MANX_TRY(desk.engine.workshop().CheckRoom());
  MANX_TRY(kind.shelf->Put(entry));
  return EntryAnswer(kind, is_new ? "CREATED" : "UPDATED", entry);
}

Outcome<Json> List(const Kind& kind, const Call& call) {
  Parameters parameters(call.params);
  MANX_ASSIGN(const auto window, ReadListWindow(parameters));
  const std::string sort = parameters.Choice("sort", {"created", "modified", "name", "id"});
  const bool ascending = parameters.Choice("order", {"desc", "asc"}) == "asc";
  if (const auto fit = parameters.Finish(); !fit) return Refuse("INVALID_PARAMS_FIELD", "{}", fit.error().message);
  const auto micros = [](const Json& entry, const std::string& key) {
    return Micros(ParseTime(TextOf(entry, key)).value_or(Time()));
  };
  MANX_ASSIGN(std::vector<Json> entries, kind.shelf->List(call.caller.account));
  std::erase_if(entries, [&](const Json& entry) {
    return !window.Admits(micros(entry, "created"), TextOf(entry, "id") + " " + TextOf(entry, "name"));
  });
  std::ranges::stable_sort(entries, {}, [&](const Json& entry) {
    return std::pair(sort == "name" || sort == "id" ? 0 : micros(entry, sort), TextOf(entry, sort));
  });
  if (!ascending) std::ranges::reverse(entries);
  Json page = Json::array();
  for (std::size_t i = window.skipped; i < std::min(entries.size(), window.skipped + window.size); ++i) {
    MANX_ASSIGN(const Json whole, kind.shelf->Find(call.caller.account, TextOf(entries[i], "id")));
    if (!whole.is_null()) page.push_back(kind.show(whole));
  }
  return Json{{"ok", kind.code + "_FOUND"}, {"count", entries.size()}, {kind.list_key, std::move(page)}};
}

void AddRoutesOf(const Desk& desk, const Kind& kind) {
  constexpr net::Scope kAdmin = net::Scope::kAdmin;
  const std::string one = kind.path + "/{id}";
  desk.AddSigned("POST", kind.path, kAdmin, kind.params,
                 [&desk, kind](const Call& call) { return Save(desk, kind, call, nullptr); });
  desk.AddSigned("GET", kind.path, kAdmin, {"page", "pagesize", "sort", "order", "fromdate", "todate", "keywords"},
                 [kind](const Call& call) { return List(kind, call); });
  desk.AddSigned("GET", one, kAdmin, {}, [kind](const Call& call) {
    return Find(kind, call).map([&](const Json& entry) { return EntryAnswer(kind, "FOUND", entry); });
  });
  desk.AddSigned("PUT", one, kAdmin, kind.params, [&desk, kind](const Call& call) {
    return Find(kind, call).and_then([&](const Json& entry) { return Save(desk, kind, call, entry); });
  });
  desk.AddSigned("DELETE", one, kAdmin, {}, [kind](const Call& call) -> Outcome<Json> {
    MANX_ASSIGN(const Json entry, Find(kind, call));
    MANX_TRY(kind.shelf->Remove(TextOf(entry, "id")));
    return Json{{"ok", kind.code + "_DELETED"}, {"message", fmt::format("The {} was deleted.", kind.noun)}};
  });
}

}  // namespace

void AddShelfRoutes(const Desk& desk) {
  Workshop& workshop = desk.engine.workshop();
  AddRoutesOf(desk, {"/media/templates",
                     "template",
                     "TEMPLATE",
                     workshop.templates,
                     {"name", "template", "require_signature_auth"},
                     EditTemplate,
                     ShowTemplate,
                     "items"});
  AddRoutesOf(desk, {"/media/template_credentials",
                     "set of credentials",
                     "TEMPLATE_CREDENTIALS",
                     workshop.credentials,
                     {"name", "type", "content"},
                     EditCredentials,
                     ShowCredentials,
                     "credentials"});
}

}  // namespace manx::media
