#include "net/digest.h"

#include <openssl/evp.h>

#include <boost/algorithm/hex.hpp>

#include "base/check.h"

namespace manx::net {

Digest::Digest(const std::string& algorithm) : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  MANX_CHECK(EVP_DigestInit_ex(context_.get(), EVP_get_digestbyname(algorithm.c_str()), nullptr) == 1);
}

Digest::Digest(const Digest& other) : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) { *this = other; }

Digest& Digest::operator=(const Digest& other) {
  if (this != &other) MANX_CHECK(EVP_MD_CTX_copy_ex(context_.get(), other.context_.get()) == 1);
  return *this;
}

Digest& Digest::Add(std::string_view bytes) {
  MANX_CHECK(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
  return *this;
}

std::string Digest::Bytes() const {
  std::string bytes(EVP_MAX_MD_SIZE, '\0');
  unsigned size = 0;
  MANX_CHECK(EVP_DigestFinal_ex(Digest(*this).context_.get(), reinterpret_cast<unsigned char*>(bytes.data()), &size) ==
             1);
  bytes.resize(size);
  return bytes;
}

std::string Digest::Hex() const { return boost::algorithm::hex_lower(Bytes()); }

}  // namespace manx::net
