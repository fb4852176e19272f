// /file/hash and /file/store.
#pragma once

#include "media/jobs/work.h"

namespace manx::media {

void CheckHash(Parameters& parameters);
Product RunHash(const Work& work);

Product RunFileStore(const Work& work);

}  // namespace manx::media
