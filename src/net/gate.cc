#include "net/gate.h"

#include <openssl/crypto.h>

#include <algorithm>
#include <array>

#include "base/clock.h"
#include "base/text.h"
#include "net/base64.h"
#include "net/syntax.h"

namespace manx::net {
namespace {

constexpr std::array<std::string_view, 4> kScopeNames{"open", "read", "write", "admin"};

constexpr unsigned BitOf(Scope scope) { return 1U << static_cast<unsigned>(scope); }

Result<Scope> ParseScope(const ConfigNode& node) {
  MANX_ASSIGN(const std::string name, node.Text());
  const auto* found = std::find(kScopeNames.begin() + 1, kScopeNames.end(), name);
  if (found != kScopeNames.end()) return static_cast<Scope>(found - kScopeNames.begin());
  const std::vector<std::string> known(kScopeNames.begin() + 1, kScopeNames.end());
  return node.Invalid("unknown scope {}{}", Quote(name), Suggest(name, known));
}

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

}  // namespace

Result<Gate> Gate::Parse(const ConfigNode& root) {
  Gate gate;
  MANX_ASSIGN(const auto keys, root["keys"].Entries());
  for (const ConfigNode& node : keys) {
    MANX_ASSIGN(Key key, ParseKey(node));
    if (const Key* twin = gate.FindKey(key.secret)) {
      return node["secret"].Invalid("the key {} has the same secret; give each its own", Quote(twin->name));
    }
    gate.keys_.push_back(std::move(key));
  }
  if (root["jwt"].present()) {
    MANX_ASSIGN(gate.jwt_, JwtVerifier::Parse(root["jwt"]));
  }
  MANX_ASSIGN(const auto origins, root["cors_origins"].Items());
  for (const ConfigNode& node : origins) {
    MANX_ASSIGN(gate.origins_.emplace_back(), ParseOrigin(node));
  }
  return gate;
}

Result<Gate::Key> Gate::ParseKey(const ConfigNode& node) {
  MANX_TRY(node.AllowKeys({"secret", "scopes"}));
  MANX_ASSIGN(const std::string secret, node["secret"].Text());
  // A secret read from a file tends to bring a final line feed, which no header can carry.
  Key key{node.key(), std::string(Trim(secret))};
  if (key.secret.empty()) return node["secret"].Invalid("the secret is empty");
  if (std::ranges::any_of(key.secret, [](unsigned char byte) { return byte < ' ' || byte == 0x7F; })) {
    return node["secret"].Invalid("the secret holds a line break or control character, which a header cannot carry");
  }
  MANX_ASSIGN(const auto scopes, node["scopes"].Items());
  if (scopes.empty()) return node["scopes"].Invalid("list at least one of read, write and admin");
  for (const ConfigNode& scope : scopes) {
    MANX_ASSIGN(const Scope parsed, ParseScope(scope));
    key.scopes |= BitOf(parsed);
  }
  return key;
}

std::optional<Refusal> Gate::Check(Request& request, std::optional<Scope> scope, bool admits_end_users) const {
  if (!has_keys()) {
    if (auto refusal = CheckWithoutKeys(request)) return refusal;
    request.scopes = BitOf(Scope::kRead) | BitOf(Scope::kWrite) | BitOf(Scope::kAdmin);
  }
  if (scope == Scope::kOpen) return std::nullopt;

  std::string_view credentials = request.Header("Authorization");
  const std::string_view scheme = TakeUntil(credentials, ' ');
  credentials = Trim(credentials);
  const bool basic = EqualsIgnoringCase(scheme, "Basic");
  const bool bearer = EqualsIgnoringCase(scheme, "Bearer");
  const Key* key = basic ? FindKey(BasicPassword(credentials)) : FindKey(credentials);
  // Without keys, a mangled token must not fall back on the rights of a caller who sent none.
  if (jwt_ && bearer && key == nullptr &&
      (JwtVerifier::HasTokenForm(credentials) || (admits_end_users && !has_keys()))) {
    return CheckJwt(request, credentials, admits_end_users);
  }
  if (!has_keys()) return std::nullopt;

  if (!basic && !bearer)
    return Unauthenticated("this server needs a key; send the header 'Authorization: Bearer SECRET'");
  if (key == nullptr) return Unauthenticated("no key has this secret");
  if (scope && (key->scopes & BitOf(*scope)) == 0) {
    return Refusal{403, fmt::format("the key {} lacks the scope '{}'", Quote(key->name),
                                    kScopeNames[static_cast<std::size_t>(*scope)])};
  }
  request.caller = key->name;
  request.scopes = key->scopes;
  // A browser adds remembered Basic credentials to any page's request.
  return basic ? CheckOrigin(request) : std::nullopt;
}

std::optional<Refusal> Gate::CheckWithoutKeys(const Request& request) const {
  // A foreign name that resolves to loopback is how a page gets round the browser's same-origin rule.
  const std::string_view host = request.Header("Host");
  if (host.empty() || IsLoopbackHost(SplitAuthority(host).host)) return CheckOrigin(request);
  return Refusal{403, fmt::format("without keys, Manx answers only to localhost, not to the Host {}; "
                                  "add `keys` to the configuration",
                                  Quote(host))};
}

std::optional<Refusal> Gate::CheckJwt(Request& request, std::string_view token, bool admits_end_users) const {
  request.scopes = 0;
  // The machine's time, since tokens are made by others, who know nothing of --now.
  auto user = jwt_->UserOf(token, Clock::MachineTime());  // NOLINT(bugprone-unchecked-optional-access)
  // No Basic challenge here: a browser would answer it by asking its user for a password.
  if (!user)
    return Refusal{401, user.error().message, {{"WWW-Authenticate", R"(Bearer realm="manx", error="invalid_token")"}}};
  if (!admits_end_users)
    return Refusal{403, "a user's JWT only reads protected indexes and their feeds; this route needs a key"};
  request.end_user = std::move(*user);
  return std::nullopt;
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

const Gate::Key* Gate::FindKey(std::string_view secret) const {
  // The work depends on neither the bytes nor the length of what was sent.
  const Key* found = nullptr;
  for (const Key& key : keys_) {
    const bool same_length = secret.size() == key.secret.size();
    const char* compared = same_length ? secret.data() : key.secret.data();
    if (CRYPTO_memcmp(compared, key.secret.data(), key.secret.size()) == 0 && same_length) found = &key;
  }
  return found;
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
