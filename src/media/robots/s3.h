// /s3/import and /s3/store.
#pragma once

#include "media/jobs/work.h"

namespace manx::media {

// The content of stored credentials.
void CheckS3Credentials(Parameters& parameters);

void CheckS3Import(Parameters& parameters);
Product RunS3Import(const Work& work);

void CheckS3Store(Parameters& parameters);
Product RunS3Store(const Work& work);

}  // namespace manx::media
