#include <functional>
#include <utility>

#include "base/text.h"
#include "experiments/api/etag.h"
#include "experiments/api/ofrep_reply.h"
#include "experiments/api/sdk_routes.h"
#include "net/syntax.h"

namespace manx::experiments {
namespace {

constexpr std::string_view kStreamPath = "/experiments/ofrep/v1/events";
constexpr std::string_view kCycle = "the flag's prerequisites form a cycle";
constexpr std::size_t kTypicalItemBytes = 192;

net::Response Refusal(int status, std::string_view key, std::string_view code, std::string_view details) {
  net::Response response{.status = status};
  WriteOfrepFailure(key, code, details, response.body);
  return response;
}

net::Response OfrepError(int status, std::string_view message) { return Refusal(status, "", "GENERAL", message); }

// The server has already turned an X-API-Key into this form.
std::string_view Credential(const net::Request& request) {
  std::string_view header = request.Header("Authorization");
  return EqualsIgnoringCase(net::TakeUntil(header, ' '), "Bearer") ? Trim(header) : "";
}

Result<Value> TakeAttributes(Value& body) {
  Value* context = body.Find("context");
  // The web provider sends {} when the app has set no context.
  if (context == nullptr && body.is_object() && body.object().empty()) return Value(Value::Object());
  if (context == nullptr || !context->is_object()) {
    return InvalidArgument(
        R"(the body needs an object under 'context', as in {{"context": {{"targetingKey": "u1"}}}})");
  }
  const Value& targeting_key = std::as_const(*context)["targetingKey"];
  if (!targeting_key.is_null()) {
    if (!targeting_key.is_string() && !targeting_key.is_number()) {
      return InvalidArgument("'targetingKey' must be a string");
    }
    if (std::as_const(*context)["id"].is_null()) context->Set("id", targeting_key);
  }
  return std::move(*context);
}

class Ofrep {
 public:
  explicit Ofrep(const SdkContext& context)
      : context_(context),
        decisions_(context.metrics.GetCounter("manx_decisions_total", "Flags decided.", {{"api", "ofrep"}})),
        bulk_decisions_(context.metrics.GetCounter("manx_decisions_total", "Flags decided.", {{"api", "ofrep_bulk"}})) {
  }

  [[nodiscard]] Result<net::Response> Answer(const net::Request& request, Blocking blocking) const {
    const std::string_view key = request.Parameter("key");
    Result<Value> body = ReadBody(request, kUserBytesMax, context_.limits, blocking);
    if (!body && body.error().code != ErrorCode::kInvalidArgument) return Failure(body.error());
    if (!body) return Refusal(400, key, "PARSE_ERROR", body.error().message);
    const Result<Value> attributes = TakeAttributes(*body);
    if (!attributes) return Refusal(400, key, "INVALID_CONTEXT", attributes.error().message);

    const FlagStore::StatePtr state = context_.flags.Current();
    if (!state->is_known) return FlagsUnknown();
    Evaluator evaluator(*state->snapshot, {.attributes = &*attributes}, context_.sticky, blocking, &context_.features);
    return key.empty() ? DecideAll(request, *state, evaluator, blocking) : DecideOne(key, *state, evaluator, blocking);
  }

  [[nodiscard]] bool HasClientKey(const net::Request& request) const {
    return Evaluating(Credential(request)) != nullptr;
  }

  [[nodiscard]] bool HasStreamCredential(const net::Request& request) const {
    return HasClientKey(request) || Evaluating(request.Query("client_key").value_or("")) ||
           context_.clients.IsStreamToken(request.Query("token").value_or(""));
  }

  void Stream(const net::ExchangePtr& exchange) const {
    const net::Request& request = exchange->request();
    auto client = Evaluating(request.Query("client_key").value_or(""));
    if (!client) client = Evaluating(Credential(request));
    exchange->Reply({.events = client ? client->ofrep_events : context_.clients.ofrep_events()});
  }

 private:
  [[nodiscard]] std::shared_ptr<const Client> Evaluating(std::string_view client_key) const {
    if (client_key.empty()) return nullptr;
    auto client = context_.clients.Find(client_key);
    return client && client->may_evaluate() ? client : nullptr;
  }

  Result<net::Response> DecideOne(std::string_view key, const FlagState& state, Evaluator& evaluator,
                                  Blocking blocking) const {
    const Flag* flag = state.snapshot->Find(key);
    if (flag == nullptr) {
      Count(state, key, {});
      return Refusal(404, key, "FLAG_NOT_FOUND", fmt::format("there is no flag {}", Quote(key)));
    }
    const Result<Decision> decision = evaluator.Evaluate(*flag);
    if (!decision && !FailsOneFlag(decision.error())) return Failure(decision.error());
    if (!decision) return Refusal(400, key, "GENERAL", decision.error().message);
    if (decision->source == Source::kCyclicPrerequisite) return Refusal(400, key, "GENERAL", kCycle);
    MANX_TRY(CheckReplySize(decision->json.size(), blocking));

    evaluator.SaveAssignments();
    Count(state, key, *decision);
    net::Response response;
    response.body.Prepare(2 * kTypicalItemBytes);
    WriteOfrepSuccess(*flag, *decision, response.body);
    return response;
  }

  void Count(const FlagState& state, std::string_view key, const Decision& decision) const {
    decisions_.Add();
    Record(context_, state, key, decision);
  }

  // It logs no exposure, since it also decides flags that the user never sees.
  Result<net::Response> DecideAll(const net::Request& request, const FlagState& state, Evaluator& evaluator,
                                  Blocking blocking) const {
    const auto flags = state.snapshot->flags();
    net::Response response;
    Buffer& out = response.body;
    out.Prepare((flags.size() + 1) * kTypicalItemBytes);
    out.Append(R"({"flags":[)");
    for (const Flag& flag : flags) {
      if (&flag != flags.data()) out.Append(',');
      const Result<Decision> decision = evaluator.Evaluate(flag);
      if (!decision && !FailsOneFlag(decision.error())) return Failure(decision.error());
      if (!decision || decision->source == Source::kCyclicPrerequisite) {
        WriteOfrepFailure(flag.key, "GENERAL", decision ? kCycle : decision.error().message, out);
      } else {
        MANX_TRY(CheckReplySize(out.size() + decision->json.size(), blocking));
        WriteOfrepSuccess(flag, *decision, out);
      }
    }
    out.Append(R"(],"eventStreams":[{"type":"sse","endpoint":{"requestUri":)");
    JsonWriter(out).String(StreamUri(request));
    out.Append("}}]}");

    evaluator.SaveAssignments();
    bulk_decisions_.Add(flags.size());
    // The provider keeps its ETag when attributes change, so it has to cover the decisions themselves.
    std::string etag = EtagOf(out.view());
    if (AlreadyHas(request, etag)) response = {.status = 304};
    response.headers.emplace_back("ETag", std::move(etag));
    return response;
  }

  [[nodiscard]] std::string StreamUri(const net::Request& request) const {
    if (!request.caller.empty())
      return fmt::format("{}?token={}", kStreamPath, context_.clients.TokenOf(request.caller));
    if (!context_.clients.server_has_keys()) return std::string(kStreamPath);
    return fmt::format("{}?client_key={}", kStreamPath, Credential(request));
  }

  const SdkContext& context_;
  Counter& decisions_;
  Counter& bulk_decisions_;
};

}  // namespace

void AddOfrepRoutes(net::Router& router, const SdkContext& context) {
  const Ofrep ofrep(context);
  // The server provider doubles the slash after a base URL that ends in one.
  for (const std::string root : {"/experiments/ofrep/", "/experiments//ofrep/"}) {
    router.SetErrorStyle(root, OfrepError);
    for (const auto& [path, name] :
         {std::pair("v1/evaluate/flags", "ofrep_bulk"), std::pair("v1/evaluate/flags/{key...}", "ofrep")}) {
      router.Add({.method = "POST",
                  .pattern = root + path,
                  .scope = net::Scope::kRead,
                  .handler = InlineOrPooled(context, name, std::bind_front(&Ofrep::Answer, ofrep)),
                  .has_own_credential = std::bind_front(&Ofrep::HasClientKey, ofrep)});
    }
  }
  router.Add({.method = "GET",
              .pattern = std::string(kStreamPath),
              .scope = net::Scope::kRead,
              .handler = std::bind_front(&Ofrep::Stream, ofrep),
              .has_own_credential = std::bind_front(&Ofrep::HasStreamCredential, ofrep)});
}

}  // namespace manx::experiments
