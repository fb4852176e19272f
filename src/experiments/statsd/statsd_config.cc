#include "experiments/statsd/statsd_config.h"

#include <algorithm>

#include "base/number.h"
#include "base/text.h"
#include "experiments/statsd/lines.h"
#include "experiments/statsd/socket_address.h"

namespace manx::experiments {
namespace {

constexpr std::size_t kHostBytesMax = 254;
constexpr std::uint16_t kDnsPort = 53;

struct HostAndPort {
  std::string host;
  std::uint16_t port = 0;
};

bool IsDottedName(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return IsNameByte(c) || c == '.'; }) && !text.starts_with('.') &&
         text.find("..") == std::string_view::npos;
}

Result<HostAndPort> ParseAddress(const ConfigNode& node, std::uint16_t port) {
  MANX_ASSIGN(const std::string written, node.Text());
  std::string_view host = written;
  if (host.starts_with("udp://")) host.remove_prefix(6);
  if (const auto colon = host.rfind(':');
      colon != std::string_view::npos && (host.find(':') == colon || host[colon - 1] == ']')) {
    port = ParseNumber<std::uint16_t>(host.substr(colon + 1)).value_or(0);
    if (port == 0) {
      return node.Invalid("{} is not HOST:PORT, with a port from 1 to 65535", Quote(written));
    }
    host = host.substr(0, colon);
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  HostAndPort address{.host = std::string(host), .port = port};
  if (SocketAddress::Parse(address.host, port)) return address;
  if (host.empty() || host.size() > kHostBytesMax || !IsDottedName(host)) {
    return node.Invalid("{} is not HOST:PORT, such as localhost:8125 or [::1]:8125", Quote(written));
  }
  return address;
}

Result<std::string> ParseDnsServers(const ConfigNode& node) {
  std::string servers;
  for (const ConfigNode& item : node.OneOrMore()) {
    MANX_ASSIGN(const auto server, ParseAddress(item, kDnsPort));
    const auto address = SocketAddress::Parse(server.host, server.port);
    if (!address) return item.Invalid("a DNS server needs an IP address, not the name {}", Quote(server.host));
    servers += (servers.empty() ? "" : ",") + address->Text();
  }
  return servers;
}

// A map of names to values, or a list of tags as Datadog writes them.
Result<std::string> ParseTags(const ConfigNode& node) {
  MANX_ASSIGN(const auto items, node.is_list() ? node.Items() : node.Entries());
  std::string tags;
  for (const ConfigNode& item : items) {
    MANX_ASSIGN(std::string tag, item.Text());
    if (node.is_map()) tag = fmt::format("{}:{}", item.key(), tag);
    if (tag.empty() || std::ranges::any_of(tag, [](unsigned char c) { return c < ' ' || c == '|' || c == ','; })) {
      return item.Invalid("a tag cannot be empty, or hold '|', ',' or a control character");
    }
    tags += (tags.empty() ? "" : ",") + tag;
  }
  return tags;
}

Status ParseFormat(const ConfigNode& node, StatsdConfig& config) {
  if (const ConfigNode prefix = node["prefix"]; prefix.present()) {
    MANX_ASSIGN(config.prefix, prefix.Text());
    if (!IsDottedName(config.prefix))
      return prefix.Invalid("use letters, digits, '_' and '-', with dots between words");
    if (!config.prefix.empty() && !config.prefix.ends_with('.')) config.prefix += '.';
  }
  MANX_ASSIGN(config.tags, ParseTags(node["tags"]));
  config.dogstatsd = node["tags"].present();
  if (const ConfigNode dogstatsd = node["dogstatsd"]; dogstatsd.present()) {
    MANX_ASSIGN(config.dogstatsd, dogstatsd.Bool());
    if (!config.dogstatsd && !config.tags.empty()) return dogstatsd.Invalid("plain StatsD has no tags; remove them");
  }
  if (const ConfigNode size = node["datagram_bytes"]; size.present()) {
    MANX_ASSIGN(config.datagram_bytes_max, size.Int(512, 65'000));
  }
  if (const std::size_t room = config.datagram_bytes_max - kLineBytesMax;
      config.prefix.size() + config.tags.size() > room) {
    return node.Invalid("prefix and tags may have {} bytes together; shorten them, or raise datagram_bytes", room);
  }
  return {};
}

}  // namespace

Result<std::optional<StatsdConfig>> ParseStatsdConfig(const ConfigNode& node) {
  if (!node.present()) return std::nullopt;
  StatsdConfig config;
  if (node.is_map()) {
    MANX_TRY(node.AllowKeys(
        {"address", "prefix", "dogstatsd", "tags", "interval", "dns_servers", "datagram_bytes", "series_max"}));
  }
  MANX_ASSIGN(const auto address, ParseAddress(node.is_map() ? node["address"] : node, config.port));
  config.host = address.host;
  config.port = address.port;
  if (!node.is_map()) return config;

  MANX_TRY(ParseFormat(node, config));
  if (const ConfigNode interval = node["interval"]; interval.present()) {
    MANX_ASSIGN(config.interval, interval.Span());
    if (config.interval < std::chrono::milliseconds(10) || config.interval > std::chrono::minutes(10)) {
      return interval.Invalid("give a time from 10ms to 10m");
    }
  }
  if (const ConfigNode servers = node["dns_servers"]; servers.present()) {
    MANX_ASSIGN(config.dns_servers, ParseDnsServers(servers));
  }
  if (const ConfigNode series = node["series_max"]; series.present()) {
    MANX_ASSIGN(config.series_max, series.Int(1, 100'000));
  }
  return config;
}

}  // namespace manx::experiments
