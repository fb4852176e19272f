#include "media/api/auth.h"

#include <algorithm>

#include "base/clock.h"
#include "base/text.h"
#include "base/time_parser.h"
#include "media/common/crypto.h"
#include "net/base64.h"
#include "net/syntax.h"

namespace manx::media {
namespace {

constexpr std::string_view kTokenPrefix = "manx-media_";
constexpr std::chrono::seconds kTokenLife = std::chrono::hours(6);

// PREFIX, the account in hexadecimal, "_", the end in Unix seconds, "_", a signature. Nothing is stored.
std::string TokenFor(const std::string& account, const std::string& secret, std::string_view until) {
  const std::string claim = fmt::format("{}{}_{}", kTokenPrefix, Hex(account), until);
  return claim + "_" + Hex(Hmac("sha256", "token " + secret, claim));
}

Outcome<std::string> AccountOfToken(const Config& config, std::string_view token) {
  std::string_view rest = token.substr(kTokenPrefix.size());
  const std::string_view hex = net::TakeUntil(rest, '_');
  const std::string_view until = net::TakeUntil(rest, '_');
  const auto account =
      hex.size() % 2 == 0 && IsHex(hex, hex.size()) ? config.accounts.find(FromHex(hex)) : config.accounts.end();
  if (account == config.accounts.end() || !SameSecret(token, TokenFor(account->first, account->second.secret, until))) {
    return Refuse(401, "BEARER_TOKEN_INVALID", "the token is not one of this server's");
  }
  if (NumberOf(until) < UnixSeconds(Clock::MachineTime()))
    return Refuse(401, "BEARER_TOKEN_EXPIRED", "the token has expired");
  return account->first;
}

Outcome<Caller::Proof> CheckSignature(const Account& account, const std::string& signature, const std::string& text,
                                      const Json& auth) {
  if (signature.empty() && account.allow_unsigned) return Caller::Proof::kNone;
  if (signature.empty()) return Refuse(401, "NO_SIGNATURE_FIELD", "this account needs a `signature` of the params");
  if (!IsValidSignature(signature, account.secret, text)) {
    return Refuse(401, "INVALID_SIGNATURE", "the signature is not the HMAC of these params under the account's secret");
  }
  if (TextOf(auth, "expires").empty())
    return Refuse(401, "NO_AUTH_EXPIRES_PARAMETER", "signed params need auth.expires");
  const auto expires = ParseApiTime(TextOf(auth, "expires"));
  if (!expires) return Refuse("INVALID_AUTH_EXPIRES_PARAMETER", "auth.expires: {}", expires.error().message);
  if (*expires < Clock::MachineTime())
    return Refuse(401, "AUTH_EXPIRED", "the signature expired at {}", FormatTime(*expires));
  return Caller::Proof::kSignature;
}

Outcome<net::Response> IssueToken(const Config& config, const net::Request& request) {
  std::string_view header = request.Header("Authorization");
  const bool basic = EqualsIgnoringCase(net::TakeUntil(header, ' '), "Basic");
  const std::string decoded = basic ? net::DecodeBase64(Trim(header)).value_or("") : "";
  std::string_view secret = decoded;
  const std::string key(net::TakeUntil(secret, ':'));
  const auto account = config.accounts.find(key);
  if (!config.accounts.empty() &&
      (account == config.accounts.end() || !SameSecret(DeriveToken(secret), DeriveToken(account->second.secret)))) {
    return Refuse(401, "GET_ACCOUNT_UNKNOWN_AUTH_KEY", "send an account's key and secret as Basic credentials");
  }
  MANX_ASSIGN(Form form, Form::Of(request, request.body.view()));
  if (form.Take("grant_type") != "client_credentials")
    return Refuse("INVALID_FORM_DATA", "grant_type must be client_credentials");
  if (!form.Take("scope").empty())
    return Refuse("INVALID_FORM_DATA", "a token has all of its account's rights, so `scope` cannot narrow it");
  const std::string until = std::to_string(UnixSeconds(Clock::MachineTime() + kTokenLife));
  // Without accounts nothing reads the token, and a client that wants one still works.
  return JsonResponse({{"access_token", TokenFor(key, std::string(secret), until)},
                       {"token_type", "Bearer"},
                       {"expires_in", kTokenLife.count()}});
}

}  // namespace

std::string_view BearerToken(const net::Request& request) {
  std::string_view header = request.Header("Authorization");
  const bool bearer = EqualsIgnoringCase(net::TakeUntil(header, ' '), "Bearer");
  return bearer && Trim(header).starts_with(kTokenPrefix) ? Trim(header) : "";
}

Result<Time> ParseApiTime(std::string text) {
  if (text.size() >= 10 && text[4] == '/' && text[7] == '/') text[4] = text[7] = '-';
  return ParseTime(text);
}

Outcome<Call> Authenticate(const Desk& desk, const net::Request& request, Form& form) {
  const Config& config = desk.config();
  const std::string text = form.Take("params");
  const std::string signature = form.Take("signature");
  auto params = ReadJson(text.empty() ? "{}" : text, config.limits.nesting_max);
  if (!params) return Refuse("INVALID_PARAMS_FIELD", "`params`: {}", params.error().message);
  if (!params->is_object()) return Refuse("INVALID_PARAMS_FIELD", "`params` must be a JSON object");
  Call call{request,
            {.viewer = desk.ViewerOf(request), .referer = std::string(request.Header("Referer"))},
            std::move(*params)};
  if (config.accounts.empty()) return call;

  const Json& auth = Member(call.params, "auth");
  const std::string key = TextOf(auth, "key");
  if (const std::string_view token = BearerToken(request); !token.empty()) {
    MANX_ASSIGN(call.caller.account, AccountOfToken(config, token));
    if (key.empty() || key == call.caller.account) return call;
    return Refuse(403, "BEARER_TOKEN_AUTH_KEY_MISMATCH", "auth.key names another account than the token's");
  }
  const bool has_server_key = !request.caller.empty();
  if (key.empty() && has_server_key) return call;
  if (text.empty()) return Refuse("NO_PARAMS_FIELD", "the request has no `params` field");
  if (auth.is_null()) return Refuse(401, "NO_AUTH_PARAMETER", "the params have no `auth`");
  if (key.empty()) return Refuse(401, "NO_AUTH_KEY_PARAMETER", "the params have no auth.key");
  const auto account = config.accounts.find(key);
  if (account == config.accounts.end())
    return Refuse(401, "GET_ACCOUNT_UNKNOWN_AUTH_KEY", "no account has the key {}", Quote(key));
  call.caller.account = key;
  if (has_server_key && signature.empty()) return call;
  MANX_ASSIGN(call.caller.proof, CheckSignature(account->second, signature, text, auth));
  return call;
}

void AddTokenRoute(const Desk& desk) {
  desk.AddOpen("POST", "/media/token",
               [&desk](const net::Request& request) { return IssueToken(desk.config(), request); });
}

}  // namespace manx::media
