#pragma once

#include "media/encoder/task.h"

namespace manx::media::encoder {

// /image/optimize.
Outputs Optimize(const Context& context, const Task& task);

}  // namespace manx::media::encoder
