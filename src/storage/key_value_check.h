#pragma once

#include "storage/key_value_store.h"

namespace manx::storage {

// Opens a store that no server has, reads every block, and changes nothing. The error names the first damaged file.
Result<std::unique_ptr<const KeyValueStore>> CheckKeyValueStore(const Path& folder);

}  // namespace manx::storage
