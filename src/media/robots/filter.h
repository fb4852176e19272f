// /file/filter.
#pragma once

#include "media/jobs/work.h"

namespace manx::media {

void CheckFilter(Parameters& parameters);
Product RunFilter(const Work& work);

}  // namespace manx::media
