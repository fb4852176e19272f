#include <algorithm>
#include <functional>

#include "base/text.h"
#include "experiments/api/etag.h"
#include "experiments/api/sdk_routes.h"

namespace manx::experiments {
namespace {

// An SDK opens its stream only after a reply that has this header.
void OfferStream(net::Response& response) { response.headers.emplace_back("x-sse-support", "enabled"); }

Result<net::Response> Payload(const SdkContext& context, const net::Request& request, Blocking blocking) {
  MANX_ASSIGN(const auto client, FindClient(context.clients, request.Parameter("client_key")));
  if (!client->payload) {
    return InvalidArgument("this client key is for remote evaluation; set `remoteEval: true` in the SDK");
  }
  if (!client->flags_are_known) return FlagsUnknown();
  net::Response response;
  if (AlreadyHas(request, client->etag)) {
    response.status = 304;
  } else {
    MANX_TRY(CheckReplySize(client->payload->size(), blocking));
    response.body.Append(*client->payload);
  }
  response.headers = {{"ETag", client->etag}, {"Cache-Control", "no-cache"}};
  OfferStream(response);
  return response;
}

void Stream(const SdkContext& context, const net::ExchangePtr& exchange) {
  const auto client = FindClient(context.clients, exchange->request().Parameter("client_key"));
  if (!client) return exchange->Fail(client.error());
  exchange->Reply({.events = (*client)->growthbook_events});
}

// Null when the member is absent or null.
Result<const Value*> Member(const Value& body, std::string_view name, Value::Kind kind, std::string_view expected) {
  const Value& member = body[name];
  if (member.is_null()) return nullptr;
  if (member.kind() != kind) return InvalidArgument("'{}' must be {}", name, expected);
  return &member;
}

Result<User> ReadUser(const Value& body) {
  using enum Value::Kind;
  constexpr std::string_view kPairs = "a list of pairs, each a feature's key and its value";
  static const Value kNoAttributes{Value::Object()};
  if (!body.is_object())
    return InvalidArgument(R"(the body must be an object, such as {{"attributes": {{"id": "u1"}}}})");
  User user;
  MANX_ASSIGN(user.attributes, Member(body, "attributes", kObject, "an object"));
  if (user.attributes == nullptr) user.attributes = &kNoAttributes;
  MANX_ASSIGN(user.forced_variations, Member(body, "forcedVariations", kObject, "an object"));
  MANX_ASSIGN(user.forced_features, Member(body, "forcedFeatures", kArray, kPairs));
  const auto is_pair = [](const Value& item) {
    return item.is_array() && item.array().size() == 2 && item.array()[0].is_string();
  };
  if (user.forced_features != nullptr && !std::ranges::all_of(user.forced_features->array(), is_pair)) {
    return InvalidArgument("'forcedFeatures' must be {}", kPairs);
  }
  MANX_ASSIGN(const Value* url, Member(body, "url", kString, "a string"));
  if (url != nullptr) user.url = url->string();
  return user;
}

// The SDK reports the `tracks` when the app reads the feature.
void WriteReduced(const Decision& decision, JsonWriter& json) {
  json.BeginObject().Key("defaultValue").Raw(decision.json);
  if (!decision.exposures.empty()) {
    json.Key("rules").BeginArray().BeginObject().Key("force").Raw(decision.json).Key("tracks").BeginArray();
    for (const Assignment& exposure : decision.exposures) WriteTrack(exposure, json);
    json.EndArray().EndObject().EndArray();
  }
  json.EndObject();
}

Result<net::Response> Evaluate(const SdkContext& context, Counter& decisions, const net::Request& request,
                               Blocking blocking) {
  MANX_ASSIGN(const auto client, FindClient(context.clients, request.Parameter("client_key")));
  if (!client->may_evaluate()) return InvalidArgument("this client key gets only encrypted payloads");
  MANX_ASSIGN(const Value body, ReadBody(request, kUserBytesMax, context.limits, blocking));
  MANX_ASSIGN(const User user, ReadUser(body));

  const FlagStore::StatePtr state = context.flags.Current();
  if (!state->is_known) return FlagsUnknown();
  Evaluator evaluator(*state->snapshot, user, context.sticky, blocking, &context.features);
  net::Response response;
  JsonWriter json(response.body);
  json.BeginObject().Key("status").Int(200).Key("features").BeginObject();
  for (const Flag& flag : state->snapshot->flags()) {
    const Result<Decision> decision = evaluator.Evaluate(flag);
    // The protocol has no error for one flag. Left out, it gets the code's default and spares the others.
    if (!decision && FailsOneFlag(decision.error())) continue;
    if (!decision) return Failure(decision.error());
    MANX_TRY(CheckReplySize(response.body.size() + decision->json.size(), blocking));
    WriteReduced(*decision, json.Key(flag.key));
  }
  json.EndObject().Key("experiments").Raw("[]").Key("dateUpdated").String(state->date_updated).EndObject();
  evaluator.SaveAssignments();
  decisions.Add(state->snapshot->flags().size());
  OfferStream(response);
  return response;
}

}  // namespace

net::Response GrowthBookError(int status, std::string_view message) {
  net::Response response{.status = status};
  JsonWriter(response.body).BeginObject().Key("status").Int(status).Key("error").String(message).EndObject();
  return response;
}

Result<std::shared_ptr<const Client>> FindClient(const Clients& clients, std::string_view client_key) {
  if (auto client = clients.Find(client_key)) return client;
  return InvalidArgument("there is no client key {}; list it under `experiments.client_keys`", Quote(client_key));
}

void AddGrowthBookRoutes(net::Router& router, const SdkContext& context) {
  Counter& decisions = context.metrics.GetCounter("manx_decisions_total", "Flags decided.", {{"api", "remote_eval"}});
  router.SetErrorStyle("/experiments/api/", GrowthBookError);
  router.SetErrorStyle("/experiments/sub/", GrowthBookError);
  // The client key is the credential, and each handler checks it.
  router.Add({"GET", "/experiments/api/features/{client_key}", net::Scope::kOpen,
              InlineOrPooled(context, "payload", std::bind_front(Payload, std::cref(context)))});
  router.Add({"GET", "/experiments/sub/{client_key}", net::Scope::kOpen, std::bind_front(Stream, std::cref(context))});
  router.Add(
      {"POST", "/experiments/api/eval/{client_key}", net::Scope::kOpen,
       InlineOrPooled(context, "remote_eval", std::bind_front(Evaluate, std::cref(context), std::ref(decisions)))});
}

}  // namespace manx::experiments
