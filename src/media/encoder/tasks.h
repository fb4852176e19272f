#pragma once

#include <functional>

#include "media/common/json.h"

namespace manx::media::encoder {

// The results of a request. The files that they name are on disk.
Json RunTasks(const Json& request, const std::function<void(double share)>& report_progress);

}  // namespace manx::media::encoder
