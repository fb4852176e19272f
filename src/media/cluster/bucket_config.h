#pragma once

#include <chrono>
#include <string>

#include "base/config_node.h"
#include "media/remote/sigv4.h"

namespace manx::media {

// The setting `cluster.s3`; docs/media-cluster.md explains each key.
struct BucketConfig {
  // `cluster` is the whole section. What it leaves out comes from the AWS_* variables.
  static Result<BucketConfig> Parse(const ConfigNode& cluster);

  std::string name;
  std::string endpoint;  // This and the next are empty when they are not known.
  std::string region;
  std::string prefix;  // Empty, or with a final slash.
  Signer signer;       // Without a key when there is none.
  Duration timeout = std::chrono::seconds(30);
};

}  // namespace manx::media
