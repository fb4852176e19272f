#include "cluster/config.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "net/keys.h"
#include "net/resolve.h"
#include "net/syntax.h"

namespace manx::cluster {
namespace {

constexpr std::int64_t kPartitionsMax = 512;
constexpr std::int64_t kReplicasMax = 16;
constexpr std::size_t kPrefixBytesMax = 64;

Status CheckStream(const ConfigNode& node, const std::string& name, const ConfigNode& root) {
  std::vector<std::string> names;
  MANX_ASSIGN(const auto streams, root["streams"].Entries());
  for (const ConfigNode& stream : streams) names.push_back(stream.key());
  if (std::ranges::count(names, name) > 0) return {};
  return node.Invalid("there is no stream {}{}", Quote(name), Suggest(name, names));
}

Result<Topics> ParseTopics(const ConfigNode& node, const Config& config, const ConfigNode& root) {
  MANX_TRY(node.AllowKeys({"brokers", "settings", "prefix", "partitions", "topics", "flink"}));
  Topics topics;
  MANX_ASSIGN(topics.settings, kafka::ParseSettings(node));
  if (config.cql) topics.prefix = config.cql->keyspace;
  if (node["prefix"].present()) {
    MANX_ASSIGN(topics.prefix, kafka::ParseTopic(node["prefix"]));
    if (topics.prefix.size() > kPrefixBytesMax)
      return node["prefix"].Invalid("give at most {} letters", kPrefixBytesMax);
  }
  if (node["partitions"].present()) {
    MANX_ASSIGN(const std::int64_t count, node["partitions"].Int(1, kPartitionsMax));
    topics.partitions = static_cast<std::int32_t>(count);
  }
  MANX_ASSIGN(const auto named, node["topics"].Entries());
  for (const ConfigNode& entry : named) {
    MANX_TRY(CheckStream(entry, entry.key(), root));
    MANX_ASSIGN(topics.by_stream[entry.key()], kafka::ParseTopic(entry));
  }
  MANX_ASSIGN(const auto flink, node["flink"].Items());
  for (const ConfigNode& item : flink) {
    if (!config.cql) return item.Invalid("Flink's tiles are merged by the writers of cluster.cql, which is not set");
    MANX_ASSIGN(const std::string stream, item.Text());
    MANX_TRY(CheckStream(item, stream, root));
    topics.through_flink.insert(stream);
  }
  return topics;
}

Result<std::string> ParseSecret(const ConfigNode& named, const ConfigNode& root) {
  MANX_ASSIGN(const std::string name, named.present() ? named.Text() : "");
  MANX_ASSIGN(const auto keys, net::ParseKeys(root["keys"]));
  for (const net::Key& key : keys) {
    if ((key.scopes & net::BitOf(net::Scope::kRead)) == 0 || (!name.empty() && key.name != name)) continue;
    if (!key.rate) return key.secret;
  }
  if (keys.empty() && name.empty()) return "";
  return named.Invalid(
      "peers call each other with one of `keys` that has the scope read and no rate, and there is no such key");
}

Status ParseSpan(const ConfigNode& node, Duration least, Duration& span) {
  if (!node.present()) return {};
  MANX_ASSIGN(span, node.Span());
  if (span < least || span > std::chrono::days(1)) return node.Invalid("give from {} to 1d", FormatDuration(least));
  return {};
}

}  // namespace

Result<Config> Config::Parse(const ConfigNode& root) {
  const ConfigNode node = root["cluster"];
  MANX_TRY(node.AllowKeys(
      {"peers", "replicas", "key", "staleness", "lag_max", "kafka", "cql", "postgres", "opensearch", "s3"}));
  Config config;
  if (node["cql"].present()) {
    MANX_ASSIGN(config.cql, cql::Config::Parse(node["cql"]));
    if (!node["kafka"].present())
      return node["cql"].Invalid("tiles derive from a log, so this needs cluster.kafka too");
  }
  if (node["kafka"].present()) {
    MANX_ASSIGN(config.kafka, ParseTopics(node["kafka"], config, root));
  }
  if (node["postgres"].present()) {
    MANX_ASSIGN(config.postgres, postgres::Config::Parse(node["postgres"]));
  }
  config.has_opensearch = node["opensearch"].present();
  config.has_s3 = node["s3"].present();
  if (node["peers"].present()) {
    MANX_ASSIGN(config.peers, net::ParseHosts(node["peers"], net::Address().port));
    if (!config.cql) return node["peers"].Invalid("peers share the tiles in a database, so this needs cluster.cql too");
    MANX_ASSIGN(config.secret, ParseSecret(node["key"], root));
  }
  if (node["replicas"].present()) {
    MANX_ASSIGN(config.replicas, node["replicas"].Int(1, kReplicasMax));
  }
  MANX_TRY(ParseSpan(node["staleness"], std::chrono::milliseconds(100), config.staleness));
  MANX_TRY(ParseSpan(node["lag_max"], std::chrono::seconds(2), config.lag_max));
  return config;
}

Result<Roles> Roles::Parse(const std::string& text) {
  static const std::array<std::string, 3> kNames{"serve", "writer", "encoder"};
  Roles roles{false, false, false};
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view name = Trim(net::TakeUntil(rest, ','));
    if (std::ranges::count(kNames, name) == 0)
      return InvalidArgument("there is no role {}{}", Quote(name), Suggest(name, kNames));
    roles.serve |= name == "serve";
    roles.writer |= name == "writer";
    roles.encoder |= name == "encoder";
  }
  if (!roles.serve && !roles.writer && !roles.encoder) return InvalidArgument("name serve, writer or encoder");
  return roles;
}

Status Roles::Check(const Config& config) const {
  if (config.has_s3 && !config.postgres)
    return InvalidArgument("cluster.s3 needs cluster.postgres too, which holds the Assemblies and the files' names");
  const bool shares_media = config.has_s3 && config.postgres;
  if (!config.cql && !shares_media && !(serve && writer)) {
    return InvalidArgument(
        "--roles divides the work of a cluster, and cluster.cql is not set, nor cluster.s3 with cluster.postgres; one "
        "machine has every role");
  }
  if (serve || (writer && config.cql) || (encoder && shares_media)) return {};
  return InvalidArgument("--roles leaves this node no work: {}",
                         writer ? "a writer needs cluster.cql" : "an encoder needs cluster.s3 and cluster.postgres");
}

}  // namespace manx::cluster
