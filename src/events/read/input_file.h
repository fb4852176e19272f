#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "events/read/text_cursor.h"

namespace manx::events {

// The bytes of a file or a pipe, with gzip undone. Errors do not name the file.
class InputFile {
 public:
  // "-" is standard input.
  static Result<std::unique_ptr<InputFile>> Open(const std::string& path);
  // Fails if Open() would, without opening: that would disturb a named pipe.
  static Status CheckReadable(const std::string& path);

  virtual ~InputFile() = default;

  struct Piece {
    std::string_view bytes;  // Valid until the next call. May be empty.
    Supply supply = Supply::kMore;
  };
  // Says kStalled after each second spent waiting for a pipe, and when a signal cuts a wait short.
  virtual Result<Piece> Read() = 0;

  // Both count bytes as stored, before gzip is undone. A pipe has no size.
  [[nodiscard]] virtual std::uint64_t bytes_read() const = 0;
  [[nodiscard]] virtual std::optional<std::uint64_t> size() const = 0;
};

}  // namespace manx::events
