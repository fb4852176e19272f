#include "experiments/api/client_keys.h"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

#include "base/text.h"
#include "experiments/api/payload_cipher.h"
#include "net/keys.h"

namespace manx::experiments {
namespace {

constexpr std::size_t kKeyBytesMax = 256;

// SDKs put the key into URLs unescaped.
bool FitsInUrl(std::string_view key) {
  return key.size() <= kKeyBytesMax && key.find_first_not_of('.') != std::string_view::npos &&
         std::ranges::all_of(key, [](unsigned char byte) {
           return std::isalnum(byte) != 0 || byte == '-' || byte == '_' || byte == '.' || byte == '~';
         });
}

Result<ClientKey> ParseClientKey(const ConfigNode& node) {
  if (!FitsInUrl(node.key())) {
    return node.Invalid("a client key has up to {} letters, digits, '-', '_', '.' and '~'", kKeyBytesMax);
  }
  MANX_TRY(node.AllowKeys({"remote_eval", "encryption_key"}));
  ClientKey key;
  if (node["remote_eval"].present()) {
    MANX_ASSIGN(key.remote_eval, node["remote_eval"].Bool());
  }
  const ConfigNode cipher = node["encryption_key"];
  if (!cipher.present()) return key;
  if (key.remote_eval) return cipher.Invalid("SDKs cannot decrypt remote evaluations; leave out one of the two");
  MANX_ASSIGN(const std::string text, cipher.Text());
  auto bytes = DecodeCipherKey(Trim(text));
  if (!bytes) return cipher.Invalid("must be 16 bytes in base64; make one with `openssl rand -base64 16`");
  key.encryption_key = std::move(*bytes);
  return key;
}

std::string StreamToken(std::string_view secret) {
  const std::string labelled = fmt::format("manx ofrep stream\n{}", secret);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(labelled.data()), labelled.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(std::span(digest).first(16), ""));
}

}  // namespace

Result<ClientKeys> ParseClientKeys(const ConfigNode& section) {
  ClientKeys keys;
  MANX_ASSIGN(const auto entries, section.Entries());
  for (const ConfigNode& node : entries) {
    MANX_ASSIGN(keys[node.key()], ParseClientKey(node));
  }
  return keys;
}

Result<StreamTokens> ParseStreamTokens(const ConfigNode& keys) {
  StreamTokens tokens;
  MANX_ASSIGN(const auto parsed, net::ParseKeys(keys));
  for (const net::Key& key : parsed) {
    if ((key.scopes & net::BitOf(net::Scope::kRead)) != 0) tokens[key.name] = StreamToken(key.secret);
  }
  return tokens;
}

}  // namespace manx::experiments
