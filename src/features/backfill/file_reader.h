#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "events/ingest/progress.h"
#include "events/read/record_reader.h"
#include "events/read/survey.h"

namespace manx::features::backfill {

// Takes the records of one file.
class RecordHandler {
 public:
  virtual ~RecordHandler() = default;

  // Comes first, unless the file is empty. The survey lives until the last Flush().
  virtual Status Begin(const events::Dialect& dialect, events::Survey& survey) = 0;
  // A failure means a bad row, and must leave no trace of it.
  virtual Status Convert(const events::TextRecord& record) = 0;
  // Follows each Convert() that worked.
  virtual Status Keep(const events::TextRecord& /*record*/) { return {}; }
  // Comes after every few thousand rows, and at the end.
  virtual Status Flush() = 0;
};

// Reads files as `manx ingest` does, shows its progress, and deals with bad rows.
class FileReader {
 public:
  // `progress` must outlive this object.
  FileReader(events::Progress& progress, bool skip_bad_rows, std::size_t nesting_max)
      : progress_(progress), skip_bad_rows_(skip_bad_rows), nesting_max_(nesting_max) {}

  Status Read(const std::string& path, const std::string& encoding, const events::StreamConfig& stream,
              const events::EventColumns& columns, RecordHandler& handler);

 private:
  Status Reject(std::string_view file, std::size_t line, const Error& error);

  events::Progress& progress_;
  const bool skip_bad_rows_;
  const std::size_t nesting_max_;
  std::uint64_t rejected_ = 0;  // Of the present file.
};

}  // namespace manx::features::backfill
