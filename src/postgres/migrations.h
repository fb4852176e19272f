#pragma once

#include <span>
#include <string>
#include <vector>

#include "postgres/connection.h"

namespace manx::postgres {

// The tables of one service. Step N, a script, takes them from version N to N + 1. A released step never changes.
struct Part {
  std::string name;
  std::vector<std::string> steps;
};

// Makes the schema if it is missing, and runs the steps that it has not had, in one transaction and one node at a time.
// If one part has a newer version, it fails with kCorrupt and changes none.
Status Migrate(Connection& connection, const std::string& schema, std::span<const Part> parts);

}  // namespace manx::postgres
