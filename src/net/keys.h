// The section `keys`.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/config_node.h"
#include "base/result.h"
#include "net/http.h"
#include "net/rate_limit.h"

namespace manx::net {

constexpr unsigned BitOf(Scope scope) { return 1U << static_cast<unsigned>(scope); }
std::string_view NameOf(Scope scope);

struct Key {
  std::string name;
  std::string secret;
  unsigned scopes = 0;              // As a Request's.
  std::shared_ptr<RateLimit> rate;  // Null for no limit.
};

// In the file's order.
Result<std::vector<Key>> ParseKeys(const ConfigNode& section);

// Null when none has it. The work depends on neither the bytes nor the length of `secret`.
const Key* FindKey(const std::vector<Key>& keys, std::string_view secret);

}  // namespace manx::net
