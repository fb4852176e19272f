#include "media/cluster/fingerprint.h"

// Only the old interface lets a hash's state be saved.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/md5.h>

#include <bit>
#include <cstring>

#include "media/common/crypto.h"
#include "media/common/formats.h"

namespace manx::media {
namespace {

// The saved form is the structure's bytes: four words of state, the length, a block, and how much of that is filled.
static_assert(sizeof(MD5_CTX) == 92 && std::endian::native == std::endian::little);

MD5_CTX ContextOf(const std::string& state) {
  MD5_CTX context;
  std::memcpy(&context, state.data(), sizeof context);
  return context;
}

void Keep(const MD5_CTX& context, std::string& state) {
  state.assign(reinterpret_cast<const char*>(&context), sizeof context);
}

}  // namespace

Fingerprint::Fingerprint() {
  MD5_CTX context;
  MD5_Init(&context);
  Keep(context, state_);
}

Result<Fingerprint> Fingerprint::Load(std::string_view saved) {
  Fingerprint loaded;
  if (saved.empty()) return loaded;
  loaded.state_ = saved.substr(0, sizeof(MD5_CTX));
  if (saved.size() < sizeof(MD5_CTX) || ContextOf(loaded.state_).num >= MD5_CBLOCK)
    return Fail(ErrorCode::kCorrupt, "the saved state of an upload is damaged");
  loaded.head_ = saved.substr(sizeof(MD5_CTX));
  return loaded;
}

void Fingerprint::Add(std::string_view bytes) {
  if (head_.size() < kSniffedBytes) head_ += bytes.substr(0, kSniffedBytes - head_.size());
  MD5_CTX context = ContextOf(state_);
  MD5_Update(&context, bytes.data(), bytes.size());
  Keep(context, state_);
}

std::uint64_t Fingerprint::size() const {
  const MD5_CTX context = ContextOf(state_);
  return (std::uint64_t{context.Nh} << 32 | context.Nl) / 8;
}

std::string Fingerprint::Md5() const {
  MD5_CTX context = ContextOf(state_);
  std::string sum(MD5_DIGEST_LENGTH, '\0');
  MD5_Final(reinterpret_cast<unsigned char*>(sum.data()), &context);
  return Hex(sum);
}

std::string_view Fingerprint::Mime() const {
  const Format* format = Sniff(head_);
  return format == nullptr ? "" : format->mime;
}

}  // namespace manx::media
