#pragma once

#include <vector>

#include "base/config_node.h"
#include "base/result.h"
#include "load/plan/plan.h"

namespace manx::load {

// A scenario's `variables`. Of a CSV file it reads the columns that the plan's templates name.
Result<std::vector<Variable>> ReadVariables(const ConfigNode& section, const Plan& plan);

}  // namespace manx::load
