// What RocksDB 7.8 needs to survive a disk that fails. Only key_value_store.cc includes this.
#pragma once

#include <rocksdb/db.h>

#include <memory>

#include "storage/file_system.h"

namespace manx::storage {

Status FromRocks(const rocksdb::Status& status);

// For one database, which it must outlive. Safe to call from any thread.
class RocksGuard {
 public:
  // Changes `options`, with which the database must be opened. They must outlive it.
  explicit RocksGuard(rocksdb::Options& options);
  RocksGuard(const RocksGuard&) = delete;
  RocksGuard& operator=(const RocksGuard&) = delete;
  ~RocksGuard();

  // Moves a finished table into the database. It must be the only kind of write.
  Status Ingest(rocksdb::DB& database, const Path& draft);

 private:
  class Recovery;

  const rocksdb::Options& options_;
  const std::unique_ptr<rocksdb::Env> env_;
  const std::shared_ptr<Recovery> recovery_;
};

}  // namespace manx::storage
