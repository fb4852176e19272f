// AWS Signature Version 4, as S3 uses it.
#pragma once

#include <map>
#include <string>

#include "base/time.h"

namespace manx::media {

using TextMap = std::map<std::string, std::string>;

inline constexpr std::string_view kUnsignedPayload = "UNSIGNED-PAYLOAD";

struct S3Request {
  [[nodiscard]] std::string QueryText() const;

  std::string method;
  std::string path;  // Encoded.
  TextMap query;     // Not encoded.
  TextMap headers;   // With lower-case names, and "host" among them. All are signed.
  std::string payload_hash{kUnsignedPayload};
};

struct Signer {
  // Adds the headers that carry the signature.
  void Sign(S3Request& request, const std::string& region, Time now) const;
  // Adds the signature to the query.
  void Presign(S3Request& request, const std::string& region, Time now, int seconds) const;

  std::string key;
  std::string secret;
  std::string session_token;
};

}  // namespace manx::media
