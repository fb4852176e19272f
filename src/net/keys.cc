#include "net/keys.h"

#include <openssl/crypto.h>

#include <array>
#include <cerrno>
#include <cmath>
#include <fstream>
#include <system_error>

#include "base/text.h"

namespace manx::net {
namespace {

constexpr std::array<std::string_view, 4> kScopeNames{"open", "read", "write", "admin"};
constexpr std::size_t kSecretFileBytesMax = 4096;
constexpr double kRateMin = 0.001;
constexpr std::int64_t kRateMax = 1'000'000;

Result<Scope> ParseScope(const ConfigNode& node) {
  MANX_ASSIGN(const std::string name, node.Text());
  const auto* found = std::find(kScopeNames.begin() + 1, kScopeNames.end(), name);
  if (found != kScopeNames.end()) return static_cast<Scope>(found - kScopeNames.begin());
  const std::vector<std::string> known(kScopeNames.begin() + 1, kScopeNames.end());
  return node.Invalid("unknown scope {}{}", Quote(name), Suggest(name, known));
}

// The errors leave out the file's name, which may be a secret in the wrong place.
Result<std::string> ReadSecret(const ConfigNode& node) {
  MANX_ASSIGN(const auto path, node.Path());
  std::string text(kSecretFileBytesMax + 1, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file || file.read(text.data(), std::ssize(text)).bad())
    return node.Invalid("cannot read the file: {}", std::generic_category().message(errno));
  text.resize(static_cast<std::size_t>(file.gcount()));
  if (text.size() > kSecretFileBytesMax) return node.Invalid("the file has over {} bytes", kSecretFileBytesMax);
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  return text.starts_with(kByteOrderMark) ? text.substr(kByteOrderMark.size()) : text;
}

ConfigNode SourceOfSecret(const ConfigNode& key) {
  return key[key["secret_file"].present() ? "secret_file" : "secret"];
}

Result<std::string> ParseSecret(const ConfigNode& key) {
  const bool has_file = key["secret_file"].present();
  const ConfigNode node = SourceOfSecret(key);
  if (has_file && key["secret"].present()) return node.Invalid("give this or `secret`, not both");
  MANX_ASSIGN(const std::string text, has_file ? ReadSecret(node) : node.Text());
  // A secret read from a file tends to bring a final line feed, which no header can carry.
  const std::string_view secret = Trim(text);
  if (secret.empty()) return node.Invalid("the secret is empty");
  if (std::ranges::any_of(secret, [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }))
    return node.Invalid("the secret holds a line break or control character, which a header cannot carry");
  return std::string(secret);
}

Result<std::shared_ptr<RateLimit>> ParseRate(const ConfigNode& key) {
  if (!key["rate"].present()) {
    if (key["burst"].present()) return key["burst"].Invalid("this needs a `rate`");
    return nullptr;
  }
  MANX_ASSIGN(const double rate, key["rate"].Number());
  if (std::isnan(rate) || rate < kRateMin || rate > kRateMax)
    return key["rate"].Invalid("give from {} to {} requests a second", kRateMin, kRateMax);
  auto burst = static_cast<std::int64_t>(std::ceil(rate));
  if (key["burst"].present()) {
    MANX_ASSIGN(burst, key["burst"].Int(1, kRateMax));
  }
  return std::make_shared<RateLimit>(rate, burst);
}

Result<Key> ParseKey(const ConfigNode& node) {
  MANX_TRY(node.AllowKeys({"secret", "secret_file", "scopes", "rate", "burst"}));
  Key key{node.key()};
  MANX_ASSIGN(key.secret, ParseSecret(node));
  MANX_ASSIGN(key.rate, ParseRate(node));
  MANX_ASSIGN(const auto scopes, node["scopes"].Items());
  if (scopes.empty()) return node["scopes"].Invalid("list at least one of read, write and admin");
  for (const ConfigNode& scope : scopes) {
    MANX_ASSIGN(const Scope parsed, ParseScope(scope));
    key.scopes |= BitOf(parsed);
  }
  return key;
}

}  // namespace

std::string_view NameOf(Scope scope) { return kScopeNames[static_cast<std::size_t>(scope)]; }

Result<std::vector<Key>> ParseKeys(const ConfigNode& section) {
  std::vector<Key> keys;
  MANX_ASSIGN(const auto nodes, section.Entries());
  for (const ConfigNode& node : nodes) {
    MANX_ASSIGN(Key key, ParseKey(node));
    if (const Key* twin = FindKey(keys, key.secret))
      return SourceOfSecret(node).Invalid("the key {} has the same secret; give each its own", Quote(twin->name));
    keys.push_back(std::move(key));
  }
  return keys;
}

const Key* FindKey(const std::vector<Key>& keys, std::string_view secret) {
  const Key* found = nullptr;
  for (const Key& key : keys) {
    const bool same_length = secret.size() == key.secret.size();
    const char* compared = same_length ? secret.data() : key.secret.data();
    if (CRYPTO_memcmp(compared, key.secret.data(), key.secret.size()) == 0 && same_length) found = &key;
  }
  return found;
}

}  // namespace manx::net
