// The hosts that a configuration names, and their addresses.
#pragma once

#include <cstdint>
#include <vector>

#include "base/config_node.h"
#include "net/listener.h"

namespace manx::net {

// One HOST[:PORT], or a list of them.
Result<std::vector<Address>> ParseHosts(const ConfigNode& node, std::uint16_t usual_port);

// Every address of the name, in figures and sorted. It waits for the system's resolver.
Result<std::vector<Address>> Resolve(const Address& name);

}  // namespace manx::net
