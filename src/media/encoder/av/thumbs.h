#pragma once

#include "media/encoder/task.h"

namespace manx::media::encoder {

// /video/thumbs.
Outputs Thumbs(const Context& context, const Task& task);

}  // namespace manx::media::encoder
