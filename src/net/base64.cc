#include "net/base64.h"

#include <openssl/evp.h>

#include "base/text.h"

namespace manx::net {
namespace {

int Convert(decltype(EVP_EncodeBlock) convert, std::string_view from, std::string& to) {
  return convert(reinterpret_cast<unsigned char*>(to.data()), reinterpret_cast<const unsigned char*>(from.data()),
                 static_cast<int>(from.size()));
}

}  // namespace

std::string EncodeBase64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  Convert(EVP_EncodeBlock, bytes, text);
  return text;
}

std::optional<std::string> DecodeBase64(std::string_view text) {
  text = Trim(text);
  std::string bytes(text.size(), '\0');
  // OpenSSL decodes the padding as zero bytes.
  const int padding = text.ends_with("==") ? 2 : static_cast<int>(text.ends_with('='));
  const int length = Convert(EVP_DecodeBlock, text, bytes) - padding;
  if (length < 0) return std::nullopt;
  bytes.resize(static_cast<std::size_t>(length));
  return bytes;
}

}  // namespace manx::net
