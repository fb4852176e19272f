#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>

#include "media/store/record.h"
#include "media/workshop.h"

namespace manx::media {

// What a list shows of an Assembly.
struct Summary {
  static Summary Of(const Record& record);

  // As a list's `type` names it.
  [[nodiscard]] std::string Type() const;

  std::string account;
  std::string code;
  std::int64_t created = 0;
  std::int64_t ended = 0;
  std::string nonce;
  bool owes_notification = false;
  std::string item;  // JSON.
};

// The Assemblies that have ended: a file for each, by its key, and their summaries in memory. Safe to call from any
// thread; all but Has() and Visit() wait for the disk.
class EndedAssemblies {
 public:
  explicit EndedAssemblies(const Workshop& workshop) : workshop_(workshop) {}

  static Result<Record> ReadRecord(storage::FileSystem& files, const Path& file);

  Status Open();

  Status Save(const Record& record);
  // kNotFound when there is none.
  [[nodiscard]] Result<Record> Load(const std::string& key) const;
  Result<Record> Change(const std::string& key, const std::function<void(Record&)>& change);

  [[nodiscard]] bool Has(const std::string& key) const;
  [[nodiscard]] bool HasNonce(const std::string& account, const std::string& nonce) const;
  void Visit(const std::function<void(const std::string& key, const Summary&)>& visit) const;

  // Removes the files, and later the records, that are too old at `now`.
  void Expire(Time now);

 private:
  void Remember(const std::string& key, Summary summary);

  const Workshop& workshop_;
  std::mutex changing_;
  mutable std::mutex mutex_;
  std::map<std::string, Summary> summaries_;
  std::set<std::pair<std::string, std::string>> nonces_;
  std::set<std::string> damaged_;
  std::int64_t files_removed_until_ = 0;
};

}  // namespace manx::media
