#pragma once

#include <span>

#include "media/jobs/encoder_pool.h"
#include "media/jobs/work.h"

namespace manx::media {

// Has one encoder do these jobs, which share their first input. A job whose encoder dies is tried again, alone.
std::vector<Product> RunInEncoder(EncoderPool& pool, std::span<const Work* const> works);

}  // namespace manx::media
