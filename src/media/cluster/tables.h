#pragma once

#include <string_view>

#include "postgres/migrations.h"

namespace manx::media {

// Media's tables. A transaction locks an Assembly's row before any other row of that Assembly.
postgres::Part Tables();

// The channel on which nodes wake each other. A notice is one of these letters, and an Assembly's key. Notices only
// save time: whoever waits for one also polls.
inline constexpr std::string_view kChannel = "media";
inline constexpr char kChanged = 'c';
inline constexpr char kJobsCame = 'j';  // It has changed too.
inline constexpr char kUploadWanted = 'w';

}  // namespace manx::media
