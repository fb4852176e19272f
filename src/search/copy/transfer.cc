#include "search/copy/transfer.h"

#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "base/throttle.h"

namespace manx::search::copy {
namespace {

constexpr std::string_view kMarkPrefix = "manx-unfinished-copy-";
constexpr std::string_view kRewriteSuffix = "-rewrite";
constexpr std::chrono::seconds kProgressPeriod(10);

// OpenSearch gives every value of a setting back as a string.
std::vector<std::string> TextsOf(std::string_view json) {
  std::vector<std::string> texts;
  for (const RawValue item : RawValue(json).Items()) texts.push_back(item.Text());
  return json.starts_with('[') ? texts : std::vector{RawValue(json).Text()};
}

bool HasSetting(const IndexSpec& spec, const std::string& setting, std::string_view json) {
  const auto found = spec.settings.find(setting);
  return found != spec.settings.end() && TextsOf(found->second) == TextsOf(json);
}

std::string ProtectionText(const IndexSpec& spec) {
  if (!spec.is_protected()) return "open";
  return fmt::format("protected by {} with {} scoring", Quote(spec.protection()["container_field"].Text()),
                     spec.scores_privately() ? "private" : "global");
}

bool SameProtection(const IndexSpec& a, const IndexSpec& b) {
  return a.is_protected() == b.is_protected() && a.scores_privately() == b.scores_privately() &&
         a.protection()["container_field"].Text() == b.protection()["container_field"].Text();
}

std::vector<std::string> IdsOf(const Page& page) {
  std::vector<std::string> ids(page.documents.size());
  std::ranges::transform(page.documents, ids.begin(), &Document::id);
  return ids;
}

// The documents of `page` that `index` does not have as they are.
Result<std::vector<Document>> Differing(const Page& page, IndexReader& index) {
  std::unordered_map<std::string_view, const Document*> left;
  for (const Document& document : page.documents) left.emplace(document.id, &document);
  MANX_TRY(index.Fetch(IdsOf(page), [&](const Page& found) {
    for (const Document& document : found.documents) {
      const auto ours = left.find(document.id);
      if (ours != left.end() && ours->second->Hash() == document.Hash() && ours->second->version <= document.version)
        left.erase(ours);
    }
    return Status();
  }));
  std::vector<Document> differing;
  std::ranges::copy_if(page.documents, std::back_inserter(differing),
                       [&](const Document& document) { return left.contains(document.id); });
  return differing;
}

}  // namespace

bool IsMark(std::string_view alias) { return alias.starts_with(kMarkPrefix); }

Transfer::Transfer(DocumentSource& original, IndexSpec wanted, Destination& target)
    : original_(original),
      wanted_(std::move(wanted)),
      target_(target),
      mark_(fmt::format("{}{:016x}", kMarkPrefix, HashBytes(wanted_.uuid + '/' + wanted_.name))) {}

Status Transfer::Look() {
  MANX_ASSIGN(std::vector<IndexSpec> found, target_.Find(wanted_.name));
  there_.reset();
  if (found.empty()) return {};
  if (found.size() > 1 || found[0].name != wanted_.name)
    return Fail(ErrorCode::kConflict, "at {} that name stands for {}", url(), Quote(found[0].name));
  there_ = std::move(found[0]);
  return CheckFit();
}

Status Transfer::CheckFit() const {
  if (!wanted_.uuid.empty() && there_->uuid == wanted_.uuid)
    return Fail(ErrorCode::kConflict, "the target is the original itself");
  if (SameProtection(*there_, wanted_)) return {};
  return Fail(ErrorCode::kConflict, "the index of that name at {} is {}, and the copy must be {}{}", url(),
              ProtectionText(*there_), ProtectionText(wanted_),
              there_->is_protected() && wanted_.scores_privately() && !there_->scores_privately()
                  ? "; --global-scoring gives up private scores"
                  : "");
}

bool Transfer::HasAllFields() const { return std::ranges::includes(there_->FieldTypes(), wanted_.FieldTypes()); }

bool Transfer::NeedsRewrite() const {
  return !HasAllFields() || std::ranges::any_of(there_->aliases, [](const auto& alias) {
    return IsMark(alias.first) && alias.first.ends_with(kRewriteSuffix);
  });
}

Result<Transfer::Standing> Transfer::Inspect(bool compares) {
  MANX_TRY(Look());
  if (!there_) return Standing::kNothing;
  if (there_->aliases.contains(mark_)) return Standing::kUnfinished;
  if (!compares) return Standing::kOther;
  IndexReader index = ReaderOfCopy();
  MANX_TRY(index.Refresh());
  MANX_ASSIGN(found_, index.Scan({}));
  if (found_.count == 0) return Standing::kEmpty;
  MANX_ASSIGN(const Digest ours, original_.Scan({}));
  return ours == found_ && !NeedsRewrite() ? Standing::kSame : Standing::kOther;
}

Status Transfer::CheckAlias(const std::string& alias, const std::vector<std::string>& siblings) {
  MANX_ASSIGN(const std::vector<IndexSpec> others, target_.Find(alias));
  for (const IndexSpec& other : others) {
    const bool is_sibling = std::ranges::count(siblings, other.name) > 0;
    if (other.name == wanted_.name || (is_sibling && other.is_protected() == wanted_.is_protected())) continue;
    return Fail(ErrorCode::kConflict, "its alias {} already stands for {} at {}", Quote(alias), Quote(other.name),
                url());
  }
  return {};
}

IndexSpec::Aliases Transfer::MissingAliases() const {
  IndexSpec::Aliases missing = wanted_.aliases;
  std::erase_if(missing, [&](const auto& alias) { return there_->aliases.contains(alias.first); });
  return missing;
}

IndexReader Transfer::ReaderOfCopy() const { return {target_.remote(), *there_, target_.StoredName(wanted_.name)}; }
BulkWriter Transfer::WriterOfCopy() const { return {target_.remote(), target_.StoredName(mark_), /*is_alias=*/true}; }

Status Transfer::Create() {
  IndexSpec spec = wanted_;
  spec.aliases = {{mark_, "{}"}};
  spec.settings.erase(std::string(kWriteBlock));
  Status created = target_.Create(std::move(spec));
  if (!created && wanted_.scores_privately() && created.error().code == ErrorCode::kInvalidArgument &&
      created.error().message.find(R"("scoring": "global")") != std::string::npos) {
    return NeedsGlobalScoring();
  }
  if (!created && created.error().code != ErrorCode::kInvalidArgument) return created;
  // A try whose reply was lost may have made it. And no document goes before the protection has been seen there.
  if (Status seen = Look(); !seen) return created ? seen : created;
  if (there_ && there_->aliases.contains(mark_)) return {};
  return created ? Fail(ErrorCode::kConflict, "it was changed at {} just after its creation", url()) : created;
}

Status Transfer::Reopen(bool rewrites) {
  for (const auto& [setting, json] : wanted_.settings) {
    if (setting == kWriteBlock || HasSetting(*there_, setting, json)) continue;
    if (setting.starts_with("analysis."))
      return Fail(ErrorCode::kConflict, "the index at {} differs in {}, which cannot change", url(), setting);
    Note(fmt::format("{}: the existing index keeps its own {}", wanted_.name, setting));
  }
  // The marks come first: once the mapping has the new fields, nothing else tells that documents lack them.
  AliasChange marking{wanted_.name};
  AliasChange unmarking{wanted_.name};
  for (const std::string& mark : {mark_, rewrites ? mark_ + std::string(kRewriteSuffix) : mark_}) {
    if (!there_->aliases.contains(mark) && marking.added.emplace(mark, "{}").second) unmarking.removed.push_back(mark);
  }
  if (!marking.added.empty()) MANX_TRY(target_.ChangeAliases({marking}));
  if (wanted_.mappings != there_->mappings && wanted_.mappings != "{}") {
    const Status mapped = target_.PutMapping(wanted_.name, wanted_.mappings);
    if (!mapped && mapped.error().code == ErrorCode::kInvalidArgument && !unmarking.removed.empty())
      MANX_TRY(target_.ChangeAliases({unmarking}));
    MANX_TRY(mapped);
  }
  if (there_->Setting(kWriteBlock) == "true")
    return target_.PutSettings(wanted_.name, RawValue().With(kWriteBlock, "null"));
  return {};
}

Status Transfer::DeleteStrays(Outcome& outcome) {
  IndexReader index = ReaderOfCopy();
  BulkWriter writer = WriterOfCopy();
  MANX_TRY(index.Refresh());
  return index.ScanIds([&](const Page& page) -> Status {
    MANX_ASSIGN(std::vector<std::string> ids, original_.Lacking(IdsOf(page)));
    std::vector<Document> deletions;
    deletions.reserve(ids.size());
    for (std::string& id : ids) deletions.push_back({std::move(id)});
    outcome.deleted += deletions.size();
    return writer.Write(deletions);
  });
}

Status Transfer::WriteDocuments(bool existed, bool rewrites, Outcome& outcome) {
  bool skips_equal = existed && !rewrites;
  IndexReader index = ReaderOfCopy();
  BulkWriter writer = WriterOfCopy();
  Throttle progress(kProgressPeriod);
  progress.Admit();
  const auto write = [&](const Page& page) -> Status {
    if (progress.Admit()) Note(fmt::format("{}: {} of {} documents", wanted_.name, page.before, page.total));
    // The scan has started again.
    skips_equal = skips_equal || (page.before == 0 && outcome.written > 0 && !rewrites);
    std::vector<Document> differing;
    if (skips_equal) {
      MANX_ASSIGN(differing, Differing(page, index));
    }
    const std::span<const Document> documents = skips_equal ? differing : page.documents;
    outcome.written += documents.size();
    return writer.Write(documents);
  };
  MANX_ASSIGN(outcome.digest, original_.Scan(write));
  return {};
}

Status Transfer::CheckMarked() {
  MANX_TRY(Look());
  if (there_ && there_->aliases.contains(mark_)) return {};
  return Fail(ErrorCode::kConflict, "{} was deleted or replaced at {} during the copy", Quote(wanted_.name), url());
}

std::size_t Transfer::GroupSize(std::span<Transfer* const> transfers) {
  std::unordered_map<std::string_view, std::size_t> last_places;
  for (std::size_t i = 0; i < transfers.size(); ++i) {
    for (const auto& [alias, options] : transfers[i]->wanted_.aliases) last_places[alias] = i;
  }
  std::size_t size = 1;
  for (std::size_t i = 0; i < size; ++i) {
    for (const auto& [alias, options] : transfers[i]->wanted_.aliases) size = std::max(size, last_places[alias] + 1);
  }
  return size;
}

Status Transfer::Publish(std::span<Transfer* const> group) {
  std::vector<AliasChange> changes;
  for (Transfer* transfer : group) {
    AliasChange change{transfer->wanted_.name,
                       transfer->has_run_ ? transfer->wanted_.aliases : transfer->MissingAliases()};
    if (transfer->has_run_) {
      MANX_TRY(transfer->CheckMarked());
      for (const auto& [alias, options] : transfer->there_->aliases) {
        if (IsMark(alias)) change.removed.push_back(alias);
      }
    }
    if (!change.added.empty() || !change.removed.empty()) changes.push_back(std::move(change));
  }
  const Status changed = changes.empty() ? Status() : group.front()->target_.ChangeAliases(changes);
  if (changed) return {};
  // A try whose reply was lost may have made the change.
  const auto is_published = [](Transfer* transfer) {
    return transfer->Look() && transfer->there_ && !transfer->there_->aliases.contains(transfer->mark_) &&
           transfer->MissingAliases().empty();
  };
  if (changed.error().code == ErrorCode::kNotFound && std::ranges::all_of(group, is_published)) return {};
  return Within("its documents have arrived, but not its aliases", changed.error());
}

Result<Transfer::Outcome> Transfer::Run() {
  Outcome outcome;
  MANX_TRY(Look());
  const bool existed = there_.has_value();
  // A document that is there already lacks the fields that are mapped only now.
  const bool rewrites = existed && NeedsRewrite();
  MANX_TRY(existed ? Reopen(rewrites) : Create());
  if (existed) MANX_TRY(DeleteStrays(outcome));
  const Status written = WriteDocuments(existed, rewrites, outcome);
  if (!written && written.error().code == ErrorCode::kUnavailable) return Failure(written.error());

  MANX_TRY(CheckMarked());
  MANX_TRY(written);
  IndexReader index = ReaderOfCopy();
  MANX_TRY(index.Refresh());
  MANX_ASSIGN(const Digest arrived, index.Scan({}));
  if (arrived != outcome.digest) {
    return Fail(ErrorCode::kConflict, "{} documents were read, and the copy has {}{}; does something else write to it?",
                outcome.digest.count, arrived.count, arrived.count == outcome.digest.count ? " that differ" : "");
  }
  if (wanted_.Setting(kWriteBlock) == "true")
    MANX_TRY(target_.PutSettings(wanted_.name, RawValue().With(kWriteBlock, "true")));
  has_run_ = true;
  return outcome;
}

}  // namespace manx::search::copy
