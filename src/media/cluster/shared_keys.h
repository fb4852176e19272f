#pragma once

#include "media/cluster/bucket.h"
#include "postgres/database.h"

namespace manx::media {

// The vault's keys, as all nodes have them: `configured_key`, and without one a random key that the first node puts in
// the bucket, apart from what it seals. Fails with kConflict when others have used a key that this node lacks.
Result<Vault::Keys> FetchSharedKeys(postgres::Database& database, Bucket& bucket, const std::string& configured_key);

}  // namespace manx::media
