// A snapshot as one run of bytes, on its way from the server to `manx backup`. It is never stored in this form.
//
// Each file is the length of its name in four bytes, its size in eight, the name, its bytes, and their SHA-256 in hex.
// One with no name is the end.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "app/backup/folder_writer.h"
#include "app/backup/sums.h"
#include "base/buffer.h"
#include "storage/snapshot.h"

namespace manx::app {

// One thread at a time uses it.
class ArchiveSource {
 public:
  explicit ArchiveSource(std::unique_ptr<storage::Snapshot> snapshot);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  // The snapshot is let go with the last piece.
  [[nodiscard]] bool ended() const { return !snapshot_; }
  Result<Buffer> Next();

 private:
  Status Advance(Buffer& piece);

  std::unique_ptr<storage::Snapshot> snapshot_;
  std::uint64_t size_ = 0;
  std::size_t entry_ = 0;
  std::unique_ptr<storage::File> file_;
  std::uint64_t offset_ = 0;
  net::Digest hash_ = NewSum();
};

// Takes the pieces however they are cut.
class ArchiveSink {
 public:
  explicit ArchiveSink(FolderWriter& folder) : folder_(folder) {}

  Status Take(std::string_view piece);
  // Fails unless the end has come.
  [[nodiscard]] Result<Sums> Finish() const;

 private:
  enum class Part { kHead, kName, kBytes, kHash, kEnd };

  Status EndPart();
  void Expect(Part part, std::uint64_t bytes);

  FolderWriter& folder_;
  Part part_ = Part::kHead;
  std::uint64_t bytes_left_ = sizeof(std::uint32_t) + sizeof(std::uint64_t);
  std::string text_;  // Of any part but kBytes.
  std::string name_;
  std::uint64_t size_ = 0;
  Sums sums_;
};

}  // namespace manx::app
