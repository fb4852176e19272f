// ${file.name} and its kin. A variable is a path into known facts; no code is ever run.
#pragma once

#include <span>

#include "base/result.h"
#include "media/files/file.h"

namespace manx::media {

// What the variables in a step's parameters read.
struct VariableUse {
  bool meta = false;
  bool fields = false;
};

// Fails for anything inside ${} that is no variable. Unless `results` is empty, ${results.STEP} may name one of them,
// and ${file.url} is known too.
Result<VariableUse> CheckVariables(const Json& parameters, std::span<const std::string> results = {});

struct Surroundings {
  std::string assembly_id;
  std::string parent_id;
  Json fields;
};

// The facts that variables name, for one job. `file` is null for an import.
Json ScopeOf(const Surroundings& assembly, const std::string& step, const File* file, const std::string& previous_step);

// A text that is one variable takes its value's type. What is filled in is not searched for variables again. Fails
// when the result would be far larger than instructions can be.
Result<Json> FillVariables(const Json& parameters, const Json& scope);

}  // namespace manx::media
