// /http/import.
#pragma once

#include "media/jobs/work.h"

namespace manx::media {

void CheckHttpImport(Parameters& parameters);
Product RunHttpImport(const Work& work);

}  // namespace manx::media
