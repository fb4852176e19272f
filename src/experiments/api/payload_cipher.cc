#include "experiments/api/payload_cipher.h"

#include <openssl/evp.h>
#include <openssl/rand.h>

#include <memory>

#include "base/check.h"
#include "base/json_writer.h"
#include "net/base64.h"

namespace manx::experiments {
namespace {

constexpr std::size_t kBlockBytes = 16;  // Also the size of the key and of the iv.

const unsigned char* Bytes(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }
unsigned char* Room(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

std::string Encrypt(std::string_view plain, std::string_view key) {
  std::string iv(kBlockBytes, '\0');
  std::string cipher(plain.size() + kBlockBytes, '\0');
  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> context(EVP_CIPHER_CTX_new(),
                                                                                EVP_CIPHER_CTX_free);
  int whole = 0;
  int last = 0;
  // With sizes that fit, these fail only when memory or the kernel's randomness has run out.
  const bool encrypted =
      context && RAND_bytes(Room(iv), kBlockBytes) == 1 &&
      EVP_EncryptInit_ex(context.get(), EVP_aes_128_cbc(), nullptr, Bytes(key), Bytes(iv)) == 1 &&
      EVP_EncryptUpdate(context.get(), Room(cipher), &whole, Bytes(plain), static_cast<int>(plain.size())) == 1 &&
      EVP_EncryptFinal_ex(context.get(), Room(cipher) + whole, &last) == 1;
  MANX_CHECK(encrypted);
  cipher.resize(static_cast<std::size_t>(whole) + static_cast<std::size_t>(last));
  return net::EncodeBase64(iv) + '.' + net::EncodeBase64(cipher);
}

}  // namespace

std::optional<std::string> DecodeCipherKey(std::string_view base64) {
  if (base64.size() != 24 || base64.find('=') != 22 || !base64.ends_with('=')) return std::nullopt;
  return net::DecodeBase64(base64);
}

std::string EncryptedPayload(const FlagState& state, std::string_view key) {
  MANX_CHECK(key.size() == kBlockBytes);
  Buffer payload;
  JsonWriter json(payload);
  json.BeginObject().Key("status").Int(200);
  const auto add = [&](std::string_view name, std::string_view plain) {
    if (!plain.empty()) json.Key(name).String(Encrypt(plain, key));
  };
  add("encryptedFeatures", state.features_json);
  add("encryptedSavedGroups", state.saved_groups_json);
  add("encryptedContextualBandits", state.contextual_bandits_json);
  add("encryptedExperiments", state.experiments_json);
  json.Key("dateUpdated").String(state.date_updated).EndObject();
  return std::string(payload.view());
}

}  // namespace manx::experiments
