// /http/import.
#pragma once

#include "media/jobs/work.h"

namespace manx::media {

// Makes `url` a list, so that a variable within one URL cannot add another, which would get the step's headers.
void SplitUrls(Json& parameters);
void CheckHttpImport(Parameters& parameters);
Product RunHttpImport(const Work& work);

}  // namespace manx::media
