// Reads a file that may be too large to hold.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "storage/file_system.h"

namespace manx::storage {

inline constexpr std::uint64_t kReadPieceBytes = 256 << 10;

// A failure ends the reading.
using PieceVisitor = std::function<Status(std::string_view piece)>;

// A file that ends before `end` is kCorrupt.
Status ReadPieces(const File& file, std::uint64_t begin, std::uint64_t end, const PieceVisitor& visit);
// All of it.
Status ReadPieces(FileSystem& files, const Path& file, const PieceVisitor& visit);

}  // namespace manx::storage
