#include "experiments/exposures/exposure_log.h"

#include <algorithm>
#include <random>
#include <thread>
#include <tuple>
#include <vector>

#include "base/testing.h"
#include "storage/faulty_file_system.h"

namespace manx::experiments {
namespace {

using testing::HasSubstr;
using Row = std::tuple<std::string, std::string, std::uint32_t, std::int64_t>;  // Unit, variation, phase, time.

class Exposures : public testing::Test {
 protected:
  void Open(std::size_t queue_bytes_max = 64 << 20) {
    log.reset();
    metrics = std::make_unique<Metrics>();
    const ExposureConfig config{.queue_bytes_max = queue_bytes_max, .disk_free_bytes_min = 1000};
    log = std::make_unique<ExposureLog>(config, clock, *metrics);
    Must(log->Open(files, "/data"));
  }

  bool Add(const Row& row, std::string_view experiment = "checkout") {
    const auto& [unit, variation, phase, micros] = row;
    return log->Add({.experiment = experiment, .variation = variation, .attribute = "id", .unit = unit, .phase = phase},
                    TimeFromMicros(micros));
  }

  static Row Numbered(int number) { return {fmt::format("u{:06}", number), "1", 1, number}; }

  // Sorted.
  std::vector<Row> Read(std::string_view experiment = "checkout") {
    std::vector<Row> rows;
    Must(log->Scan(experiment, [&](const ExposureRun& run) {
      for (std::size_t i = 0; i < run.units.size(); ++i) {
        rows.emplace_back(run.units[i], run.variation, run.phase, Micros(run.times[i]));
      }
      return Status();
    }));
    std::ranges::sort(rows);
    return rows;
  }

  std::uint64_t Count(std::string_view kind) {
    return metrics->GetCounter(fmt::format("manx_exposures_{}total", kind), "").value();
  }

  storage::FaultyFileSystem files;
  Clock clock{TimeFromMicros(1'000'000)};
  std::unique_ptr<Metrics> metrics;
  std::unique_ptr<ExposureLog> log;
};

TEST_F(Exposures, ComeBackAsTheyWereAddedAfterARestart) {
  Open();
  std::mt19937 random(1);
  const std::vector<std::string> experiments{"a", "ab", "", "实验"};
  std::vector<std::vector<Row>> added(experiments.size());
  for (int i = 0; i < 30'000; ++i) {
    const std::size_t experiment = random() % experiments.size();
    const Row row{std::string(random() % 200, static_cast<char>(random())), std::to_string(random() % 3), random() % 3,
                  random()};
    ASSERT_TRUE(Add(row, experiments[experiment]));
    added[experiment].push_back(row);
  }
  Must(log->Close());
  Open();
  for (std::size_t i = 0; i < experiments.size(); ++i) {
    std::ranges::sort(added[i]);
    EXPECT_EQ(Read(experiments[i]), added[i]);
  }
}

TEST_F(Exposures, EachIsLoggedOrCountedAsDroppedWhenThreadsFloodASmallQueue) {
  constexpr int kThreads = 4;
  constexpr int kEach = 20'000;
  Open(16 << 10);
  std::vector<std::vector<Row>> accepted(kThreads);
  {
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (int thread = 0; thread < kThreads; ++thread) {
      threads.emplace_back([&, thread] {
        for (int i = thread * kEach; i < (thread + 1) * kEach; ++i) {
          if (Add(Numbered(i))) accepted[thread].push_back(Numbered(i));
        }
      });
    }
  }
  Must(log->Flush());
  std::vector<Row> all;
  for (const auto& rows : accepted) all.insert(all.end(), rows.begin(), rows.end());
  EXPECT_EQ(Read(), all);
  EXPECT_EQ(Count(""), kThreads * kEach);
  EXPECT_EQ(Count("logged_"), all.size());
  EXPECT_EQ(Count("dropped_"), kThreads * kEach - all.size());
  EXPECT_EQ(log->Dropped("checkout").count, Count("dropped_"));
}

TEST_F(Exposures, WaitOutAFullDiskAndTheDropsAreRemembered) {
  Open(4 << 10);
  files.SetFreeBytes(0);
  std::vector<Row> accepted;
  for (int i = 0; i < 1000; ++i) {
    if (Add(Numbered(i))) accepted.push_back(Numbered(i));
  }
  ASSERT_GT(accepted.size(), 50);
  ASSERT_LT(accepted.size(), 200);
  EXPECT_THAT(MessageOf(log->Flush()), HasSubstr("disk_free_min"));
  EXPECT_EQ(Count("logged_"), 0);

  files.SetFreeBytes(1 << 20);
  Must(log->Flush());
  files.CutPower(1);
  log.reset();
  files.Restore();
  Open();
  EXPECT_EQ(Read(), accepted);
  const Loss loss = log->Dropped("checkout");
  EXPECT_EQ(loss.count, 1000 - accepted.size());
  EXPECT_EQ(Micros(loss.first), accepted.size());
  EXPECT_EQ(Micros(loss.last), 999);
  EXPECT_EQ(log->Dropped("other").count, 0);
}

TEST_F(Exposures, UseTheDisksReserveAtShutdown) {
  Open();
  files.SetFreeBytes(999);
  Add(Numbered(1));
  Must(log->Close());
  EXPECT_EQ(Read(), std::vector{Numbered(1)});
}

TEST_F(Exposures, CountAsDroppedWhenTheDiskFailsAtShutdown) {
  Open();
  files.CutPower(1);
  Add(Numbered(1));
  Add(Numbered(2));
  EXPECT_THAT(MessageOf(log->Close()), HasSubstr("2 exposures were lost"));
  EXPECT_EQ(Count("dropped_"), 2);
}

TEST_F(Exposures, AreLoggedOnceWhicheverWriteFailsAndOutlastAPowerCut) {
  std::vector<Row> added;
  for (int round = 1; round <= 24; ++round) {
    SCOPED_TRACE(round);
    Open();
    EXPECT_EQ(Read(), added);
    files.FailChange(round % 6);
    for (int batch = 0; batch < 3; ++batch) {
      for (int i = 0; i < 10; ++i) Add(added.emplace_back(Numbered(static_cast<int>(added.size()))));
      if (!log->Flush()) Must(log->Flush());
    }
    files.CutPower(round);
    log.reset();
    files.Restore();
  }
}

TEST_F(Exposures, AHugeOneIsDroppedAlone) {
  Open();
  EXPECT_FALSE(Add({std::string(64 << 10, 'x'), "1", 1, 1}));
  EXPECT_TRUE(Add(Numbered(2)));
  Must(log->Flush());
  EXPECT_EQ(Read(), std::vector{Numbered(2)});
  EXPECT_EQ(log->Dropped("checkout").count, 1);
}

TEST_F(Exposures, AFloodOfEventsCostsNone) {
  Open(4 << 10);
  files.SetFreeBytes(0);
  std::size_t accepted = 0;
  while (log->AddEvent({.name = "buy", .user_id = "u", .device_id = "d", .properties = "{}"}, log->Arrival()))
    ++accepted;
  EXPECT_TRUE(Add(Numbered(1)));
  Must(log->Close());
  std::size_t found = 0;
  Must(log->ScanEvents("buy", [&](const TrackedRun& run) {
    found += run.times.size();
    EXPECT_EQ(std::tie(run.user_ids[0], run.device_ids[0], run.properties[0], run.contexts[0]),
              std::tuple("u", "d", "{}", ""));
    return Status();
  }));
  EXPECT_EQ(found, accepted);
  EXPECT_EQ(log->DroppedEvents("buy").count, 1);
}

}  // namespace
}  // namespace manx::experiments
