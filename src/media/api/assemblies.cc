// The routes of Assemblies that exist: status, stream, cancel, replay and list.
#include <atomic>

#include "media/api/desk.h"
#include "media/api/list_window.h"
#include "media/common/crypto.h"
#include "media/common/secrets.h"

namespace manx::media {
namespace {

constexpr std::chrono::seconds kStatusWait{1};

std::string KeyIn(const net::Request& request) { return KeyOfAssembly(request.Parameter("id")); }

Outcome<net::Response> StatusNow(const Desk& desk, const net::Request& request) {
  MANX_ASSIGN(const Record record, desk.engine.RecordOf(KeyIn(request)));
  return JsonResponse(StatusOf(record, desk.ViewerOf(request)));
}

// Clients poll once a second, so a reply that came a moment before the end would cost them most of one.
void ServeStatus(const Desk& desk, const net::ExchangePtr& exchange) {
  const auto reply = [&desk, exchange] {
    return StatusNow(desk, exchange->request()).map([&](net::Response response) {
      exchange->Reply(std::move(response));
    });
  };
  desk.Later(exchange, [&desk, exchange, reply]() -> Outcome<> {
    MANX_ASSIGN(const auto assembly, desk.engine.Running(KeyIn(exchange->request())));
    const auto wake = std::make_shared<std::function<void()>>(
        [&desk, exchange, reply, woken = std::make_shared<std::atomic<bool>>()] {
          if (!woken->exchange(true)) desk.Later(exchange, reply);
        });
    if (!assembly || !assembly->AwaitEnd(wake)) return reply();
    desk.engine.timer().After(kStatusWait, [wake] { (*wake)(); });
    return {};
  });
}

Outcome<net::Response> Cancel(const Desk& desk, const net::Request& request) {
  MANX_ASSIGN(const auto assembly, desk.engine.Running(KeyIn(request)));
  if (assembly) MANX_TRY(assembly->End({std::string(kCanceled), "The Assembly was canceled."}));
  return StatusNow(desk, request);
}

Outcome<net::Response> Stream(const Desk& desk, const net::Request& request) {
  const std::string key = KeyOfAssembly(request.Query("assembly").value_or(""));
  const auto seen =
      static_cast<std::size_t>(std::clamp(NumberOf(request.Header("Last-Event-ID")).value_or(0), 0.0, 1e9));
  net::Response response;
  MANX_ASSIGN(const auto assembly, desk.engine.Running(key));
  if (assembly) {
    MANX_ASSIGN(response.events, assembly->Subscribe(desk.ViewerOf(request), seen));
    return response;
  }
  MANX_ASSIGN(const Record record, desk.engine.RecordOf(key));
  // This tells a browser not to connect again.
  if (seen >= record.events.size()) return net::Response{.status = 204};
  response.events = StreamOf(record, desk.ViewerOf(request), seen);
  return response;
}

// A key that names no account may act on every account's Assemblies.
bool Owns(const Call& call, const std::string& account) {
  return call.caller.account.empty() || call.caller.account == account;
}

Outcome<Record> OwnRecord(const Desk& desk, const Call& call) {
  MANX_ASSIGN(Record record, desk.engine.RecordOf(KeyIn(call.request)));
  if (!Owns(call, record.order.account))
    return Refuse(403, "ASSEMBLY_ACCOUNT_MISMATCH", "the Assembly is another account's");
  return record;
}

Outcome<Json> Replay(const Desk& desk, const Call& call) {
  MANX_ASSIGN(const Record parent, OwnRecord(desk, call));
  MANX_ASSIGN(const auto assembly, desk.engine.Replay(parent, call.params, call.caller));
  const std::string url = fmt::format("{}/media/assemblies/{}", call.caller.viewer.origin, assembly->order().id);
  return Json{{"ok", "ASSEMBLY_REPLAYING"},
              {"message", "The Assembly is being replayed."},
              {"success", true},
              {"assembly_id", assembly->order().id},
              {"assembly_url", url},
              {"assembly_ssl_url", url},
              {"notify_url", TextOrNull(WithoutPassword(assembly->order().notify_url))}};
}

Outcome<> ReplayNotification(const Desk& desk, const net::ExchangePtr& exchange, const Call& call) {
  MANX_ASSIGN(const Record record, OwnRecord(desk, call));
  const std::string id = RandomToken();
  const auto reply = [exchange, id](const Outcome<>& outcome) {
    if (!outcome) return exchange->Reply(FaultResponse(outcome.error()));
    exchange->Reply(
        JsonResponse({{"ok", "ASSEMBLY_NOTIFICATION_REPLAYED"}, {"success", true}, {"notification_id", id}}));
  };
  const bool waits = TextOf(call.params, "wait") != "false" && TextOf(call.params, "wait") != "0";
  MANX_TRY(desk.engine.ReplayNotification(record, id, TextOf(call.params, "notify_url"),
                                          waits ? Engine::Notified(reply) : nullptr));
  if (!waits) reply({});
  return {};
}

Outcome<Json> ListAssemblies(const Desk& desk, const Call& call) {
  Parameters parameters(call.params);
  MANX_ASSIGN(const auto window, ReadListWindow(parameters));
  const std::string type = parameters.Choice(
      "type", {"all", "uploading", "executing", "canceled", "completed", "failed", "request_aborted"});
  if (const auto fit = parameters.Finish(); !fit) return Refuse("INVALID_PARAMS_FIELD", "{}", fit.error().message);
  MANX_ASSIGN(const Engine::Page page, desk.engine.List(call.caller.account, type, window));
  Json items = Json::array();
  for (const std::string& text : page.items) {
    Json& item = items.emplace_back(ReadJson(text).value_or(Json::object()));
    if (item["error"].is_string()) item["error"] = CodeFor(call.caller.viewer.client, item["error"]);
  }
  return Json{{"count", page.count}, {"items", std::move(items)}};
}

}  // namespace

void AddAssemblyRoutes(const Desk& desk) {
  using net::Scope;
  desk.router->Add({"GET", "/media/assemblies/{id}", Scope::kOpen, std::bind_front(ServeStatus, std::cref(desk))});
  desk.AddOpen("DELETE", "/media/assemblies/{id}", std::bind_front(Cancel, std::cref(desk)));
  desk.AddOpen("GET", "/media/stream", std::bind_front(Stream, std::cref(desk)));
  desk.AddSigned("GET", "/media/assemblies", Scope::kRead,
                 {"page", "pagesize", "type", "fromdate", "todate", "keywords"},
                 [&desk](const Call& call) { return ListAssemblies(desk, call); });
  desk.AddSigned("POST", "/media/assemblies/{id}/replay", Scope::kWrite,
                 {"steps", "template_id", "fields", "notify_url", "reparse_template"},
                 [&desk](const Call& call) { return Replay(desk, call); });
  desk.AddSigned(
      "POST", "/media/assembly_notifications/{id}/replay", Scope::kWrite, {"notify_url", "wait"},
      [&desk](const net::ExchangePtr& exchange, const Call& call) { return ReplayNotification(desk, exchange, call); });
}

}  // namespace manx::media
