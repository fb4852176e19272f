#include "media/common/crypto.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include <boost/algorithm/hex.hpp>

#include "base/check.h"
#include "base/text.h"

namespace manx::media {
namespace {

unsigned char* Room(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

const EVP_MD* Algorithm(const std::string& name) {
  const EVP_MD* algorithm = EVP_get_digestbyname(name.c_str());
  MANX_CHECK(algorithm != nullptr);
  return algorithm;
}

}  // namespace

std::string Hex(std::string_view bytes) { return boost::algorithm::hex_lower(std::string(bytes)); }
std::string FromHex(std::string_view hex) { return boost::algorithm::unhex(std::string(hex)); }

std::string RandomBytes(std::size_t count) {
  std::string bytes(count, '\0');
  MANX_CHECK(RAND_bytes(Room(bytes), static_cast<int>(count)) == 1);
  return bytes;
}

std::string RandomToken() { return Hex(RandomBytes(kTokenBytes / 2)); }

std::string DeriveToken(std::string_view text) { return Digest("sha256").Add(text).Hex().substr(0, kTokenBytes); }

bool IsHex(std::string_view text, std::size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string Hmac(const std::string& algorithm, std::string_view secret, std::string_view text) {
  std::string bytes(EVP_MAX_MD_SIZE, '\0');
  unsigned size = 0;
  MANX_CHECK(HMAC(Algorithm(algorithm), secret.data(), static_cast<int>(secret.size()),
                  reinterpret_cast<const unsigned char*>(text.data()), text.size(), Room(bytes), &size) != nullptr);
  bytes.resize(size);
  return bytes;
}

bool SameSecret(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

std::string Signature(std::string_view secret, std::string_view text) {
  return "sha384:" + Hex(Hmac("sha384", secret, text));
}

bool IsValidSignature(std::string_view signature, std::string_view secret, std::string_view text) {
  const std::string lowered = Lowered(Trim(signature));
  const std::size_t colon = lowered.find(':');
  const std::string algorithm = colon == std::string::npos ? "sha1" : lowered.substr(0, colon);
  if (algorithm != "sha1" && algorithm != "sha256" && algorithm != "sha384" && algorithm != "sha512") return false;
  return SameSecret(lowered.substr(colon + 1), Hex(Hmac(algorithm, secret, text)));
}

}  // namespace manx::media
