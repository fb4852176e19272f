#include "net/gate.h"

#include <algorithm>
#include <atomic>

#include "base/check.h"
#include "base/clock.h"
#include "base/published.h"
#include "base/text.h"
#include "net/base64.h"
#include "net/jwt.h"
#include "net/keys.h"
#include "net/syntax.h"

namespace manx::net {
namespace {

// In the form that browsers send: no final slash, and no port that the scheme implies.
Result<std::string> ParseOrigin(const ConfigNode& node) {
  MANX_ASSIGN(std::string origin, node.Text());
  if (origin == "*") return origin;
  if (origin.ends_with('/')) origin.pop_back();
  const std::size_t scheme = origin.find("://");
  if (scheme == std::string::npos || scheme == 0 || origin.size() == scheme + 3 ||
      origin.find_first_of("/?#*@ ", scheme + 3) != std::string::npos) {
    return node.Invalid("{} is not an origin; write a scheme and a host, as in https://app.example", Quote(origin));
  }
  if ((origin.starts_with("https:") && origin.ends_with(":443")) ||
      (origin.starts_with("http:") && origin.ends_with(":80"))) {
    origin.resize(origin.rfind(':'));
  }
  return origin;
}

std::string BasicPassword(std::string_view encoded) {
  const std::string decoded = DecodeBase64(encoded).value_or("");
  std::string_view password = decoded;
  TakeUntil(password, ':');
  return std::string(password);
}

bool IsOwnOrigin(std::string_view origin, std::string_view host) {
  const std::string_view scheme = TakeUntil(origin, ':');
  if ((scheme != "http" && scheme != "https") || !origin.starts_with("//")) return false;
  origin.remove_prefix(2);
  const Authority page = SplitAuthority(origin);
  const Authority server = SplitAuthority(host);
  return page.port == server.port &&
         (EqualsIgnoringCase(page.host, server.host) || (IsLoopbackHost(page.host) && IsLoopbackHost(server.host)));
}

Refusal Unauthenticated(std::string message) {
  return {401,
          std::move(message),
          {{"WWW-Authenticate", "Bearer realm=\"manx\""}, {"WWW-Authenticate", "Basic realm=\"manx\""}}};
}

std::optional<Refusal> CheckJwt(const JwtVerifier& jwt, Request& request, std::string_view token,
                                bool admits_end_users) {
  request.scopes = 0;
  // The machine's time, since tokens are made by others, who know nothing of --now.
  auto user = jwt.UserOf(token, Clock::MachineTime());
  // No Basic challenge here: a browser would answer it by asking its user for a password.
  if (!user)
    return Refusal{401, user.error().message, {{"WWW-Authenticate", R"(Bearer realm="manx", error="invalid_token")"}}};
  if (!admits_end_users)
    return Refusal{403, "a user's JWT only reads protected indexes and their feeds; this route needs a key"};
  request.end_user = std::move(*user);
  return std::nullopt;
}

std::optional<Refusal> CheckRate(const Key& key) {
  const auto early = key.rate ? key.rate->Admit(std::chrono::steady_clock::now()) : RateLimit::Nanos();
  if (early.count() == 0) return std::nullopt;
  return Refusal{429,
                 fmt::format("the key {} sends requests faster than its `rate`; try again", Quote(key.name)),
                 {{"Retry-After", std::to_string(std::chrono::ceil<std::chrono::seconds>(early).count())}}};
}

}  // namespace

struct Gate::Credentials {
  std::vector<Key> keys;
  std::optional<JwtVerifier> jwt;
};

struct Gate::Shared {
  void Set(Credentials newer) {
    const auto made = std::make_shared<const Credentials>(std::move(newer));
    current.Set(made);
    address = made.get();
  }

  Published<Credentials> current;
  std::atomic<const Credentials*> address;  // To load this writes nothing that the loops share.
};

Gate::Gate() : shared_(std::make_shared<Shared>()) { shared_->Set({}); }

const Gate::Credentials& Gate::credentials() const {
  thread_local std::shared_ptr<const Credentials> held;
  if (held.get() != shared_->address) held = shared_->current.Get();
  return *held;
}

void Gate::TakeCredentials(const Gate& newer) {
  MANX_CHECK(has_keys_ == newer.has_keys_);
  Credentials taken = newer.credentials();
  for (const Key& old : credentials().keys) {
    const auto key = std::ranges::find(taken.keys, old.name, &Key::name);
    if (key != taken.keys.end() && key->rate && old.rate && key->rate->HasSettingsOf(*old.rate)) key->rate = old.rate;
  }
  shared_->Set(std::move(taken));
}

Result<Gate> Gate::Parse(const ConfigNode& root) {
  Credentials credentials;
  MANX_ASSIGN(credentials.keys, ParseKeys(root["keys"]));
  if (root["jwt"].present()) {
    MANX_ASSIGN(credentials.jwt, JwtVerifier::Parse(root["jwt"]));
  }
  Gate gate;
  gate.has_keys_ = !credentials.keys.empty();
  gate.shared_->Set(std::move(credentials));
  MANX_ASSIGN(const auto origins, root["cors_origins"].Items());
  for (const ConfigNode& node : origins) {
    MANX_ASSIGN(gate.origins_.emplace_back(), ParseOrigin(node));
  }
  return gate;
}

std::optional<Refusal> Gate::Check(Request& request, std::optional<Scope> scope, bool admits_end_users) const {
  if (!has_keys()) {
    if (auto refusal = CheckWithoutKeys(request)) return refusal;
    request.scopes = BitOf(Scope::kRead) | BitOf(Scope::kWrite) | BitOf(Scope::kAdmin);
  }
  if (scope == Scope::kOpen) return std::nullopt;

  const auto& [keys, jwt] = credentials();
  std::string_view sent = request.Header("Authorization");
  const std::string_view scheme = TakeUntil(sent, ' ');
  sent = Trim(sent);
  const bool basic = EqualsIgnoringCase(scheme, "Basic");
  const bool bearer = EqualsIgnoringCase(scheme, "Bearer");
  const Key* key = basic ? FindKey(keys, BasicPassword(sent)) : FindKey(keys, sent);
  // Without keys, a mangled token must not fall back on the rights of a caller who sent none.
  if (jwt && bearer && key == nullptr && (JwtVerifier::HasTokenForm(sent) || (admits_end_users && !has_keys())))
    return CheckJwt(*jwt, request, sent, admits_end_users);
  if (!has_keys()) return std::nullopt;

  if (!basic && !bearer)
    return Unauthenticated("this server needs a key; send the header 'Authorization: Bearer SECRET'");
  if (key == nullptr) return Unauthenticated("no key has this secret");
  if (scope && (key->scopes & BitOf(*scope)) == 0) {
    return Refusal{403, fmt::format("the key {} lacks the scope '{}'", Quote(key->name), NameOf(*scope))};
  }
  request.caller = key->name;
  request.scopes = key->scopes;
  // A browser adds remembered Basic credentials to any page's request.
  if (auto refusal = basic ? CheckOrigin(request) : std::nullopt) return refusal;
  return CheckRate(*key);
}

std::optional<Refusal> Gate::CheckWithoutKeys(const Request& request) const {
  // A foreign name that resolves to loopback is how a page gets round the browser's same-origin rule.
  const std::string_view host = request.Header("Host");
  if (host.empty() || IsLoopbackHost(SplitAuthority(host).host)) return CheckOrigin(request);
  return Refusal{403, fmt::format("without keys, Manx answers only to localhost, not to the Host {}; "
                                  "add `keys` to the configuration",
                                  Quote(host))};
}

bool Gate::IsPreflight(const Request& request) {
  return request.method == "OPTIONS" && !request.Header("Origin").empty() &&
         !request.Header("Access-Control-Request-Method").empty();
}

std::optional<Refusal> Gate::CheckPreflight(Request& request) const {
  return has_keys() ? CheckOrigin(request) : Check(request, Scope::kOpen);
}

Response Gate::PreflightResponse(const Request& request) {
  Response response{.status = 204};
  response.headers.emplace_back("Access-Control-Allow-Methods", request.Header("Access-Control-Request-Method"));
  if (const std::string_view headers = request.Header("Access-Control-Request-Headers"); !headers.empty()) {
    response.headers.emplace_back("Access-Control-Allow-Headers", headers);
  }
  response.headers.emplace_back("Access-Control-Max-Age", "600");
  return response;
}

void Gate::AddCorsHeaders(const Request& request, Pairs& headers) const {
  if (origins_.empty()) return;
  const std::size_t own_headers = headers.size();
  headers.emplace_back("Vary", "Origin");
  const std::string_view origin = request.Header("Origin");
  if (origin.empty() || !IsListed(origin)) return;
  headers.emplace_back("Access-Control-Allow-Origin", origin);
  // Older browsers take the star for a name.
  std::string exposed = "*";
  for (std::size_t i = 0; i < own_headers; ++i) exposed.append(", ").append(headers[i].first);
  headers.emplace_back("Access-Control-Expose-Headers", std::move(exposed));
  headers.emplace_back("Timing-Allow-Origin", origin);
}

bool Gate::IsListed(std::string_view origin) const {
  return std::ranges::any_of(origins_,
                             [&](const std::string& each) { return each == "*" || EqualsIgnoringCase(each, origin); });
}

std::optional<Refusal> Gate::CheckOrigin(const Request& request) const {
  const std::string_view origin = request.Header("Origin");
  if (origin.empty() || IsListed(origin) || IsOwnOrigin(origin, request.Header("Host"))) return std::nullopt;
  return Refusal{403, fmt::format("pages from the Origin {} may not call this server; list it under `cors_origins`",
                                  Quote(origin))};
}

}  // namespace manx::net
