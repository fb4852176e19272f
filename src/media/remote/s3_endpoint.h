#pragma once

#include <optional>
#include <string>

namespace manx::media {

bool IsRegionName(std::string_view text);
// Percent-encodes all but the slashes.
std::string EncodeKey(std::string_view key);

// Where a bucket is reached.
struct S3Endpoint {
  // `host` may hold "{region}", and without a scheme it is plain HTTP, except for Amazon's.
  static std::optional<S3Endpoint> Of(std::string host, const std::string& bucket, const std::string& region,
                                      bool path_style);

  [[nodiscard]] std::string PathOf(std::string_view key) const;
  [[nodiscard]] std::string UrlOf(std::string_view key) const { return scheme + "://" + authority + PathOf(key); }

  std::string scheme;
  std::string authority;
  std::string root;  // Empty, or "/BUCKET".
};

}  // namespace manx::media
