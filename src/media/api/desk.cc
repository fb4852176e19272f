#include "media/api/desk.h"

#include "base/logging.h"
#include "base/text.h"
#include "media/api/auth.h"
#include "net/multipart.h"
#include "net/syntax.h"

namespace manx::media {
namespace {

constexpr int kRetrySeconds = 2;
constexpr std::size_t kClientBytesMax = 200;

Outcome<> AddParts(std::string_view content_type, std::string_view body, Form& form) {
  MANX_ASSIGN(auto parser, net::MultipartParser::For(content_type));
  parser.Feed(body);
  for (std::string name, value;;) {
    MANX_ASSIGN(const auto item, parser.Next());
    if (!item)
      return parser.done() ? Outcome<>() : Refuse("INVALID_FORM_DATA", "the form ends before its last boundary");
    if (item->kind == net::MultipartParser::Item::Kind::kBegin) name = item->name;
    value += item->data;
    if (item->kind == net::MultipartParser::Item::Kind::kEnd) MANX_TRY(form.Add(name, std::exchange(value, {})));
  }
}

}  // namespace

Outcome<Form> Form::Of(const net::Request& request, std::string_view body) {
  Form form;
  for (const auto& [name, value] : request.query) MANX_TRY(form.Add(name, value));
  const std::string_view type = request.Header("Content-Type");
  if (body.empty()) return form;
  if (Lowered(type).starts_with("multipart/")) {
    MANX_TRY(AddParts(type, body, form));
  } else if (Trim(body).starts_with('{')) {
    MANX_ASSIGN(const Json object, ReadJson(body));
    if (!object.contains("params")) return Refuse("NO_PARAMS_FIELD", "a JSON body must have the params under `params`");
    for (const auto& [name, value] : object.items()) MANX_TRY(form.Add(name, PlainText(value)));
  } else {
    for (auto& [name, value] : net::ParseQuery(body)) MANX_TRY(form.Add(name, std::move(value)));
  }
  return form;
}

Outcome<> Form::Add(const std::string& name, std::string value) {
  constexpr std::size_t kOverheadBytes = 64;
  bytes += name.size() + value.size() + kOverheadBytes;
  if (bytes > kBytesMax) {
    return Refuse(413, "INVALID_FORM_DATA", "the form's text fields are over {} bytes", kBytesMax);
  }
  Json& field = fields[name];
  if (field.is_string()) field = Json::array({field});
  field.is_null() ? void(field = std::move(value)) : field.push_back(std::move(value));
  return {};
}

std::string Form::Take(const std::string& name) {
  const Json& field = Member(fields, name);
  std::string value = PlainText(field.is_array() ? field.back() : field);
  fields.erase(name);
  return value;
}

net::Response JsonResponse(const Json& body, int status) {
  return {.status = status, .body = Buffer(JsonText(body)), .headers = {{"Cache-Control", "no-store"}}};
}

net::Response FaultResponse(const Fault& fault, std::string_view client) {
  Json body{{"error", CodeFor(client, fault.code)}, {"message", fault.message}, {"http_code", fault.http_status}};
  if (!fault.step.empty()) body["step"] = fault.step;
  if (fault.http_status == 429) body["info"] = {{"retryIn", kRetrySeconds}};
  net::Response response = JsonResponse(body, fault.http_status);
  if (fault.http_status == 429) response.headers.emplace_back("Retry-After", std::to_string(kRetrySeconds));
  if (fault.http_status == 500) LogWarning("a media request failed: {}", fault.message);
  return response;
}

Viewer Desk::ViewerOf(const net::Request& request) const {
  Viewer viewer{config().public_url, std::string(request.Header("Transloadit-Client").substr(0, kClientBytesMax))};
  if (!viewer.origin.empty()) return viewer;
  std::string host = Lowered(request.Header("Host"));
  if (host.empty() || host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_:[]") != std::string::npos)
    host = "localhost";
  viewer.origin = (request.Header("X-Forwarded-Proto") == "https" ? "https://" : "http://") + host;
  return viewer;
}

void Desk::Later(const net::ExchangePtr& exchange, std::function<Outcome<>()> work) const {
  net::Offload(pool, exchange, [exchange, work = std::move(work)] {
    const std::string client(exchange->request().Header("Transloadit-Client"));
    if (const auto done = work(); !done) exchange->Reply(FaultResponse(done.error(), client));
  });
}

void Desk::AddOpen(std::string method, std::string pattern, Handler handler) const {
  const auto serve = [this, handler = std::move(handler)](const net::ExchangePtr& exchange) {
    Later(exchange, [exchange, &handler] {
      return handler(exchange->request()).map([&](net::Response response) { exchange->Reply(std::move(response)); });
    });
  };
  router->Add({.method = std::move(method),
               .pattern = std::move(pattern),
               .scope = net::Scope::kOpen,
               .handler = serve,
               .body_bytes_max = Form::kBytesMax});
}

bool Desk::BearsOwnCredential(const net::Request& request) const {
  return !config().accounts.empty() && (request.Header("Authorization").empty() || !BearerToken(request).empty());
}

void Desk::AddSigned(std::string method, std::string pattern, net::Scope scope, std::vector<std::string> known,
                     std::function<Outcome<>(const net::ExchangePtr&, const Call&)> handler) const {
  known.emplace_back("auth");
  const auto serve = [this, known = std::move(known), handler = std::move(handler)](const net::ExchangePtr& exchange) {
    Later(exchange, [this, exchange, &known, &handler]() -> Outcome<> {
      const net::Request& request = exchange->request();
      MANX_ASSIGN(Form form, Form::Of(request, request.body.view()));
      MANX_ASSIGN(const Call call, Authenticate(*this, request, form));
      if (call.caller.proof == Caller::Proof::kNone)
        return Refuse(401, "NO_SIGNATURE_FIELD", "this route needs a signature");
      // This also keeps the signed params of an upload page from opening any other route.
      for (const auto& [name, value] : call.params.items()) {
        if (std::ranges::find(known, name) == known.end())
          return Refuse("INVALID_PARAMS_FIELD", "unknown parameter {}{}", Quote(name), Suggest(name, known));
      }
      return handler(exchange, call);
    });
  };
  router->Add({.method = std::move(method),
               .pattern = std::move(pattern),
               .scope = scope,
               .handler = serve,
               .body_bytes_max = 2 * Form::kBytesMax,
               .has_own_credential = [this](const net::Request& request) { return BearsOwnCredential(request); }});
}

void Desk::AddSigned(std::string method, std::string pattern, net::Scope scope, std::vector<std::string> known,
                     std::function<Outcome<Json>(const Call&)> handler) const {
  AddSigned(std::move(method), std::move(pattern), scope, std::move(known),
            [handler = std::move(handler)](const net::ExchangePtr& exchange, const Call& call) {
              return handler(call).map([&](const Json& body) { exchange->Reply(JsonResponse(body)); });
            });
}

}  // namespace manx::media
