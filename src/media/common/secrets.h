// Whoever has an Assembly's id sees its status, and that may be the person who uploads. So it shows no secret.
#pragma once

#include <string>
#include <string_view>

#include "media/common/json.h"

namespace manx::media {

// A text in which no URL has a user and password.
std::string WithoutPassword(std::string_view text);

// Instructions with "****" in place of keys, passwords and the headers of imports.
Json WithoutSecrets(Json params);

}  // namespace manx::media
