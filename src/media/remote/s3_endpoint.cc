#include "media/remote/s3_endpoint.h"

#include "net/http_client.h"

namespace manx::media {
namespace {

constexpr std::string_view kLabelCharacters = "abcdefghijklmnopqrstuvwxyz0123456789-";

bool IsLabel(std::string_view text) {
  return !text.empty() && text.size() < 64 && text.find_first_not_of(kLabelCharacters) == std::string_view::npos;
}

}  // namespace

bool IsRegionName(std::string_view text) { return IsLabel(text); }

std::string EncodeKey(std::string_view key) {
  std::string encoded = net::PercentEncode(key);
  for (std::size_t at = 0; (at = encoded.find("%2F", at)) != std::string::npos;) encoded.replace(at, 3, "/");
  return encoded;
}

std::optional<S3Endpoint> S3Endpoint::Of(std::string host, const std::string& bucket, const std::string& region,
                                         bool path_style) {
  constexpr std::string_view kSlot = "{region}";
  if (const std::size_t slot = host.find(kSlot); slot != std::string::npos) host.replace(slot, kSlot.size(), region);
  const auto url = net::ParseUrl(host.find("://") == std::string::npos ? "http://" + host : host);
  if (!url || url->path != "/" || host.find_first_of("@?#") != std::string::npos) return std::nullopt;
  S3Endpoint endpoint{url->scheme, url->host.find(':') == std::string::npos ? url->host : "[" + url->host + "]"};
  if (url->port != (url->scheme == "https" ? "443" : "80")) endpoint.authority += ":" + url->port;
  if (url->host.starts_with("s3") && url->host.ends_with(".amazonaws.com"))
    endpoint = {"https", "s3." + region + ".amazonaws.com"};
  // A bucket cannot stand before an address or a bare name, and one with dots would not match the certificate.
  const bool is_domain =
      url->host.find('.') != std::string::npos && url->host.find_first_not_of("0123456789.") != std::string::npos;
  if (path_style || !is_domain || !IsLabel(bucket)) {
    endpoint.root = "/" + net::PercentEncode(bucket);
  } else {
    endpoint.authority.insert(0, bucket + ".");
  }
  return endpoint;
}

std::string S3Endpoint::PathOf(std::string_view key) const {
  return key.empty() && !root.empty() ? root : root + "/" + EncodeKey(key);
}

}  // namespace manx::media
