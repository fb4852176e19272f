// A token's header on the first line, and then its claims. They are signed here, so that the claims are read.
#include "net/jwt.h"

#include <openssl/hmac.h>

#include <algorithm>

#include "fuzz/support.h"
#include "net/base64.h"

namespace manx::fuzz {
namespace {

std::string Base64Url(std::string_view bytes) {
  std::string text = net::EncodeBase64(bytes);
  std::erase(text, '=');
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

std::string Signed(const std::string& content, std::string_view secret) {
  std::string signature(32, '\0');
  HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()),
       reinterpret_cast<const unsigned char*>(content.data()), content.size(),
       reinterpret_cast<unsigned char*>(signature.data()), nullptr);
  return content + '.' + Base64Url(signature);
}

}  // namespace

bool FuzzJwt(std::string_view input) {
  static const auto verifier = Must(net::JwtVerifier::Parse(Yaml("{secret: right, issuer: app, audience: manx}")));
  MANX_CHECK(!verifier.UserOf(input, kNow));
  const std::string header = Base64Url(TakeLine(input));
  // The claims as they stand, for the decoder of base64.
  std::ignore = verifier.UserOf(Signed(fmt::format("{}.{}", header, input), "right"), kNow);

  const std::string content = header + '.' + Base64Url(input);
  MANX_CHECK(!verifier.UserOf(Signed(content, "wrong"), kNow) && !verifier.UserOf(content + '.', kNow));
  const auto user = verifier.UserOf(Signed(content, "right"), kNow);
  MANX_CHECK(user ? !user->empty() : user.error().code == ErrorCode::kUnauthenticated);
  return user.has_value();
}

}  // namespace manx::fuzz
