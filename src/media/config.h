#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/config_node.h"
#include "base/disk_reserve.h"
#include "base/limits.h"
#include "media/cluster/bucket_config.h"
#include "media/remote/address_policy.h"

namespace manx::media {

struct Account {
  std::string secret;
  bool allow_unsigned = false;                      // For templates that do not ask for a signature.
  std::optional<std::vector<std::string>> indexes;  // That /search/index may write to; by default all.
};

// The `media` section; docs/media.md explains each key.
struct Config {
  static Result<Config> Parse(const ConfigNode& root);

  std::map<std::string, Account> accounts;
  AddressPolicy addresses;
  std::string public_url;  // Without a final slash.
  std::string encryption_key;
  std::string s3_host = "https://s3.{region}.amazonaws.com";
  std::string s3_region = "us-east-1";

  std::size_t encoders = 0;  // This and the next follow the cores while they are 0.
  std::size_t transcoders = 0;
  std::size_t transfers = 8;
  bool low_priority = true;

  std::size_t assemblies_max = 1000;
  std::size_t steps_max = 100;
  std::size_t files_max = 1000;
  std::size_t results_max = 20'000;
  std::size_t pixels_max = 200'000'000;
  std::size_t frames_max = 1000;
  std::uint64_t bytes_max = std::uint64_t{20} << 30;
  std::uint64_t encoder_memory_max = std::uint64_t{4} << 30;
  Duration job_timeout = std::chrono::hours(1);
  Duration assembly_timeout = std::chrono::hours(12);
  Duration keep_files = std::chrono::hours(24);
  Duration keep_status = std::chrono::days(7);
  std::size_t notify_attempts = 20;
  Duration notify_backoff = std::chrono::seconds(1);
  Duration lease = std::chrono::seconds(15);  // This and the next matter only in a cluster.
  std::uint64_t scratch_max = std::uint64_t{64} << 30;

  // From outside the section.
  std::optional<BucketConfig> bucket;  // With it, the nodes share media.
  Limits limits;
  std::uint64_t disk_free_bytes_min = kUsualDiskReserveBytes;
};

}  // namespace manx::media
