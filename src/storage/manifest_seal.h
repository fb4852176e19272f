// The file SEAL in a RocksDB folder, which names a MANIFEST that CURRENT has named, and has its checksum.
//
// RocksDB takes some damage to its MANIFEST for a torn write, and a damaged CURRENT may name an earlier one. Either
// way it would open an earlier state without a word.
#pragma once

#include "storage/file_system.h"

namespace manx::storage {

// Call it once CURRENT has changed. It does not wait for a Stillness.
Status SealManifest(const Path& folder);

// Fails when CURRENT or its MANIFEST has lost something since the last seal. A folder without a seal passes.
Status CheckManifestSeal(const Path& folder);

}  // namespace manx::storage
