// Opening an index, reading it, and showing it to readers.
#include "search/index/local_index.h"

#include <system_error>
#include <utility>

#include "base/bytes.h"
#include "base/logging.h"
#include "search/fault.h"
#include "search/index/index_state.h"
#include "search/mapping/mapping.h"
#include "search/query/view.h"
#include "search/segment/segment.h"
#include "storage/checked_file.h"
#include "storage/log_reader.h"

namespace manx::search {
namespace {

Result<bool> AnyIsPermitted(std::string_view containers, const Reader& reader, Blocking blocking) {
  MANX_ASSIGN(const auto permitted, reader.permissions.ContainersOf(reader.caller.user, blocking));
  for (ByteReader in(containers); !in.done();) {
    if (permitted->Contains(reader.permissions.NumberOf(in.Text()))) return true;
  }
  return false;
}

Status EmptyFolder(storage::FileSystem& files, const storage::Path& folder) {
  const auto names = files.List(folder);
  if (!names) return names.error().code == ErrorCode::kNotFound ? Status() : Failure(names.error());
  for (const std::string& name : *names) MANX_TRY(files.Remove(folder / name));
  // The file layer has no call for this, and an empty folder that stays does no harm.
  std::error_code ignored;
  std::filesystem::remove(folder, ignored);
  return {};
}

}  // namespace

storage::FileMapper MapperFor(storage::FileSystem& files) {
  if (&files == &storage::MachineFiles()) return storage::MapMachineFile;
  return storage::CopyingMapper(files);
}

Status IndexOptions::CheckRoom(const storage::Path& folder) const {
  MANX_ASSIGN(const std::uint64_t free_bytes, files.FreeBytes(folder));
  if (free_bytes >= disk_free_bytes_min) return {};
  return Fail(ErrorCode::kNoSpace,
              "the disk has {} bytes free, under disk_free_min ({}); writes resume when there is room", free_bytes,
              disk_free_bytes_min);
}

Status LocalIndex::Create(const IndexOptions& options, const storage::Path& folder, const Mapping& mapping,
                          const IndexSettings& settings) {
  MANX_TRY(options.files.CreateFolder(folder));
  const CommitPoint point{.mapping = mapping.Encode(), .settings = settings.Encode()};
  return storage::WriteChecked(options.files, folder / State::kCommitFile, point.Encode().view());
}

Result<std::shared_ptr<LocalIndex>> LocalIndex::Open(const IndexOptions& options, const storage::Path& folder,
                                                     IndexIdentity identity) {
  auto state = std::make_shared<State>(options, folder, std::move(identity));
  if (const Status recovered = state->Recover(); !recovered) {
    return Within(fmt::format("cannot open the index '{}' in {}", state->identity.name, folder.string()),
                  recovered.error());
  }
  return std::shared_ptr<LocalIndex>(new LocalIndex(std::move(state)));
}

Status LocalIndex::RemoveFiles(storage::FileSystem& files, const storage::Path& folder) {
  MANX_TRY(EmptyFolder(files, folder / State::kLogFolder));
  return EmptyFolder(files, folder);
}

storage::Path LocalIndex::State::SegmentFile(std::uint64_t number) const { return SegmentFileIn(folder, number); }

Status LocalIndex::State::CheckOpen() const {
  if (retiring) return NoSuchIndex(identity.name);
  return {};
}

Status LocalIndex::State::Recover() {
  const Instant now = Instant::clock::now();
  MANX_ASSIGN(const std::string bytes, storage::ReadChecked(options.files, folder / kCommitFile));
  MANX_ASSIGN(const CommitPoint point, CommitPoint::Decode(bytes));
  MANX_TRY(ApplySchema({.kind = LogEntry::Kind::kMapping, .content = point.mapping}));
  MANX_TRY(ApplySchema({.kind = LogEntry::Kind::kSettings, .content = point.settings}));
  is_protected = contents.mapping->protection().has_value();
  contents.next_seq_no = point.next_seq_no;
  contents.tombstones.AddEncoded(point.tombstones, now);
  next_segment = point.next_segment;
  for (const auto& [number, live] : point.segments) {
    MANX_ASSIGN(auto segment, Segment::Open(SegmentFile(number), options.map));
    if (live && live->size() != segment->doc_count()) {
      return Fail(ErrorCode::kCorrupt, "{} is not the file that the commit names", SegmentFile(number).string());
    }
    contents.list.Append(number, std::move(segment), live, true);
  }

  MANX_ASSIGN(log, storage::Log::Open(options.files, folder / kLogFolder,
                                      {.disk_free_bytes_min = options.disk_free_bytes_min}));
  if (log->end() < point.log_position) return Fail(ErrorCode::kCorrupt, "a part of its log is missing");
  MANX_TRY(RemoveOrphans(point));
  for (storage::LogReader reader(options.files, log->folder(), point.log_position); reader.position() < log->end();) {
    MANX_ASSIGN(const std::string_view record, reader.Next());
    MANX_TRY(Replay(record));
    log_bytes += record.size();
    MarkUncommitted(now);
  }
  tombstones_due = now;

  if (const auto counts = storage::ReadChecked(options.files, folder / kUsageFile)) {
    usage->AddEncoded(*counts);
    saved_searches = usage->searches();
  } else if (counts.error().code != ErrorCode::kNotFound) {
    LogWarning("the use of the fields of '{}' is counted afresh: {}", identity.name, counts.error().message);
  }
  MANX_TRY(Spill());
  Publish();
  return {};
}

// The log does not hold the fields that a document added: the same documents in the same order add them again.
Status LocalIndex::State::Replay(std::string_view record) {
  MANX_ASSIGN(const std::vector<LogEntry> entries, LogEntry::Decode(record));
  const Instant now = Instant::clock::now();
  Document document;
  for (const LogEntry& entry : entries) {
    if (entry.kind == LogEntry::Kind::kMapping || entry.kind == LogEntry::Kind::kSettings) {
      MANX_TRY(ApplySchema(entry));
      continue;
    }
    if (entry.kind == LogEntry::Kind::kPut) {
      MANX_ASSIGN(contents.mapping, ParseDocument(contents.mapping, entry.content, document));
    }
    contents.Apply(entry, document, contents.Find(entry.id).address, now);
  }
  return contents.buffer.memory_bytes() >= options.buffer_bytes_max ? Spill() : Status();
}

Status LocalIndex::State::ApplySchema(const LogEntry& entry) {
  if (entry.kind == LogEntry::Kind::kMapping) {
    MANX_ASSIGN(contents.mapping, Mapping::Decode(entry.content));
  } else {
    MANX_ASSIGN(IndexSettings decoded, IndexSettings::Parse(entry.content));
    settings.Set(std::make_shared<const IndexSettings>(std::move(decoded)));
  }
  return {};
}

Status LocalIndex::State::Spill() {
  if (contents.buffer.empty()) return {};
  if (contents.buffer.builder().doc_count() > 0) {
    MANX_ASSIGN(auto segment, Segment::FromBytes(contents.buffer.builder().ToBytes()));
    contents.list.Append(next_segment++, std::move(segment), contents.buffer.Live(), false);
  }
  // A get that comes between these two finds the same in both.
  Publish();
  WriteBuffer emptied;
  const std::lock_guard lock(buffer_mutex);
  std::swap(contents.buffer, emptied);
  return {};
}

void LocalIndex::State::Publish() {
  contents.list.Freeze();
  const std::vector<ListedSegment>& segments = contents.list.segments();
  auto snapshot = std::make_shared<const Snapshot>(
      Snapshot{identity.name, contents.mapping, {segments.begin(), segments.end()}, usage});
  if (!unrefreshed) searchable.Set(snapshot);
  segment_count = segments.size();
  if (merge_due.load() == kNever) merge_due = Instant();
  const std::lock_guard lock(buffer_mutex);
  written.swap(snapshot);
}

void LocalIndex::State::PublishMapping() {
  Snapshot snapshot = *searchable.Get();
  snapshot.mapping = contents.mapping;
  searchable.Set(std::make_shared<const Snapshot>(std::move(snapshot)));
}

Status LocalIndex::State::RefreshLocked() {
  MANX_TRY(CheckOpen());
  if (unrefreshed) {
    MANX_TRY(Spill());
    unrefreshed = false;
    Publish();
    ++refreshes;
  }
  refresh_due = kNever;
  const std::lock_guard lock(queue_mutex);
  for (Job& waiter : std::exchange(waiters, {})) refreshed.push_back(std::move(waiter));
  return {};
}

void LocalIndex::State::AnswerWaiters() {
  std::unique_lock lock(queue_mutex);
  std::vector<Job> jobs = std::exchange(refreshed, {});
  lock.unlock();
  for (Job& job : jobs) job.done(std::move(job.results));
}

Status LocalIndex::Refresh() {
  {
    const std::lock_guard lock(state_->write_mutex);
    MANX_TRY(state_->RefreshLocked());
  }
  state_->AnswerWaiters();
  return {};
}

void LocalIndex::Retire() {
  state_->retiring = true;
  StopMerging();
  {
    const std::lock_guard merge_lock(state_->merge_mutex);
    const std::lock_guard commit_lock(state_->commit_mutex);
    const std::lock_guard write_lock(state_->write_mutex);
    state_->log.reset();
    state_->refresh_due = state_->first_uncommitted = State::kNever;
    const std::lock_guard queue_lock(state_->queue_mutex);
    for (State::Job& waiter : std::exchange(state_->waiters, {})) state_->refreshed.push_back(std::move(waiter));
  }
  state_->AnswerWaiters();
}

const IndexIdentity& LocalIndex::identity() const { return state_->identity; }
std::shared_ptr<const Snapshot> LocalIndex::snapshot() const { return state_->searchable.Get(); }
std::shared_ptr<const IndexSettings> LocalIndex::settings() const { return state_->settings.Get(); }
bool LocalIndex::is_protected() const { return state_->is_protected; }

IndexActivity LocalIndex::activity() const {
  const State& state = *state_;
  return {state.puts, state.deletes, state.refreshes, state.commits, state.merges, state.merging, state.log_bytes};
}

IndexSize IndexSize::Of(const Snapshot& snapshot) {
  IndexSize size{.segments = snapshot.segments.size()};
  for (const LiveSegment& entry : snapshot.segments) {
    size.documents += entry.live_count;
    size.deleted += entry.segment->doc_count() - entry.live_count;
    size.bytes += entry.segment->file_bytes();
  }
  return size;
}

Result<IndexFigures> LocalIndex::Measure() const { return IndexFigures{IndexSize::Of(*snapshot()), activity()}; }

Result<std::optional<FoundDocument>> LocalIndex::Get(std::string_view id, const Reader& reader,
                                                     Blocking blocking) const {
  std::shared_lock lock(state_->buffer_mutex, std::defer_lock);
  if (blocking == Blocking::kAllowed) {
    lock.lock();
  } else if (!lock.try_lock()) {
    return Fail(ErrorCode::kWouldBlock, "a write is being applied");
  }
  std::shared_ptr<const Snapshot> snapshot = state_->written;
  const WriteBuffer& buffer = state_->contents.buffer;
  const WriteBuffer::Entry* entry = buffer.Find(id);
  const bool buffered = entry != nullptr;
  std::optional<FoundDocument> found;
  std::string containers;
  if (buffered && entry->doc != kNoMoreDocs) {
    const StoredDocument stored = buffer.builder().Stored(entry->doc);
    found = FoundDocument{stored.version, stored.seq_no, std::string(stored.source)};
    containers = entry->containers;
  }
  lock.unlock();

  MANX_ASSIGN(const View view, reader.views.Make(std::move(snapshot), reader.caller, blocking));
  if (buffered) {
    if (!found || !view.restricted()) return found;
    MANX_ASSIGN(const bool permitted, AnyIsPermitted(containers, reader, blocking));
    return permitted ? std::move(found) : std::nullopt;
  }
  const std::optional<DocAddress> address = FindLive(view.snapshot().segments, id);
  if (!address) return std::nullopt;
  const VisibleSegment& segment = view.segments()[address->segment];
  if (segment.visible_count == 0 || (segment.visible != nullptr && !segment.visible->Test(address->doc))) {
    return std::nullopt;
  }
  Buffer source;
  MANX_TRY(segment.segment->AppendSource(address->doc, source));
  return FoundDocument{segment.segment->Version(address->doc), segment.segment->SeqNo(address->doc),
                       std::string(source.view())};
}

}  // namespace manx::search
