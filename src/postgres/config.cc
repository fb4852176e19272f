#include "postgres/config.h"

#include <libpq-fe.h>

#include <memory>

#include "base/text.h"

namespace manx::postgres {
namespace {

// With it, a channel's name fits PostgreSQL's 63 bytes.
constexpr std::size_t kSchemaBytesMax = 40;
constexpr std::int64_t kConnectionsMax = 256;

// A password with a bare '@' or '/' spills into the parts that libpq's errors quote.
bool IsWellFormed(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(PQconninfoParse(url.c_str(), nullptr),
                                                                             PQconninfoFree);
  if (!options || url.empty()) return false;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    if (option->val == nullptr) continue;
    const std::string_view name = option->keyword;
    const std::string_view value = option->val;
    if ((name == "host" || name == "dbname") && value.find('@') != std::string_view::npos) return false;
    if (name == "port" && value.find_first_not_of("0123456789,") != std::string_view::npos) return false;
  }
  return true;
}

}  // namespace

Result<Config> Config::Parse(const ConfigNode& node) {
  Config config;
  const ConfigNode url = node.is_map() ? node["url"] : node;
  if (node.is_map()) {
    // The error for an unknown key quotes it.
    MANX_ASSIGN(const auto entries, node.Entries());
    for (const ConfigNode& entry : entries) {
      if (entry.key().find_first_of(":=@") != std::string::npos)
        return node.Invalid("write the URL without braces, or as the value of `url`");
    }
    MANX_TRY(node.AllowKeys({"url", "schema", "connections", "timeout"}));
  }
  MANX_ASSIGN(config.url, url.Text());
  if (!IsWellFormed(config.url))
    return url.Invalid("write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with the password percent-encoded");
  if (!node.is_map()) return config;

  if (const ConfigNode schema = node["schema"]; schema.present()) {
    MANX_ASSIGN(config.schema, schema.Text());
    if (!IsIdentifier(config.schema) || config.schema.size() > kSchemaBytesMax ||
        config.schema.find_first_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ") != std::string::npos)
      return schema.Invalid("a schema's name is up to {} small letters, digits and underscores", kSchemaBytesMax);
    if (config.schema.starts_with("pg_")) return schema.Invalid("PostgreSQL keeps the prefix pg_ for itself");
  }
  if (node["connections"].present()) {
    MANX_ASSIGN(config.connections, node["connections"].Int(2, kConnectionsMax));
  }
  if (const ConfigNode timeout = node["timeout"]; timeout.present()) {
    MANX_ASSIGN(config.timeout, timeout.Span());
    if (config.timeout < std::chrono::milliseconds(100) || config.timeout > std::chrono::minutes(10))
      return timeout.Invalid("give from 100ms to 10m");
  }
  return config;
}

}  // namespace manx::postgres
