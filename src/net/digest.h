#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace manx::net {

// A cryptographic hash of bytes that come in pieces.
class Digest {
 public:
  // By OpenSSL's name, such as "md5" or "sha256".
  explicit Digest(const std::string& algorithm);
  Digest(const Digest& other);
  Digest& operator=(const Digest& other);

  Digest& Add(std::string_view bytes);
  // Both are of the bytes so far. More may follow.
  [[nodiscard]] std::string Bytes() const;
  [[nodiscard]] std::string Hex() const;

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace manx::net
