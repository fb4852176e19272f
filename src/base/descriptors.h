#pragma once

#include <cstddef>

namespace manx {

// Raises the limit on open files as far as the process may, and gives it.
std::size_t RaiseFileLimit();

// The kernel stops a thread for tens of milliseconds whenever the table of descriptors grows, which it does in a rush
// of connections. This makes it grow now. `count` is within the limit.
void MakeRoomForFiles(std::size_t count);

}  // namespace manx
