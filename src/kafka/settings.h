#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/config_node.h"

namespace manx::kafka {

// librdkafka's properties. Of two with one name, the later wins.
using Settings = std::vector<std::pair<std::string, std::string>>;

// Reads `brokers` and `settings` of `node`. It connects to nothing.
Result<Settings> ParseSettings(const ConfigNode& node);

Result<std::string> ParseTopic(const ConfigNode& node);

// `user` between Manx's `defaults` and what Manx's guarantees rest on.
Settings Layer(Settings defaults, const Settings& user, const Settings& fixed);

}  // namespace manx::kafka
