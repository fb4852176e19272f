#include "search/copy/migrate.h"

#include <deque>
#include <set>

#include "base/metrics.h"
#include "base/text.h"
#include "search/copy/catalog_destination.h"
#include "search/copy/snapshot_reader.h"
#include "search/copy/transfer.h"
#include "search/index/local_catalog.h"
#include "search/opensearch/definitions.h"
#include "search/opensearch/remote_index.h"

namespace manx::search::copy {
namespace {

using Standing = Transfer::Standing;

// The indexes whose migration has finished. Clients may have changed them since, and no later run may undo that. The
// list is in the `_meta` of the catalog's own index.
class Finished {
 public:
  explicit Finished(opensearch::RemoteCatalog& cluster) : cluster_(cluster) {}

  Status Load() {
    MANX_ASSIGN(const Setting reply, cluster_.client().Ask({"GET", Path() + "?ignore_unavailable=true"}));
    for (const Setting& key : opensearch::At(reply, {cluster_.bookkeeping(), "mappings", "_meta", "migrated"}).children)
      keys_.insert(key.text);
    return {};
  }

  [[nodiscard]] bool Has(const IndexSpec& index) const { return keys_.contains(KeyOf(index)); }

  Status Add(const IndexSpec& index) {
    if (Has(index)) return {};
    MANX_TRY(cluster_.NeedBookkeeping());
    MANX_TRY(Load());
    keys_.insert(KeyOf(index));
    Buffer body;
    JsonWriter out(body);
    out.BeginObject().Key("_meta").BeginObject().Key("migrated").Strings(keys_).EndObject().EndObject();
    return cluster_.client().Ask({"PUT", Path(), body.view()}).and_then(opensearch::CheckAcknowledged);
  }

 private:
  static std::string KeyOf(const IndexSpec& index) { return index.uuid + '/' + index.name; }
  [[nodiscard]] std::string Path() const { return fmt::format("/{}/_mapping", cluster_.bookkeeping()); }

  opensearch::RemoteCatalog& cluster_;
  std::set<std::string> keys_;
};

class MigrationJob {
 public:
  MigrationJob(const Index& index, IndexSpec wanted, Destination& target)
      : original_(index.snapshot()), target_(target), transfer_(original_, std::move(wanted), target) {}

  [[nodiscard]] const std::string& name() const { return transfer_.wanted().name; }
  [[nodiscard]] Transfer& transfer() { return transfer_; }

  Status Check(const Directory& folder, const Finished& finished) {
    const IndexSpec& wanted = transfer_.wanted();
    if (wanted.scores_privately()) return NeedsGlobalScoring();
    MANX_ASSIGN(const auto definition, opensearch::Definition::Parse(wanted.mappings, wanted.SettingsJson()));
    MANX_TRY(opensearch::CheckAnalysis(*definition.mapping));
    MANX_ASSIGN(standing_, transfer_.Inspect(/*compares=*/true));
    if (finished.Has(wanted)) {
      if (standing_ == Standing::kEmpty && original_.size() == 0) standing_ = Standing::kSame;
      if (standing_ != Standing::kSame || !transfer_.MissingAliases().empty()) {
        return Fail(ErrorCode::kConflict,
                    "it was migrated before, and the cluster's documents or aliases now differ from the folder's; "
                    "another run would undo what clients did there. To start afresh, choose another "
                    "cluster.opensearch.prefix");
      }
    }
    if (standing_ == Standing::kOther) {
      return Fail(ErrorCode::kConflict,
                  "the cluster already has an index of that name, which differs and holds {} documents; delete it, or "
                  "choose another cluster.opensearch.prefix",
                  transfer_.found().count);
    }
    for (const auto& [alias, options] : wanted.aliases) {
      std::vector<std::string> siblings;
      for (const auto& [member, writes] : folder.aliases.at(alias)) siblings.push_back(member);
      MANX_TRY(transfer_.CheckAlias(alias, siblings));
    }
    return {};
  }

  Status Fill() {
    if (standing_ != Standing::kSame) MANX_TRY(transfer_.Run());
    return {};
  }

  Result<storage::Copied> Count() {
    IndexReader copy(target_.remote(), transfer_.wanted(), target_.StoredName(name()));
    MANX_ASSIGN(const std::uint64_t arrived, copy.Count());
    return storage::Copied{"documents of " + name(), original_.size(), arrived};
  }

 private:
  SnapshotReader original_;
  Destination& target_;
  Transfer transfer_;
  Standing standing_ = Standing::kNothing;
};

Failure About(std::string_view index, const Error& error) {
  return Within("the index " + Quote(index), Plainly(error).value());
}

std::unique_ptr<Remote> RemoteOf(const opensearch::Config& config) {
  const std::string login = config.username.empty() ? "" : config.username + ':' + config.password;
  return Remote::OfOpenSearch(config.url, login, {.authorities = config.authorities}, "cluster.opensearch");
}

class Migration {
 public:
  Migration(const Config& config, storage::FileSystem& files, const storage::Path& data)
      : folder_({.files = files, .map = MapperFor(files)}, data / "search", config.indexes_max, /*auto_create=*/false),
        cluster_(config, metrics_),
        remote_(RemoteOf(config.opensearch.value_or(opensearch::Config()))),
        target_(*remote_, cluster_),
        finished_(cluster_) {}

  Status Check(bool global_scoring) {
    MANX_TRY(folder_.Open());
    const std::shared_ptr<const Directory> directory = folder_.directory();
    if (const Status loaded = finished_.Load(); !loaded) return Plainly(loaded.error());
    for (const auto& [name, index] : directory->indexes) {
      IndexSpec wanted = SpecOf(*directory, *index);
      if (global_scoring) wanted.ScoreGlobally();
      wanted.LeaveReplicasToServer();
      const Status checked = jobs_.emplace_back(*index, std::move(wanted), target_).Check(*directory, finished_);
      if (!checked) return About(name, checked.error());
    }
    return {};
  }

  Result<std::vector<storage::Copied>> Run() {
    const std::shared_ptr<const Directory> ours = folder_.directory();
    if (const Status noted = cluster_.NoteOnceProtected(ours->once_protected); !noted) return Plainly(noted.error());
    std::vector<storage::Copied> report{{"search indexes"}, {"search aliases"}};
    const auto record = [&](MigrationJob& job) -> Status {
      MANX_TRY(finished_.Add(job.transfer().wanted()));
      MANX_ASSIGN(storage::Copied copied, job.Count());
      report.push_back(std::move(copied));
      return {};
    };
    MANX_TRY(RunJobs(jobs_, record, About));
    if (const Status reloaded = cluster_.Reload(); !reloaded) return Plainly(reloaded.error());
    const std::shared_ptr<const Directory> theirs = cluster_.directory();
    report[0].in_folder = ours->indexes.size();
    for (const auto& [name, index] : ours->indexes) report[0].arrived += theirs->indexes.count(name);
    report[1].in_folder = ours->aliases.size();
    for (const auto& [alias, members] : ours->aliases) {
      const auto found = theirs->aliases.find(alias);
      if (found != theirs->aliases.end() && found->second == members) ++report[1].arrived;
    }
    return report;
  }

 private:
  Metrics metrics_;
  LocalCatalog folder_;
  opensearch::RemoteCatalog cluster_;
  std::unique_ptr<Remote> remote_;
  CatalogDestination target_;
  Finished finished_;
  std::deque<MigrationJob> jobs_;
};

}  // namespace

Result<storage::PendingCopy> PrepareMigration(const Config& config, storage::FileSystem& files,
                                              const storage::Path& data, bool global_scoring) {
  const auto migration = std::make_shared<Migration>(config, files, data);
  MANX_TRY(migration->Check(global_scoring));
  return storage::PendingCopy([migration] { return migration->Run(); });
}

}  // namespace manx::search::copy
