// An index's commit file and the records of its log. docs/search-indexes.md has both layouts.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/bitmap.h"
#include "base/buffer.h"
#include "base/result.h"
#include "storage/log_format.h"

namespace manx::search {

inline storage::Path SegmentFileIn(const storage::Path& index_folder, std::uint64_t number) {
  return index_folder / fmt::format("{:010}.segment", number);
}

// An index as it stood at one position of its log.
struct CommitPoint {
  struct SegmentEntry {
    std::uint64_t number;
    std::shared_ptr<const Bitmap> live;  // Null while nothing is deleted.
  };

  [[nodiscard]] Buffer Encode() const;
  static Result<CommitPoint> Decode(std::string_view bytes);

  storage::Sequence log_position = 0;
  std::int64_t next_seq_no = 0;
  std::uint64_t next_segment = 0;
  std::string mapping;
  std::string settings;
  std::string tombstones;
  std::vector<SegmentEntry> segments;
};

// A record is a list of these.
struct LogEntry {
  enum class Kind : std::uint8_t { kPut = 1, kDelete = 2, kMapping = 3, kSettings = 4 };

  void AppendTo(Buffer& record) const;
  // The entries point into `record`.
  static Result<std::vector<LogEntry>> Decode(std::string_view record);

  Kind kind = Kind::kPut;
  std::string_view id = {};
  std::int64_t version = 0;
  std::int64_t seq_no = 0;
  std::string_view content = {};  // A source, a mapping or settings.
};

}  // namespace manx::search
