#pragma once

#include "storage/file_system.h"

namespace manx::storage {

// Reads every block of a KeyValueStore that is not open, and changes nothing. The error names the first damaged file.
Status CheckKeyValueStore(const Path& folder);

}  // namespace manx::storage
