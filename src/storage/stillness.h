// Holds a process's files still for a moment, so that a snapshot sees them as a crash would leave them.
// All of it is safe to call from any thread.
#pragma once

#include <functional>
#include <mutex>

#include "storage/file_system.h"

namespace manx::storage {

// The machine's file layer holds one during each system call that changes a file or a name. They do not nest.
class Changing {
 public:
  Changing();
  Changing(const Changing&) = delete;
  Changing& operator=(const Changing&) = delete;
  ~Changing();
};

// Announces a folder that changes behind the file layer's back, and can copy itself, as RocksDB's can.
class SelfCopying {
 public:
  // Makes the folder `to`, on the same file system.
  using Copy = std::function<Status(const Path& to)>;

  SelfCopying(const Path& folder, Copy copy);
  SelfCopying(const SelfCopying&) = delete;
  SelfCopying& operator=(const SelfCopying&) = delete;
  ~SelfCopying();

 private:
  const Path folder_;
};

// While one exists, every Changing waits, and no SelfCopying comes or goes.
class Stillness {
 public:
  Stillness();
  Stillness(const Stillness&) = delete;
  Stillness& operator=(const Stillness&) = delete;
  ~Stillness();

  // Null unless `folder` copies itself.
  [[nodiscard]] const SelfCopying::Copy* CopyOf(const Path& folder) const;

 private:
  const std::unique_lock<std::mutex> lock_;
};

}  // namespace manx::storage
