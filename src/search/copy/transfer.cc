#include "search/copy/transfer.h"

#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "base/throttle.h"

namespace manx::search::copy {
namespace {

constexpr std::string_view kMarkPrefix = "manx-unfinished-copy-";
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
  return ours == found_ && HasAllFields() ? Standing::kSame : Standing::kOther;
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

Result<std::size_t> Transfer::AddMissingAliases() {
  IndexSpec::Aliases missing = wanted_.aliases;
  std::erase_if(missing, [&](const auto& alias) { return there_->aliases.contains(alias.first); });
  if (!missing.empty()) MANX_TRY(target_.ChangeAliases(wanted_.name, missing, {}));
  return missing.size();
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

Status Transfer::Reopen() {
  for (const auto& [setting, json] : wanted_.settings) {
    if (setting == kWriteBlock || HasSetting(*there_, setting, json)) continue;
    if (setting.starts_with("analysis."))
      return Fail(ErrorCode::kConflict, "the index at {} differs in {}, which cannot change", url(), setting);
    Note(fmt::format("{}: the existing index keeps its own {}", wanted_.name, setting));
  }
  if (wanted_.mappings != there_->mappings && wanted_.mappings != "{}")
    MANX_TRY(target_.PutMapping(wanted_.name, wanted_.mappings));
  if (!there_->aliases.contains(mark_)) MANX_TRY(target_.ChangeAliases(wanted_.name, {{mark_, "{}"}}, {}));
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

Status Transfer::WriteDocuments(bool skips_equal, Outcome& outcome) {
  IndexReader index = ReaderOfCopy();
  BulkWriter writer = WriterOfCopy();
  Throttle progress(kProgressPeriod);
  progress.Admit();
  const auto write = [&](const Page& page) -> Status {
    if (progress.Admit()) Note(fmt::format("{}: {} of {} documents", wanted_.name, page.before, page.total));
    // The scan has started again.
    skips_equal = skips_equal || (page.before == 0 && outcome.written > 0);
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

Status Transfer::Finish() {
  if (wanted_.Setting(kWriteBlock) == "true")
    MANX_TRY(target_.PutSettings(wanted_.name, RawValue().With(kWriteBlock, "true")));
  std::vector<std::string> marks;
  for (const auto& [alias, options] : there_->aliases) {
    if (IsMark(alias)) marks.push_back(alias);
  }
  const Status changed = target_.ChangeAliases(wanted_.name, wanted_.aliases, marks);
  if (changed) return {};
  // A try whose reply was lost may have made the change.
  if (changed.error().code == ErrorCode::kNotFound && Look() && there_ && !there_->aliases.contains(mark_)) return {};
  return Within("its documents have arrived, but not its aliases", changed.error());
}

Result<Transfer::Outcome> Transfer::Run() {
  Outcome outcome;
  MANX_TRY(Look());
  const bool existed = there_.has_value();
  // A document that is there already lacks the fields that are mapped only now.
  const bool skips_equal = existed && HasAllFields();
  MANX_TRY(existed ? Reopen() : Create());
  if (existed) MANX_TRY(DeleteStrays(outcome));
  const Status written = WriteDocuments(skips_equal, outcome);
  if (!written && written.error().code == ErrorCode::kUnavailable) return Failure(written.error());

  MANX_TRY(Look());
  if (!there_ || !there_->aliases.contains(mark_))
    return Fail(ErrorCode::kConflict, "it was deleted or replaced at {} during the copy", url());
  MANX_TRY(written);
  IndexReader index = ReaderOfCopy();
  MANX_TRY(index.Refresh());
  MANX_ASSIGN(const Digest arrived, index.Scan({}));
  if (arrived != outcome.digest) {
    return Fail(ErrorCode::kConflict, "{} documents were read, and the copy has {}{}; does something else write to it?",
                outcome.digest.count, arrived.count, arrived.count == outcome.digest.count ? " that differ" : "");
  }
  MANX_TRY(Finish());
  return outcome;
}

}  // namespace manx::search::copy
