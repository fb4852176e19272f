#pragma once

#include <map>
#include <set>

#include "base/deletion_clock.h"
#include "media/engine/engine.h"
#include "media/engine/local_assembly.h"
#include "media/engine/notifier.h"

namespace manx::media {

// The engine of one machine, which keeps everything in its data folder.
class LocalEngine final : public Engine {
 public:
  explicit LocalEngine(Workshop& workshop);
  ~LocalEngine() override { Stop(); }

  Status Open() override;
  void Stop() override;

  Outcome<std::shared_ptr<Assembly>> Running(const std::string& key) override;
  Outcome<Record> RecordOf(const std::string& key) override;
  Result<Page> List(const std::string& account, const std::string& type, const ListWindow& window) override;
  Result<std::unique_ptr<storage::File>> OpenFile(const std::string& folder, const std::string& name) override;
  Status RemoveStored(const std::string& name) override;

 private:
  class LocalClaim;

  Outcome<std::unique_ptr<Claim>> NewClaim(std::string id) override;
  Status Owe(const std::string& key, const Delivery& delivery, Notified done) override;

  Outcome<std::shared_ptr<Assembly>> Start(LocalClaim& claim, Instructions instructions,
                                           const Assembly::Opening& opening);
  Status Retire(const Record& record);
  [[nodiscard]] std::vector<std::shared_ptr<LocalAssembly>> AllRunning() const;
  void ScheduleUpkeep();
  void Upkeep();

  Runner runner_;
  const LocalAssembly::Home home_;
  EndedAssemblies ended_;
  Notifier notifier_;
  const Clock clock_;
  DeletionClock deletion_clock_;
  WorkPool upkeep_;

  mutable std::mutex mutex_;
  std::set<std::string> claimed_;
  std::set<std::pair<std::string, std::string>> nonces_;  // With their accounts, of the Assemblies that are running.
  std::map<std::string, std::shared_ptr<LocalAssembly>> running_;
};

}  // namespace manx::media
