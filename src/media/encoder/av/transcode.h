#pragma once

#include "media/encoder/task.h"

namespace manx::media::encoder {

// /video/encode and /audio/encode. A file without a stream of that kind gives nothing.
Outputs EncodeVideo(const Context& context, const Task& task);
Outputs EncodeAudio(const Context& context, const Task& task);

}  // namespace manx::media::encoder
