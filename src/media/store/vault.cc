#include "media/store/vault.h"

#include <openssl/evp.h>

#include "base/check.h"
#include "media/common/crypto.h"
#include "net/base64.h"
#include "storage/checked_file.h"

namespace manx::media {
namespace {

constexpr int kNonceBytes = 12;
constexpr int kTagBytes = 16;

// `box` is a nonce, a text and a tag. The text is changed in place.
bool Transform(std::string& box, const std::string& key, bool seal) {
  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> cipher(EVP_CIPHER_CTX_new(),
                                                                               EVP_CIPHER_CTX_free);
  auto* nonce = reinterpret_cast<unsigned char*>(box.data());
  unsigned char* text = nonce + kNonceBytes;
  const int size = static_cast<int>(box.size()) - kNonceBytes - kTagBytes;
  int written = 0;
  return size >= 0 &&
         EVP_CipherInit_ex(cipher.get(), EVP_aes_256_gcm(), nullptr, reinterpret_cast<const unsigned char*>(key.data()),
                           nonce, seal ? 1 : 0) == 1 &&
         EVP_CipherUpdate(cipher.get(), text, &written, text, size) == 1 &&
         (seal || EVP_CIPHER_CTX_ctrl(cipher.get(), EVP_CTRL_GCM_SET_TAG, kTagBytes, text + size) == 1) &&
         EVP_CipherFinal_ex(cipher.get(), text + size, &written) == 1 &&
         (!seal || EVP_CIPHER_CTX_ctrl(cipher.get(), EVP_CTRL_GCM_GET_TAG, kTagBytes, text + size) == 1);
}

}  // namespace

std::string Vault::KeyOf(const std::string& configured_key) { return Digest("sha256").Add(configured_key).Bytes(); }

Status Vault::Open(storage::FileSystem& files, const storage::Path& key_file, const std::string& configured_key) {
  if (!configured_key.empty()) keys_.push_back(KeyOf(configured_key));
  auto kept = storage::ReadChecked(files, key_file);
  if (!kept && kept.error().code != ErrorCode::kNotFound) return Failure(kept.error());
  if (!kept && keys_.empty()) {
    kept = RandomBytes(kKeyBytes);
    MANX_TRY(storage::WriteChecked(files, key_file, *kept));
    std::error_code unsupported;
    std::filesystem::permissions(key_file, std::filesystem::perms::owner_read | std::filesystem::perms::owner_write,
                                 unsupported);
  }
  if (kept && kept->size() == kKeyBytes) keys_.push_back(*kept);
  if (keys_.empty()) return Fail(ErrorCode::kCorrupt, "{} holds no key", key_file.string());
  return {};
}

Result<Vault::Keys> Vault::keys() const {
  if (const std::lock_guard lock(mutex_); !keys_.empty()) return keys_;
  MANX_ASSIGN(Keys fetched, fetch_());
  const std::lock_guard lock(mutex_);
  return keys_ = std::move(fetched);
}

Result<std::string> Vault::Seal(const Json& value) const {
  MANX_ASSIGN(const Keys all, keys());
  std::string box = RandomBytes(kNonceBytes) + JsonText(value) + std::string(kTagBytes, '\0');
  MANX_CHECK(Transform(box, all.front(), true));
  return net::EncodeBase64(box);
}

Result<Json> Vault::Unseal(std::string_view sealed) const {
  MANX_ASSIGN(const Keys all, keys());
  for (const std::string& key : all) {
    std::string box = net::DecodeBase64(sealed).value_or("");
    if (Transform(box, key, false))
      return ReadJson(box.substr(kNonceBytes, box.size() - kNonceBytes - kTagBytes), 4096);
  }
  return Fail(ErrorCode::kCorrupt,
              "it was encrypted with another key; put back the media.encryption_key that was in use");
}

}  // namespace manx::media
