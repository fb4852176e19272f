#include "search/opensearch/config.h"

#include <fstream>
#include <sstream>

#include "net/http_client.h"

namespace manx::search::opensearch {
namespace {

constexpr std::size_t kPrefixBytesMax = 64;
constexpr std::int64_t kConnectionsMax = 1024;

// No error repeats the text, which may hold a password.
Result<std::string> ParseUrl(const ConfigNode& node) {
  MANX_ASSIGN(const std::string text, node.Text());
  const std::optional<net::Url> url = net::ParseUrl(text);
  if (!url || text.find_first_of("?#") != std::string::npos) {
    return node.Invalid("expected a URL such as https://search:9200");
  }
  if (text.find('@') != std::string::npos) return node.Invalid("give the login as username and password, not here");
  return url->text.substr(0, url->text.find_last_not_of('/') + 1);
}

Result<std::string> ParsePrefix(const ConfigNode& node) {
  MANX_ASSIGN(std::string prefix, node.Text());
  if (prefix.empty() || prefix.size() > kPrefixBytesMax || prefix.find_first_of("-_.") == 0 ||
      prefix.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != std::string::npos) {
    return node.Invalid("give 1 to {} of a-z, 0-9, '-', '_' and '.', starting with a letter or a digit",
                        kPrefixBytesMax);
  }
  return prefix;
}

Result<std::string> ReadCertificates(const ConfigNode& node) {
  MANX_ASSIGN(const auto path, node.Path());
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  if (text.view().find("-----BEGIN ") == std::string_view::npos) {
    return node.Invalid("cannot read a certificate in PEM from {}", path.string());
  }
  return text.str();
}

}  // namespace

Result<Config> Config::Parse(const ConfigNode& node) {
  MANX_TRY(node.AllowKeys({"url", "prefix", "username", "password", "ca", "timeout", "connections"}));
  Config config;
  MANX_ASSIGN(config.url, ParseUrl(node["url"]));
  if (node["prefix"].present()) {
    MANX_ASSIGN(config.prefix, ParsePrefix(node["prefix"]));
  }
  if (node["username"].present() || node["password"].present()) {
    MANX_ASSIGN(config.username, node["username"].Text());
    MANX_ASSIGN(config.password, node["password"].Text());
  }
  if (node["ca"].present()) {
    MANX_ASSIGN(config.authorities, ReadCertificates(node["ca"]));
  }
  if (node["timeout"].present()) {
    MANX_ASSIGN(const Duration timeout, node["timeout"].Span());
    config.timeout = std::chrono::duration_cast<std::chrono::milliseconds>(timeout);
    if (config.timeout.count() < 1 || timeout > std::chrono::hours(1)) return node["timeout"].Invalid("give 1ms to 1h");
  }
  if (node["connections"].present()) {
    MANX_ASSIGN(config.connections, node["connections"].Int(2, kConnectionsMax));
  }
  return config;
}

}  // namespace manx::search::opensearch
