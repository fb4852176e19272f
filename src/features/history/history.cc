#include "features/history/history.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/bytes.h"
#include "events/batch_codec.h"
#include "storage/checked_file.h"
#include "storage/log_reader.h"

namespace manx::features {
namespace {

constexpr std::string_view kFactsFile = "history";
constexpr std::string_view kErasuresFolder = "erasures";
constexpr std::size_t kErasedValuesMax = 1'000'000;

Buffer Encode(const History::Facts& facts) {
  Buffer out;
  PutFixed(out, facts.first);
  PutFixed(out, facts.complete_since);
  PutFixed(out, facts.erasure_count);
  PutFixed(out, facts.clock);
  PutFixed(out, facts.trimmed);
  for (const Field& field : facts.fields) {
    PutText(out, field.name);
    PutFixed(out, field.type);
  }
  return out;
}

}  // namespace

Result<std::unique_ptr<History>> History::Open(storage::FileSystem& files, storage::Path folder,
                                               storage::Sequence end) {
  std::unique_ptr<History> history(new History(files, std::move(folder)));
  history->end_ = end;
  MANX_TRY(history->LoadFacts());
  MANX_TRY(history->LoadErasures());
  return history;
}

bool History::Exists(storage::FileSystem& files, const storage::Path& folder) {
  return files.Open(folder / kFactsFile, storage::Access::kRead).has_value();
}

Status History::LoadFacts() {
  const auto bytes = storage::ReadChecked(files_, folder_ / kFactsFile);
  if (!bytes) {
    if (bytes.error().code != ErrorCode::kNotFound) return Failure(bytes.error());
    if (end_ == 0) return {};
    return Fail(ErrorCode::kCorrupt, "{} is missing; restore it from a backup", (folder_ / kFactsFile).string());
  }
  ByteReader in(*bytes);
  facts_ = {in.Fixed<storage::Sequence>(), in.Fixed<Time>(), in.Fixed<std::uint64_t>(), in.Fixed<Time>(),
            in.Fixed<Time>()};
  while (!in.done()) facts_.fields.push_back({std::string(in.Text()), in.Fixed<ValueType>()});
  return {};
}

storage::Path History::ErasurePath(std::uint64_t number) const {
  return folder_ / kErasuresFolder / fmt::format("{:020}", number);
}

Status History::LoadErasures() {
  MANX_TRY(files_.CreateFolder(folder_ / kErasuresFolder));
  MANX_ASSIGN(const auto names, files_.List(folder_ / kErasuresFolder));
  for (const std::string& name : names) {
    std::uint64_t number = 0;
    std::from_chars(name.data(), name.data() + name.size(), number);
    if (ErasurePath(number).filename() != name) continue;
    MANX_ASSIGN(const std::string bytes, storage::ReadChecked(files_, ErasurePath(number)));
    MANX_ASSIGN(Erasure erasure, Erasure::Decode(bytes));
    facts_.erasure_count = std::max(facts_.erasure_count, number + 1);
    tombstones_.Add(std::make_shared<const Erasure>(std::move(erasure)));
  }
  return {};
}

History::Facts History::facts() const {
  const std::shared_lock lock(mutex_);
  return facts_;
}

Status History::CheckReaches(storage::Sequence position) const {
  if (position <= end()) return {};
  return Fail(ErrorCode::kCorrupt,
              "the log in {} ends at record {}, but its checkpoint has seen {}; restore it from a backup",
              folder_.string(), end(), position);
}

Status History::Update(const std::function<void(Facts&)>& change) {
  const std::lock_guard updating(update_mutex_);
  Facts changed = facts_;
  change(changed);
  MANX_TRY(storage::WriteChecked(files_, folder_ / kFactsFile, Encode(changed).view()));
  const std::lock_guard lock(mutex_);
  facts_ = std::move(changed);
  return {};
}

Status History::NoteFields(std::span<const Field> fields, Time now) {
  const Facts known = facts();
  const auto is_new = [&](const Field& field) { return std::ranges::count(known.fields, field) == 0; };
  if (end_ > 0 && std::ranges::none_of(fields, is_new)) return {};
  return Update([&](Facts& facts) {
    if (end_ == 0) facts = {.erasure_count = facts.erasure_count, .clock = now, .trimmed = now};
    for (const Field& field : fields) {
      if (std::ranges::count(facts.fields, field) == 0) facts.fields.push_back(field);
    }
  });
}

Result<std::shared_ptr<const Erasure>> History::AddErasure(Erasure erasure) {
  const std::lock_guard updating(update_mutex_);
  const bool by_several = erasure.names.size() > 1;
  if (tombstones_.value_count(by_several) + erasure.values.size() > kErasedValuesMax) {
    if (!by_several)
      return Fail(ErrorCode::kOverloaded,
                  "a stream holds at most {} erased keys that await compaction; try again later", kErasedValuesMax);
    return Fail(ErrorCode::kConflict,
                "a stream holds at most {} keys erased by several columns, each until retention has dropped its "
                "events; set `retention`, or erase by one column",
                kErasedValuesMax);
  }
  erasure.number = facts_.erasure_count;
  erasure.position = end_;
  if (Status written = storage::WriteChecked(files_, ErasurePath(erasure.number), erasure.Encode()); !written) {
    // It may be there all the same, and would then take effect at the next start.
    failed_erasure_ = erasure.number;
    std::ignore = RemoveFailedErasure();
    return Failure(written.error());
  }
  failed_erasure_.reset();  // It had this number.
  auto added = std::make_shared<const Erasure>(std::move(erasure));
  const std::lock_guard lock(mutex_);
  ++facts_.erasure_count;
  tombstones_.Add(added);
  return added;
}

// An earlier try may have failed after the file had gone.
Status History::RemoveErasureFile(std::uint64_t number) {
  Status removed = files_.Remove(ErasurePath(number));
  return !removed && removed.error().code == ErrorCode::kNotFound ? Status() : removed;
}

Status History::RemoveFailedErasure() {
  if (!failed_erasure_) return {};
  MANX_TRY(RemoveErasureFile(*failed_erasure_));
  failed_erasure_.reset();
  return {};
}

Status History::ForgetErasures(const std::function<bool(const Erasure&)>& is_done) {
  // The files are all that shows how far the numbers have come, until this is written.
  MANX_TRY(Update([](Facts&) {}));
  const std::lock_guard updating(update_mutex_);
  Tombstones kept;
  Status removed;
  for (const auto& erasure : tombstones_.erasures()) {
    if (removed && is_done(*erasure)) {
      removed = RemoveErasureFile(erasure->number);
      if (removed) continue;
    }
    kept.Add(erasure);
  }
  const std::lock_guard lock(mutex_);
  std::swap(tombstones_, kept);
  return removed;
}

Result<LogPage> History::ReadPage(storage::Sequence from, storage::Sequence to, std::span<const std::string> key,
                                  std::size_t bytes) const {
  // The end comes first, so that every erasure before it is among the tombstones.
  const storage::Sequence end = end_;
  const std::shared_lock lock(mutex_);
  LogPage page{.next = std::min(std::max(from, facts_.first), to),
               .end = std::max(end, facts_.first),
               .complete_since = facts_.complete_since};
  storage::LogReader reader(files_, folder_, page.next);
  for (std::size_t read = 0; read < bytes && page.next < std::min(page.end, to); ++page.next) {
    MANX_ASSIGN(const std::string_view record, reader.Next());
    read += page.records.emplace_back(record).size();
    if (page.next >= tombstones_.end()) continue;
    MANX_ASSIGN(const std::vector<Field> fields, events::StoredFields(record));
    MANX_ASSIGN(const events::Record decoded, events::DecodeBatch(record, fields, std::vector(fields.size(), true)));
    if (const auto surviving = tombstones_.Surviving(decoded.batch, fields, page.next, key)) {
      Buffer encoded;
      events::EncodeBatch(*surviving, fields, decoded.batch_key, encoded);
      page.records.back() = encoded.view();
    }
  }
  return page;
}

}  // namespace manx::features
