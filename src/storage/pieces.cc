#include "storage/pieces.h"

#include <algorithm>

namespace manx::storage {

Status ReadPieces(const File& file, std::uint64_t begin, std::uint64_t end, const PieceVisitor& visit) {
  for (Buffer piece; begin < end; begin += piece.size()) {
    piece.Clear();
    MANX_TRY(file.Read(begin, std::min(kReadPieceBytes, end - begin), piece));
    if (piece.empty()) return Fail(ErrorCode::kCorrupt, "a file has {} of its {} bytes", begin, end);
    MANX_TRY(visit(piece.view()));
  }
  return {};
}

Status ReadPieces(FileSystem& files, const Path& file, const PieceVisitor& visit) {
  MANX_ASSIGN(const auto opened, files.Open(file, Access::kRead));
  MANX_ASSIGN(const std::uint64_t size, opened->Size());
  return ReadPieces(*opened, 0, size, visit);
}

}  // namespace manx::storage
