#include "search/api/endpoint.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "base/json_reader.h"
#include "base/text.h"
#include "search/api/errors.h"
#include "search/api/reply_shape.h"
#include "search/dsl/reading.h"
#include "search/fault.h"
#include "search/index/names.h"

namespace manx::search {
namespace {

constexpr std::array<std::string_view, 3> kCommonFlags{"pretty", "human", "error_trace"};

bool IsJsonType(std::string_view content_type) {
  const std::string_view type = Trim(content_type.substr(0, content_type.find(';')));
  return EqualsIgnoringCase(type, "application/json") || EqualsIgnoringCase(type, "application/x-ndjson") ||
         type.ends_with("+json") || type.ends_with("+x-ndjson");
}

Status CheckRequest(const net::Request& request, const Endpoint& endpoint) {
  for (const auto& [name, value] : request.query) {
    if (name == "filter_path") {
      MANX_TRY(CheckPathFilter(value));
    } else if (std::ranges::find(kCommonFlags, name) != kCommonFlags.end()) {
      MANX_TRY(BoolParameter(request, name, false));
    } else if (std::ranges::find(endpoint.parameters, name) == endpoint.parameters.end()) {
      return Refuse(kIllegalArgument, "request [{:.200}] contains unrecognized parameter: [{:.100}]", request.path,
                    name);
    }
    if (request.Query(name) != value) {
      return Refuse(kIllegalArgument, "the parameter [{}] is given twice, with different values", name);
    }
  }
  if (!endpoint.takes_body && !request.body.empty()) {
    return Refuse(kIllegalArgument, "request [{} {:.200}] does not support having a body", request.method,
                  request.path);
  }
  return {};
}

Status CheckKeysDiffer(Json value) {
  if (simdjson::dom::array items; value.get(items) == simdjson::SUCCESS) {
    for (const Json item : items) MANX_TRY(CheckKeysDiffer(item));
  } else if (value.is_object()) {
    MANX_ASSIGN(const dsl::JsonObject members, dsl::ObjectOf(value, ""));
    for (const dsl::JsonMember member : members) MANX_TRY(CheckKeysDiffer(member.value));
  }
  return {};
}

}  // namespace

void AddEndpoint(net::Router& router, const ApiContext& context, const Endpoint& endpoint,
                 const std::function<Status(const net::ExchangePtr&)>& handler) {
  const auto serve = [endpoint, handler](const net::ExchangePtr& exchange) {
    const net::Request& request = exchange->request();
    if (const Status fit = CheckRequest(request, endpoint); !fit) return exchange->Fail(fit.error());
    if (!request.body.empty() && !IsJsonType(request.Header("Content-Type"))) {
      return exchange->Reply(
          OpenSearchError(406, fmt::format("Content-Type header [{:.100}] is not supported; send application/json",
                                           request.Header("Content-Type"))));
    }
    if (const Status served = handler(exchange); !served) exchange->Fail(served.error());
  };
  for (const std::string_view method : endpoint.methods) {
    for (const std::string_view pattern : endpoint.patterns) {
      router.Add({.method = std::string(method),
                  .pattern = fmt::format("/search{}", pattern),
                  .scope = endpoint.scope,
                  .handler = serve,
                  .body_bytes_max = std::min(context.config.body_bytes_max, context.limits.bodies_bytes_max),
                  .admits_end_users = endpoint.admits_end_users});
    }
  }
}

Result<Caller> CallerOf(const net::Request& request) {
  const std::string_view user = request.Header(kUserHeader);
  const std::string_view flag = request.Header("Manx-Unrestricted");
  const bool unrestricted = EqualsIgnoringCase(flag, "true");
  if (!unrestricted && !flag.empty() && !EqualsIgnoringCase(flag, "false")) {
    return Refuse(kIllegalArgument, "Manx-Unrestricted must be true or false, not {}", Quote(flag));
  }
  if (!request.end_user.empty()) {
    if (unrestricted || (!user.empty() && user != request.end_user)) {
      return Refuse(kSecurity, "a user's token reads only as that user; send no Manx-User or Manx-Unrestricted");
    }
    return Caller{Caller::Kind::kEndUser, request.end_user};
  }
  if (unrestricted && !request.HasScope(net::Scope::kAdmin)) {
    return Refuse(kSecurity, "Manx-Unrestricted needs a key with the admin scope");
  }
  // A proxy that adds its own header beside the client's must not let the client's win.
  for (const auto& [name, value] : request.headers) {
    if (value != user && EqualsIgnoringCase(name, kUserHeader)) {
      return Refuse(kIllegalArgument, "Manx-User is given twice, with different values");
    }
  }
  if (user.empty()) return Caller{unrestricted ? Caller::Kind::kUnrestricted : Caller::Kind::kService, {}};
  if (unrestricted) return Refuse(kIllegalArgument, "send Manx-User or Manx-Unrestricted, not both");
  return Caller{Caller::Kind::kUser, std::string(user)};
}

Result<bool> BoolParameter(const net::Request& request, std::string_view name, bool absent) {
  const std::optional<std::string_view> text = request.Query(name);
  if (!text) return absent;
  if (text->empty() || text == "true" || text == "false") return text != "false";
  return Refuse(kIllegalArgument, "the parameter [{}] must be true or false, not {}", name, Quote(*text));
}

Result<std::optional<std::int64_t>> IntParameter(const net::Request& request, std::string_view name) {
  const std::optional<std::string_view> text = request.Query(name);
  if (!text) return std::nullopt;
  if (const auto number = dsl::ReadInteger(*text)) return number;
  return Refuse(kIllegalArgument, "the parameter [{}] must be a whole number, not {}", name, Quote(*text));
}

Result<ResolveOptions> ResolveOptionsOf(const net::Request& request) {
  ResolveOptions options{.only_protected = !request.end_user.empty()};
  if (request.query.empty()) return options;
  MANX_ASSIGN(options.ignore_unavailable, BoolParameter(request, "ignore_unavailable", false));
  MANX_ASSIGN(options.allow_no_indices, BoolParameter(request, "allow_no_indices", true));
  // No index is closed or hidden, so every list that takes in the open ones means the same.
  const std::string_view states = request.Query("expand_wildcards").value_or("open");
  bool expands = false;
  bool known = true;
  for (const std::string_view state : SplitList(states)) {
    expands |= state == "open" || state == "all";
    known &= state == "open" || state == "all" || state == "closed" || state == "hidden";
  }
  if (expands && known) return options;
  return Refuse(kIllegalArgument, "[expand_wildcards] must list open or all; {} is not supported", Quote(states));
}

std::vector<std::string_view> WithResolving(std::vector<std::string_view> parameters) {
  parameters.insert(parameters.end(), {"ignore_unavailable", "allow_no_indices", "expand_wildcards"});
  return parameters;
}

Result<Json> ParseBody(const Buffer& body, const Limits& limits) {
  Result<Json> root = ParseJson(body, limits.nesting_max);
  if (root) MANX_TRY(CheckKeysDiffer(*root));
  if (root || root.error().code != ErrorCode::kInvalidArgument) return root;
  return Refuse(kJsonParse, "{}", root.error().message);
}

void ReplyJson(net::Exchange& exchange, Buffer body, int status, net::Pairs headers) {
  const net::Request& request = exchange.request();
  if (!request.query.empty()) {
    if (const auto filter = request.Query("filter_path")) body = FilterPaths(body.view(), *filter);
    if (request.Query("pretty").value_or("false") != "false") body = Indent(body.view());
  }
  exchange.Reply({.status = status, .body = std::move(body), .headers = std::move(headers)});
}

}  // namespace manx::search
