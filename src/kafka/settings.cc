#include "kafka/settings.h"

#include "base/names.h"
#include "base/text.h"
#include "kafka/client.h"

namespace manx::kafka {
namespace {

constexpr std::size_t kTopicBytesMax = 249;

Result<std::string> ParseBrokers(const ConfigNode& node) {
  std::string brokers;
  for (const ConfigNode& item : node.OneOrMore()) {
    MANX_ASSIGN(const std::string broker, item.Text());
    if (!Trim(broker).empty()) brokers += (brokers.empty() ? "" : ",") + broker;
  }
  if (brokers.empty()) return node.Invalid("name at least one broker, as HOST:PORT");
  return brokers;
}

}  // namespace

Result<Settings> ParseSettings(const ConfigNode& node) {
  MANX_ASSIGN(std::string brokers, ParseBrokers(node["brokers"]));
  Settings settings{{"bootstrap.servers", std::move(brokers)}};
  MANX_ASSIGN(const auto entries, node["settings"].Entries());
  for (const ConfigNode& entry : entries) {
    if (entry.key() == "transactional.id" || entry.key() == "delivery.report.only.error")
      return entry.Invalid("Manx follows each message's delivery itself; remove this setting");
    MANX_ASSIGN(std::string value, entry.Text());
    if (const auto valid = Configure({{entry.key(), value}}); !valid) return entry.Invalid("{}", valid.error().message);
    settings.emplace_back(entry.key(), std::move(value));
  }
  return settings;
}

Result<std::string> ParseTopic(const ConfigNode& node) {
  MANX_ASSIGN(std::string topic, node.Text());
  if (IsWordOf(topic, "._-") && topic.size() <= kTopicBytesMax && topic != "." && topic != "..") return topic;
  return node.Invalid("Kafka takes no topic {}; use up to {} letters, digits, '.', '_' and '-'", Quote(topic),
                      kTopicBytesMax);
}

Settings Layer(Settings defaults, const Settings& user, const Settings& fixed) {
  for (const Settings* more : {&user, &fixed}) defaults.insert(defaults.end(), more->begin(), more->end());
  return defaults;
}

}  // namespace manx::kafka
