#include "cql/config.h"

#include "base/text.h"
#include "net/resolve.h"

namespace manx::cql {
namespace {

constexpr std::size_t kKeyspaceBytesMax = 48;
constexpr std::uint16_t kUsualPort = 9042;

Result<std::optional<Tls>> ParseTls(const ConfigNode& node) {
  if (!node.present()) return std::nullopt;
  if (!node.is_map()) return node.Bool().map([](bool is_on) { return is_on ? std::optional(Tls()) : std::nullopt; });
  MANX_TRY(node.AllowKeys({"ca", "certificate", "key", "server_name"}));
  Tls tls;
  if (node["ca"].present()) {
    MANX_ASSIGN(tls.authorities, node["ca"].Path());
  }
  if (node["certificate"].present() || node["key"].present()) {
    MANX_ASSIGN(tls.certificate, node["certificate"].Path());
    MANX_ASSIGN(tls.key, node["key"].Path());
  }
  if (node["server_name"].present()) {
    MANX_ASSIGN(tls.server_name, node["server_name"].Text());
  }
  return tls;
}

}  // namespace

Result<Config> Config::Parse(const ConfigNode& node) {
  MANX_TRY(node.AllowKeys({"hosts", "keyspace", "replication", "username", "password", "tls", "timeout"}));
  Config config;
  MANX_ASSIGN(config.hosts, net::ParseHosts(node["hosts"], kUsualPort));
  if (const ConfigNode keyspace = node["keyspace"]; keyspace.present()) {
    MANX_ASSIGN(config.keyspace, keyspace.Text());
    if (!IsIdentifier(config.keyspace) || config.keyspace.size() > kKeyspaceBytesMax)
      return keyspace.Invalid("a keyspace's name is up to {} letters, digits and underscores", kKeyspaceBytesMax);
  }
  if (node["replication"].present()) {
    MANX_ASSIGN(config.replication, node["replication"].Int(1, 15));
  }
  if (node["username"].present() || node["password"].present()) {
    MANX_ASSIGN(config.user, node["username"].Text());
    MANX_ASSIGN(config.password, node["password"].Text());
  }
  MANX_ASSIGN(config.tls, ParseTls(node["tls"]));
  if (const ConfigNode timeout = node["timeout"]; timeout.present()) {
    MANX_ASSIGN(config.timeout, timeout.Span());
    if (config.timeout < std::chrono::milliseconds(100) || config.timeout > std::chrono::minutes(1))
      return timeout.Invalid("give from 100ms to 1m");
  }
  return config;
}

}  // namespace manx::cql
