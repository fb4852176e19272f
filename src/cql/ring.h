#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "cql/host.h"

namespace manx::cql {

// The hosts of one data centre, and the tokens that they own. Immutable.
struct Ring {
  using HostAt = std::function<std::shared_ptr<Host>(const net::Address& address)>;

  // As `informant` tells it. Its data centre is the one that is used.
  static Result<Ring> Learn(const std::shared_ptr<Host>& informant, Connection& connection, const HostAt& host_at,
                            Duration wait);

  // The first host from the token on that is up, which has the partition if the ones before it are all its other
  // replicas. Null when all are down.
  [[nodiscard]] Host* HostFor(std::int64_t token) const;

  std::string data_centre;
  std::vector<std::shared_ptr<Host>> hosts;
  std::vector<std::pair<std::int64_t, Host*>> tokens;  // Sorted.
};

// Every row of a statement with no values.
Result<std::vector<Values>> Ask(Connection& connection, std::string_view statement, Duration wait);

}  // namespace manx::cql
