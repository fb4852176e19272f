#include "media/cluster/bucket_config.h"

#include <cstdlib>

#include "base/logging.h"
#include "media/remote/s3_endpoint.h"

namespace manx::media {
namespace {

constexpr std::size_t kPrefixBytesMax = 512;

Result<std::string> TextOr(const ConfigNode& node, std::initializer_list<const char*> variables) {
  if (node.present()) return node.Text();
  for (const char* name : variables) {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets the environment.
    if (value != nullptr && *value != '\0') return value;
  }
  return "";
}

Result<Signer> ReadSigner(const ConfigNode& node) {
  if (node["key"].present() != node["secret"].present())
    return node.Invalid("give both `key` and `secret`, or neither to use AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  Signer signer;
  MANX_ASSIGN(signer.key, TextOr(node["key"], {"AWS_ACCESS_KEY_ID"}));
  MANX_ASSIGN(signer.secret, TextOr(node["secret"], {"AWS_SECRET_ACCESS_KEY"}));
  if (!node["key"].present()) {
    MANX_ASSIGN(signer.session_token, TextOr(node["key"], {"AWS_SESSION_TOKEN"}));
  }
  return signer;
}

Result<std::string> ReadPrefix(const ConfigNode& node) {
  MANX_ASSIGN(std::string prefix, TextOr(node, {}));
  if (!prefix.empty() && !prefix.ends_with('/')) prefix += '/';
  // HTTP clients and proxies fold such segments away.
  for (const char* folded : {"//", "/./", "/../"}) {
    if (prefix.size() > kPrefixBytesMax || ("/" + prefix).find(folded) != std::string::npos)
      return node.Invalid("expected a path such as manx/eu, of at most {} bytes, with no empty, '.' or '..' segment",
                          kPrefixBytesMax);
  }
  return prefix;
}

}  // namespace

Result<BucketConfig> BucketConfig::Parse(const ConfigNode& cluster) {
  const ConfigNode node = cluster["s3"];
  MANX_TRY(node.AllowKeys({"bucket", "endpoint", "region", "key", "secret", "prefix", "timeout"}));
  BucketConfig config;
  MANX_ASSIGN(config.name, node["bucket"].Text());
  if (config.name.empty() || config.name.starts_with('.') || config.name.find('/') != std::string::npos)
    return node["bucket"].Invalid("expected a bucket's name alone");
  MANX_ASSIGN(config.region, TextOr(node["region"], {"AWS_REGION", "AWS_DEFAULT_REGION"}));
  if (!config.region.empty() && !IsRegionName(config.region))
    return node["region"].Invalid("expected a region such as eu-west-1, here or in AWS_REGION");
  MANX_ASSIGN(config.endpoint, TextOr(node["endpoint"], {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}));
  if (!config.endpoint.empty() && !S3Endpoint::Of(config.endpoint, config.name, "region", true))
    return node["endpoint"].Invalid("expected an address such as https://s3.example, here or in AWS_ENDPOINT_URL");
  MANX_ASSIGN(config.prefix, ReadPrefix(node["prefix"]));
  MANX_ASSIGN(config.signer, ReadSigner(node));
  if (node["timeout"].present()) {
    MANX_ASSIGN(config.timeout, node["timeout"].Span());
    if (config.timeout < std::chrono::seconds(1) || config.timeout > std::chrono::hours(1))
      return node["timeout"].Invalid("expected a time from 1s to 1h");
  }
  if (!cluster["postgres"].present()) LogWarning("manx serve will refuse cluster.s3 until cluster.postgres is set too");
  return config;
}

}  // namespace manx::media
