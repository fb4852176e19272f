#pragma once

#include <cstddef>
#include <string_view>

#include "base/buffer.h"
#include "base/result.h"
#include "net/byte_budget.h"

namespace manx::net {

// zlib handles these in about a third of a millisecond. Anything larger leaves the event loop.
inline constexpr std::size_t kInlineGzipBytesMax = std::size_t{16} << 10;
inline constexpr std::size_t kInlineUnpackedBytesMax = std::size_t{96} << 10;

// Undoes one or more gzip members, and adds the result's size to `lease`. Fails, leaving the lease as it was, with
// kTooLarge as soon as the result passes `bytes_max`, kOverloaded when the budget is spent, and kInvalidArgument on
// damaged input. `packed` must be under 4 GiB.
Result<Buffer> Gunzip(std::string_view packed, std::size_t bytes_max, ByteLease& lease);

// Compresses at the fastest level.
Result<Buffer> Gzip(std::string_view plain);

}  // namespace manx::net
