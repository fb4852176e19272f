#include <algorithm>
#include <deque>
#include <map>
#include <random>
#include <thread>
#include <tuple>

#include "base/testing.h"
#include "search/fault.h"
#include "search/index/local_index.h"
#include "search/mapping/mapping.h"
#include "search/query/view.h"
#include "search/segment/segment.h"
#include "storage/faulty_file_system.h"

namespace manx::search {
namespace {

using std::chrono::seconds;

// Id, version, sequence number and source.
using Row = std::tuple<std::string, std::int64_t, std::int64_t, std::string>;

// Tells a test of each change to a folder, before it happens.
class WatchedFiles final : public storage::FileSystem {
 public:
  Result<std::unique_ptr<storage::File>> Open(const storage::Path& file, storage::Access access) override {
    if (access == storage::Access::kWrite) Tell(file);
    return disk.Open(file, access);
  }
  Status Remove(const storage::Path& file) override {
    Tell(file);
    return disk.Remove(file);
  }
  Status Rename(const storage::Path& from, const storage::Path& to) override {
    Tell(to);
    return disk.Rename(from, to);
  }
  Status CreateFolder(const storage::Path& folder) override { return disk.CreateFolder(folder); }
  Result<std::vector<std::string>> List(const storage::Path& folder) override { return disk.List(folder); }
  Result<std::uint64_t> FreeBytes(const storage::Path& folder) override { return disk.FreeBytes(folder); }

  storage::FaultyFileSystem disk;
  std::function<void(const storage::Path&)> watcher;

 private:
  void Tell(const storage::Path& file) const {
    if (watcher) watcher(file);
  }
};

class NoGrants final : public Permissions {
 public:
  [[nodiscard]] Result<std::shared_ptr<const Bitmap>> ContainersOf(std::string_view /*user*/,
                                                                   Blocking /*blocking*/) const override {
    return std::make_shared<const Bitmap>();
  }
  [[nodiscard]] std::uint32_t NumberOf(std::string_view /*container*/) const override { return 0; }
  [[nodiscard]] std::string_view NameOf(std::uint32_t /*container*/) const override { return {}; }
};

struct Rig {
  Rig() {
    Must(LocalIndex::Create(options, "/i", *Must(Mapping::Create("", "")), Must(IndexSettings::Parse(""))));
    Reopen();
  }

  void Reopen() {
    index.reset();
    files.disk.Restore();
    index = Must(LocalIndex::Open(options, "/i", {"i", "0", 0}));
  }

  Result<Written> Apply(const Write& write) const { return index->Apply({&write, 1}, RefreshPolicy::kLater).front(); }

  std::optional<Row> Get(const std::string& id) {
    const auto found = Must(index->Get(id, {Caller(), views, grants}, Blocking::kAllowed));
    return found ? std::optional(Row{id, found->version, found->seq_no, found->source}) : std::nullopt;
  }

  // In the order of indexing.
  [[nodiscard]] std::vector<Row> Searchable() const {
    std::vector<Row> rows;
    for (const auto snapshot = index->snapshot(); const auto& [segment, live, live_count] : snapshot->segments) {
      const std::size_t first = rows.size();
      for (DocId doc = 0; doc < segment->doc_count(); ++doc) {
        if (live && !live->Test(doc)) continue;
        Buffer id;
        Buffer source;
        segment->AppendId(doc, id);
        Must(segment->AppendSource(doc, source));
        rows.emplace_back(id.view(), segment->Version(doc), segment->SeqNo(doc), source.view());
      }
      EXPECT_EQ(rows.size() - first, live_count);
    }
    return rows;
  }

  WatchedFiles files;
  IndexOptions options{.files = files, .map = storage::CopyingMapper(files)};
  Metrics metrics;
  NoGrants grants;
  ViewMaker views{grants, 1 << 20, metrics};
  std::shared_ptr<LocalIndex> index;
};

// Random writes, each judged by a map.
class Model {
 public:
  Model(Rig& rig, std::mt19937_64& random) : rig_(rig), random_(random) {}

  void WriteSome() {
    std::deque<std::string> texts;
    std::vector<Write> writes(1 + random_() % 12);
    for (Write& write : writes) {
      constexpr WriteKind kKinds[] = {WriteKind::kIndex, WriteKind::kIndex, WriteKind::kCreate, WriteKind::kDelete};
      write.kind = kKinds[random_() % 4];
      write.id = texts.emplace_back(RandomId());
      write.source = texts.emplace_back(fmt::format(R"({{"f{}": "word {}"}})", random_() % 20, random_()));
      if (write.kind != WriteKind::kCreate && random_() % 8 == 0) {
        write.guard = {WriteGuard::Kind::kExternal, static_cast<std::int64_t>(random_() % 12)};
      }
    }
    const WriteResults results = rig_.index->Apply(writes, RefreshPolicy::kLater);
    for (std::size_t i = 0; i < writes.size(); ++i) {
      if (results[i] || results[i].error().code != ErrorCode::kIo) Judge(writes[i], results[i]);
    }
  }

  void ExpectGets() {
    for (int i = 0; i < 5; ++i) {
      const std::string id = RandomId();
      const auto row = std::ranges::find(rows_, id, [](const Row& each) { return std::get<0>(each); });
      EXPECT_EQ(rig_.Get(id), row == rows_.end() ? std::nullopt : std::optional(*row));
    }
  }

  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }

 private:
  std::string RandomId() { return std::to_string(random_() % 80); }

  void Judge(const Write& write, const Result<Written>& result) {
    const std::string id(write.id);
    const auto old = std::ranges::find(rows_, id, [](const Row& each) { return std::get<0>(each); });
    const bool exists = old != rows_.end();
    const bool external = write.guard.kind == WriteGuard::Kind::kExternal;
    if ((exists && write.kind == WriteKind::kCreate) ||
        (external && versions_.contains(id) && versions_[id] >= write.guard.number)) {
      EXPECT_THAT(MessageOf(result), testing::StartsWith("version_conflict"));
      return;
    }
    ASSERT_TRUE(result) << result.error().message;
    const std::int64_t version = versions_[id] = external ? write.guard.number : versions_[id] + 1;
    EXPECT_EQ(std::tuple(result->version, result->seq_no), std::tuple(version, next_seq_no_));
    if (exists) rows_.erase(old);
    if (write.kind == WriteKind::kDelete) {
      EXPECT_EQ(result->effect, exists ? WriteEffect::kDeleted : WriteEffect::kNotFound);
    } else {
      EXPECT_EQ(result->effect, exists ? WriteEffect::kUpdated : WriteEffect::kCreated);
      rows_.emplace_back(id, version, next_seq_no_, write.source);
    }
    ++next_seq_no_;
  }

  Rig& rig_;
  std::mt19937_64& random_;
  std::vector<Row> rows_;
  std::map<std::string, std::int64_t> versions_;
  std::int64_t next_seq_no_ = 0;
};

TEST(Index, KeepsExactlyWhatItAcknowledgedThroughFaultsAndPowerCuts) {
  int cuts_in_merges = 0;
  int writes_in_merges = 0;
  for (std::uint64_t seed = 1; seed <= 20 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    Rig rig;
    rig.options.buffer_bytes_max = seed % 2 == 0 ? 8 << 10 : 1 << 20;
    rig.options.record_bytes = 200;
    rig.options.merges.width_min = 3;
    rig.Reopen();
    Model model(rig, random);
    for (int step = 0; step < 150 && !HasFailure(); ++step) {
      SCOPED_TRACE(step);
      const bool faulty = random() % 6 == 0;
      if (faulty) rig.files.disk.FailChange(1 + static_cast<int>(random() % 8));
      model.WriteSome();
      model.ExpectGets();
      if (random() % 3 == 0) {
        Must(rig.index->Refresh());
        ASSERT_EQ(rig.Searchable(), model.rows());
      }
      bool restarts = random() % 20 == 0;
      if (random() % 4 == 0) {
        // In the middle of a merge or a commit, more is written, or the power fails.
        int changes_until_cut = random() % 3 == 0 ? 1 + static_cast<int>(random() % 8) : -1;
        bool writing = false;
        rig.files.watcher = [&](const storage::Path& file) {
          if (writing) return;
          const IndexActivity activity = rig.index->activity();
          if (--changes_until_cut == 0) {
            rig.files.disk.CutPower(random());
            cuts_in_merges += activity.merging ? 1 : 0;
          } else if (file.extension() == ".segment" && activity.log_bytes < 3 * rig.options.buffer_bytes_max) {
            writing = true;
            model.WriteSome();
            writing = false;
            writes_in_merges += activity.merging ? 1 : 0;
          }
        };
        restarts = changes_until_cut > 0;
        const Status done = random() % 3 == 0 ? rig.index->Commit() : rig.index->ForceMerge(1 + random() % 3);
        rig.files.watcher = nullptr;
        EXPECT_TRUE(done || faulty || restarts) << MessageOf(done);
      }
      if (!restarts) {
        rig.files.disk.Restore();
        continue;
      }
      rig.files.disk.CutPower(random());
      rig.Reopen();
      ASSERT_EQ(rig.Searchable(), model.rows());
    }
    rig.files.disk.Restore();
    Must(rig.index->ForceMerge(1));
    // The commit and one segment: no crash or failure has left a file behind.
    EXPECT_EQ(Must(rig.files.List("/i")).size(), 2U);
    EXPECT_EQ(Must(rig.files.List("/i/log")).size(), 1U);
  }
  EXPECT_GT(cuts_in_merges, 5);
  EXPECT_GT(writes_in_merges, 100);
}

TEST(Index, ShowsEachAcknowledgedWriteToAGetWhileItRefreshesCommitsAndMerges) {
  Rig rig;
  rig.options.merges.width_min = 3;
  rig.Reopen();
  constexpr int kWriters = 3;
  constexpr int kWrites = 300;
  constexpr int kIds = 10;
  const auto repeat = [](const std::function<void()>& work) {
    return std::jthread([work](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::yield()) work();
    });
  };
  {
    const std::jthread committer = repeat([&] { EXPECT_TRUE(rig.index->Commit()); });
    const std::jthread merger = repeat([&] { rig.index->TendMerges(LocalIndex::Instant::clock::now()); });
    std::vector<std::jthread> writers;
    writers.reserve(kWriters);
    for (int writer = 0; writer < kWriters; ++writer) {
      writers.emplace_back([&rig, writer] {
        for (int i = 0; i < kWrites; ++i) {
          const std::string id = fmt::format("{}-{}", writer, i % kIds);
          const std::string source = fmt::format(R"({{"n":{}}})", i);
          const Write write{.id = id, .source = source};
          const auto refresh = i % 7 == 0 ? RefreshPolicy::kNow : RefreshPolicy::kLater;
          const Written written = Must(rig.index->Apply({&write, 1}, refresh).front());
          EXPECT_EQ(rig.Get(id), Row(id, i / kIds + 1, written.seq_no, source));
        }
      });
    }
  }
  Must(rig.index->Refresh());
  const std::vector<Row> rows = rig.Searchable();
  EXPECT_EQ(rows.size(), std::size_t{kWriters} * kIds);
  rig.files.disk.CutPower(1);
  rig.Reopen();
  EXPECT_EQ(rig.Searchable(), rows);
}

TEST(Index, RefreshesCommitsAndForgetsDeletionsWhenEachIsDue) {
  Rig rig;
  Must(rig.Apply({.id = "kept", .source = "{}"}));
  const LocalIndex::Instant before = LocalIndex::Instant::clock::now();
  Must(rig.Apply({.kind = WriteKind::kDelete, .id = "gone", .guard = {WriteGuard::Kind::kExternal, 7}}));
  const LocalIndex::Instant after = LocalIndex::Instant::clock::now();
  const Write stale{.id = "gone", .source = "{}", .guard = {WriteGuard::Kind::kExternal, 5}};

  rig.index->TendRefresh(before - seconds(60));
  rig.index->TendCommit(before - seconds(60));
  EXPECT_EQ(rig.Searchable().size(), 0U);
  EXPECT_GT(rig.index->activity().log_bytes, 0U);
  rig.index->TendRefresh(after + seconds(1));
  EXPECT_EQ(rig.Searchable().size(), 1U);
  rig.index->TendCommit(before + seconds(59));
  EXPECT_EQ(rig.index->activity().log_bytes, 0U);
  EXPECT_THAT(MessageOf(rig.Apply(stale)), testing::HasSubstr("current version [7]"));
  rig.index->TendCommit(after + seconds(61));
  EXPECT_EQ(Must(rig.Apply(stale)).version, 5);
}

TEST(Index, RejectsWritesBeyondItsQueueAndKeepsThoseWithin) {
  Rig rig;
  rig.options.queued_bytes_max = 1;
  rig.Reopen();
  const Write writes[] = {{.id = "a", .source = "{}"}, {.id = "b", .source = "{}"}, {.id = "c", .source = "{}"}};
  std::vector<std::string> answers;
  const WritesDone note = [&](const WriteResults& results) { answers.push_back(MessageOf(results[0])); };
  // The writer is busy for as long as it answers.
  rig.index->Submit({&writes[0], 1}, RefreshPolicy::kLater, [&](const WriteResults& /*results*/) {
    rig.index->Submit({&writes[1], 1}, RefreshPolicy::kLater, note);
    rig.index->Submit({&writes[2], 1}, RefreshPolicy::kLater, note);
  });
  EXPECT_THAT(answers, testing::ElementsAre(testing::StartsWith("rejected_execution_exception"), "no error"));
  EXPECT_TRUE(rig.Get("b"));
  EXPECT_FALSE(rig.Get("c"));
}

TEST(Index, AWriteThatTheDiskRefusesAddsNoField) {
  Rig rig;
  rig.options.disk_free_bytes_min = 1000;
  rig.Reopen();
  rig.files.disk.SetFreeBytes(999);
  EXPECT_THAT(MessageOf(rig.Apply({.id = "a", .source = R"({"n":1})"})), testing::HasSubstr("disk_free_min"));
  rig.files.disk.SetFreeBytes(1000);
  EXPECT_EQ(Must(rig.Apply({.id = "a", .source = R"({"n":"one"})"})).version, 1);
  EXPECT_EQ(rig.index->mapping()->Find("n")->type, FieldType::kText);
}

TEST(Index, RefusesASourceOfOver100MiB) {
  const std::string source = "{" + std::string((100 << 20) - 1, ' ') + "}";
  EXPECT_THAT(MessageOf(Rig().Apply({.id = "a", .source = source})), testing::HasSubstr("larger than 104857600"));
}

TEST(MergePolicy, KeepsFewSegmentsAndRewritesEachByteAFewTimes) {
  const MergePolicy policy;
  std::mt19937_64 random(1);
  std::vector<SegmentSize> segments;
  std::uint64_t added = 0;
  std::uint64_t rewritten = 0;
  std::size_t most = 0;
  for (int refresh = 0; refresh < 5000; ++refresh) {
    const auto docs = static_cast<std::uint32_t>(1 + random() % (random() % 10 == 0 ? 20'000 : 200));
    segments.push_back({std::uint64_t{docs} * 500, docs, docs});
    added += segments.back().bytes;
    while (const auto range = policy.Choose(segments)) {
      SegmentSize& merged = segments[range->begin];
      for (std::size_t i = range->begin + 1; i < range->end; ++i) {
        merged = {merged.bytes + segments[i].bytes, merged.docs + segments[i].docs, merged.docs + segments[i].docs};
      }
      EXPECT_LE(merged.bytes, policy.merged_bytes_max);
      rewritten += merged.bytes;
      segments.erase(std::next(segments.begin(), static_cast<std::ptrdiff_t>(range->begin + 1)),
                     std::next(segments.begin(), static_cast<std::ptrdiff_t>(range->end)));
    }
    most = std::max(most, segments.size());
  }
  EXPECT_LE(most, 35U);
  EXPECT_LE(rewritten, 4 * added);
}

}  // namespace
}  // namespace manx::search
