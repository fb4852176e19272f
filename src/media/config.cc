#include "media/config.h"

#include "base/text.h"
#include "media/remote/s3_endpoint.h"
#include "net/http_client.h"

namespace manx::media {
namespace {

Status ReadCount(const ConfigNode& node, std::int64_t max, std::size_t& count) {
  if (!node.present()) return {};
  return node.Int(1, max).map([&](std::int64_t value) { count = static_cast<std::size_t>(value); });
}

Status ReadBytes(const ConfigNode& node, std::uint64_t min, std::uint64_t& bytes) {
  if (!node.present()) return {};
  MANX_ASSIGN(bytes, node.Bytes());
  if (bytes < min) return node.Invalid("expected at least {} bytes", min);
  return {};
}

Status ReadSpan(const ConfigNode& node, Duration& span) {
  if (!node.present()) return {};
  MANX_ASSIGN(span, node.Span());
  if (span <= Duration::zero() || span > std::chrono::years(10))
    return node.Invalid("expected a time above zero, and of at most ten years");
  return {};
}

Status ReadText(const ConfigNode& node, std::string& text) {
  if (!node.present()) return {};
  MANX_ASSIGN(const std::string written, node.Text());
  text = Trim(written);
  if (text.empty()) return node.Invalid("this is empty");
  return {};
}

Result<Account> ParseAccount(const ConfigNode& node) {
  MANX_TRY(node.AllowKeys({"secret", "allow_unsigned", "indexes"}));
  if (node.key().empty()) return node.Invalid("an account needs a key");
  Account account;
  MANX_TRY(node["secret"].Text());
  MANX_TRY(ReadText(node["secret"], account.secret));
  if (node["allow_unsigned"].present()) {
    MANX_ASSIGN(account.allow_unsigned, node["allow_unsigned"].Bool());
  }
  MANX_ASSIGN(const auto indexes, node["indexes"].Items());
  if (node["indexes"].present()) account.indexes.emplace();
  for (const ConfigNode& index : indexes) {
    MANX_ASSIGN(account.indexes->emplace_back(), index.Text());
  }
  return account;
}

Status ReadAddresses(const ConfigNode& section, Config& config) {
  MANX_ASSIGN(const auto hosts, section["allow_hosts"].Items());
  for (const ConfigNode& node : hosts) {
    MANX_ASSIGN(const std::string host, node.Text());
    if (const Status allowed = config.addresses.Allow(host); !allowed)
      return node.Invalid("{}", allowed.error().message);
  }
  MANX_TRY(ReadText(section["public_url"], config.public_url));
  while (config.public_url.ends_with('/')) config.public_url.pop_back();
  if (section["public_url"].present() &&
      (!net::ParseUrl(config.public_url) || config.public_url.find_first_of("?# ") != std::string::npos)) {
    return section["public_url"].Invalid(
        "expected the server's address as clients see it, such as https://manx.example");
  }
  MANX_TRY(ReadText(section["s3_region"], config.s3_region));
  if (!IsRegionName(config.s3_region)) return section["s3_region"].Invalid("expected a region such as eu-west-1");
  MANX_TRY(ReadText(section["s3_host"], config.s3_host));
  if (!S3Endpoint::Of(config.s3_host, "bucket", config.s3_region, false)) {
    return section["s3_host"].Invalid("expected an address such as https://s3.example");
  }
  return {};
}

}  // namespace

Result<Config> Config::Parse(const ConfigNode& root) {
  const ConfigNode section = root["media"];
  MANX_TRY(
      section.AllowKeys({"accounts",    "allow_hosts",        "public_url",     "encryption_key",   "s3_host",
                         "s3_region",   "encoders",           "transcoders",    "transfers",        "assemblies_max",
                         "steps_max",   "files_max",          "results_max",    "pixels_max",       "frames_max",
                         "bytes_max",   "encoder_memory_max", "job_timeout",    "assembly_timeout", "keep_files",
                         "keep_status", "notify_attempts",    "notify_backoff", "low_priority",     "lease",
                         "scratch_max"}));
  Config config;
  MANX_ASSIGN(const auto accounts, section["accounts"].Entries());
  for (const ConfigNode& node : accounts) {
    MANX_ASSIGN(config.accounts[node.key()], ParseAccount(node));
  }
  MANX_TRY(ReadAddresses(section, config));
  MANX_TRY(ReadText(section["encryption_key"], config.encryption_key));
  if (!config.encryption_key.empty() && config.encryption_key.size() < 16) {
    return section["encryption_key"].Invalid("expected at least 16 random characters");
  }
  if (section["low_priority"].present()) {
    MANX_ASSIGN(config.low_priority, section["low_priority"].Bool());
  }
  MANX_TRY(ReadCount(section["encoders"], 1024, config.encoders));
  MANX_TRY(ReadCount(section["transcoders"], 1024, config.transcoders));
  MANX_TRY(ReadCount(section["transfers"], 1024, config.transfers));
  MANX_TRY(ReadCount(section["assemblies_max"], 100'000, config.assemblies_max));
  MANX_TRY(ReadCount(section["steps_max"], 1000, config.steps_max));
  MANX_TRY(ReadCount(section["files_max"], 100'000, config.files_max));
  MANX_TRY(ReadCount(section["results_max"], 1'000'000, config.results_max));
  MANX_TRY(ReadCount(section["pixels_max"], 2'000'000'000, config.pixels_max));
  MANX_TRY(ReadCount(section["frames_max"], 100'000, config.frames_max));
  MANX_TRY(ReadCount(section["notify_attempts"], 1000, config.notify_attempts));
  MANX_TRY(ReadBytes(section["bytes_max"], 1, config.bytes_max));
  MANX_TRY(ReadBytes(section["encoder_memory_max"], 128 << 20, config.encoder_memory_max));
  MANX_TRY(ReadSpan(section["job_timeout"], config.job_timeout));
  MANX_TRY(ReadSpan(section["assembly_timeout"], config.assembly_timeout));
  MANX_TRY(ReadSpan(section["keep_files"], config.keep_files));
  MANX_TRY(ReadSpan(section["keep_status"], config.keep_status));
  MANX_TRY(ReadSpan(section["notify_backoff"], config.notify_backoff));
  MANX_TRY(ReadSpan(section["lease"], config.lease));
  if (config.lease < std::chrono::seconds(1)) return section["lease"].Invalid("expected at least 1s");
  MANX_TRY(ReadBytes(section["scratch_max"], 4 << 20, config.scratch_max));
  if (root["cluster"]["s3"].present()) {
    MANX_ASSIGN(config.bucket, BucketConfig::Parse(root["cluster"]));
  }
  MANX_ASSIGN(config.disk_free_bytes_min, ParseDiskReserve(root));
  MANX_ASSIGN(config.limits, ParseLimits(root["limits"]));
  return config;
}

}  // namespace manx::media
