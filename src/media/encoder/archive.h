#pragma once

#include "media/encoder/task.h"

namespace manx::media::encoder {

// /file/compress.
Outputs Compress(const Context& context, const Task& task);

}  // namespace manx::media::encoder
