// A data folder as a crash at one instant would have left it, kept by hard links while the stores go on.
//
// That is a whole copy, because every store survives a crash. It relies on two habits of theirs: a log only grows, and
// any other file that is in use is replaced whole, or grows past a length that a log has.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "storage/file_system.h"

namespace manx::storage {

class Stillness;

// One thread at a time uses it, and a folder has at most one.
class Snapshot {
 public:
  struct Entry {
    std::string name;  // Its path within the data folder.
    Path link;
    // The file may have shrunk since, where a write failed. Nothing relies on the bytes that it then lacks.
    std::uint64_t size = 0;
  };

  // Writes wait while the folders are listed once, and RocksDB links its files.
  static Result<std::unique_ptr<Snapshot>> Take(const Path& data);
  // Removes the links that a crash has left.
  static void Clear(const Path& data);
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;
  ~Snapshot();

  // Its files. The stores make their folders when they open.
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

 private:
  explicit Snapshot(Path data);
  Status Add(const Path& folder, const std::string& prefix, const Stillness* stillness);
  Status AddFile(const Path& file, std::string name, std::uint64_t inode);
  Path NewName();

  const Path data_;
  std::uint64_t name_count_ = 0;
  std::unordered_map<std::uint64_t, Path> links_;  // By inode. A link keeps its number from being used again.
  std::vector<Entry> entries_;
};

}  // namespace manx::storage
