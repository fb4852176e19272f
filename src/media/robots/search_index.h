// The robot /search/index: one document for each original.
#pragma once

#include "media/jobs/work.h"

namespace manx::media {

void CheckSearchIndex(Parameters& parameters);
// Adds the URLs of `file`, and `results`, to a job's variables.
void AddResults(const Work& work, Json& scope);
// Refuses, before any upload, a step that could never write. What still holds a variable is left to its jobs.
Outcome<> CheckIndexTarget(const Workshop& workshop, const std::string& account, const Json& parameters);
Product RunSearchIndex(const Work& work);

}  // namespace manx::media
