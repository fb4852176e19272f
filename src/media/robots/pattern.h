#pragma once

#include <string>

#include "base/result.h"

namespace manx::media {

// Whether a regular expression matches anywhere in `text`. Fails for one that is invalid, or takes too many steps.
Result<bool> MatchesPattern(const std::string& pattern, const std::string& text);

}  // namespace manx::media
