#include "media/remote/sigv4.h"

#include <fmt/chrono.h>

#include "base/text.h"
#include "media/common/crypto.h"
#include "net/http_client.h"

namespace manx::media {
namespace {

constexpr std::string_view kAlgorithm = "AWS4-HMAC-SHA256";

std::string Stamp(Time now) { return fmt::format("{:%Y%m%dT%H%M%S}Z", fmt::gmtime(UnixSeconds(now))); }
std::string Scope(const std::string& region, Time now) {
  return fmt::format("{}/{}/s3/aws4_request", Stamp(now).substr(0, 8), region);
}

std::string HeaderNames(const S3Request& request) {
  std::string names;
  for (const auto& [name, value] : request.headers) names.append(names.empty() ? "" : ";").append(name);
  return names;
}

std::string Collapsed(std::string_view value) {
  std::string text;
  for (const char c : Trim(value)) {
    if (c != ' ' || text.back() != ' ') text += c;
  }
  return text;
}

std::string SignatureOf(const S3Request& request, const std::string& secret, const std::string& region, Time now) {
  std::string canonical = fmt::format("{}\n{}\n{}\n", request.method, request.path, request.QueryText());
  for (const auto& [name, value] : request.headers) canonical += fmt::format("{}:{}\n", name, Collapsed(value));
  canonical += fmt::format("\n{}\n{}", HeaderNames(request), request.payload_hash);
  std::string key = "AWS4" + secret;
  for (const std::string& part : {Stamp(now).substr(0, 8), region, std::string("s3"), std::string("aws4_request")})
    key = Hmac("sha256", key, part);
  return Hex(Hmac("sha256", key,
                  fmt::format("{}\n{}\n{}\n{}", kAlgorithm, Stamp(now), Scope(region, now),
                              Digest("sha256").Add(canonical).Hex())));
}

}  // namespace

std::string S3Request::QueryText() const {
  std::string text;
  for (const auto& [name, value] : query)
    text += fmt::format("{}{}={}", text.empty() ? "" : "&", net::PercentEncode(name), net::PercentEncode(value));
  return text;
}

void Signer::Sign(S3Request& request, const std::string& region, Time now) const {
  request.headers["x-amz-date"] = Stamp(now);
  request.headers["x-amz-content-sha256"] = request.payload_hash;
  if (!session_token.empty()) request.headers["x-amz-security-token"] = session_token;
  std::string authorization =
      fmt::format("{} Credential={}/{}, SignedHeaders={}, Signature={}", kAlgorithm, key, Scope(region, now),
                  HeaderNames(request), SignatureOf(request, secret, region, now));
  request.headers["authorization"] = std::move(authorization);
}

void Signer::Presign(S3Request& request, const std::string& region, Time now, int seconds) const {
  request.query.insert({{"X-Amz-Algorithm", std::string(kAlgorithm)},
                        {"X-Amz-Credential", key + "/" + Scope(region, now)},
                        {"X-Amz-Date", Stamp(now)},
                        {"X-Amz-Expires", std::to_string(seconds)},
                        {"X-Amz-SignedHeaders", HeaderNames(request)}});
  if (!session_token.empty()) request.query["X-Amz-Security-Token"] = session_token;
  std::string signature = SignatureOf(request, secret, region, now);
  request.query["X-Amz-Signature"] = std::move(signature);
}

}  // namespace manx::media
