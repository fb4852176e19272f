#include "base/metrics.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <variant>

#include "base/check.h"
#include "base/clock.h"

namespace manx {
namespace {

// From a microsecond to 30 seconds. The last bucket has no bound.
constexpr auto kBoundsNanos = [] {
  constexpr std::array<std::int64_t, 10> kSteps{1000, 1250, 1500, 2000, 2500, 3000, 4000, 5000, 6000, 8000};
  std::array<std::int64_t, 76> bounds{};
  for (std::size_t i = 0; i < bounds.size(); ++i)
    bounds[i] = i < kSteps.size() ? kSteps[i] : 10 * bounds[i - kSteps.size()];
  return bounds;
}();

// Each is one of the above.
constexpr std::array<std::int64_t, 19> kUsualBoundsMicros{
    25,     50,      100,     250,     500,       1'000,     2'500,     5'000,      10'000,    25'000,
    50'000, 100'000, 250'000, 500'000, 1'000'000, 2'500'000, 5'000'000, 10'000'000, 30'000'000};

using Series = std::variant<Counter, Gauge, Age, Histogram>;
constexpr std::array<std::string_view, 4> kMetricTypeNames{"counter", "gauge", "gauge", "histogram"};

struct Family {
  std::string help;
  std::map<std::string, Series> by_labels;
};

std::string Escape(std::string_view text, bool quotes) {
  std::string escaped;
  for (const char byte : text) {
    if (byte == '\\' || byte == '\n' || (quotes && byte == '"')) escaped += '\\';
    escaped += byte == '\n' ? 'n' : byte;
  }
  return escaped;
}

std::string SpellLabels(const Labels& labels) {
  std::string text;
  for (const auto& [name, value] : labels) {
    text += fmt::format("{}{}=\"{}\"", text.empty() ? "" : ",", name, Escape(value, true));
  }
  return text;
}

std::string Heading(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, Escape(help, false), type);
}

template <typename Number>
std::string Sample(std::string_view name, std::string_view labels, Number value) {
  return labels.empty() ? fmt::format("{} {}\n", name, value) : fmt::format("{}{{{}}} {}\n", name, labels, value);
}

double OpenFiles() {
  std::error_code error;
  double count = 0;
  for (std::filesystem::directory_iterator file("/proc/self/fd", error), end; file != end; file.increment(error)) {
    ++count;
  }
  return count;
}

std::string RenderProcess(Time started) {
  std::string text;
  const auto add = [&](std::string_view name, std::string_view type, std::string_view help, double value) {
    text += Heading(name, type, help) + Sample(name, "", value);
  };
  timespec cpu{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
  add("process_cpu_seconds_total", "counter", "User and system CPU time.",
      static_cast<double>(cpu.tv_sec) + static_cast<double>(cpu.tv_nsec) / 1e9);
  double virtual_pages = 0;
  double resident_pages = 0;
  double file_pages = 0;
  std::ifstream("/proc/self/statm") >> virtual_pages >> resident_pages >> file_pages;
  const auto page_bytes = static_cast<double>(sysconf(_SC_PAGESIZE));
  add("process_resident_memory_bytes", "gauge", "Resident memory.", resident_pages * page_bytes);
  add("process_anonymous_memory_bytes", "gauge", "Resident memory less mapped files, which the kernel may evict.",
      (resident_pages - file_pages) * page_bytes);
  add("process_virtual_memory_bytes", "gauge", "Virtual memory.", virtual_pages * page_bytes);
  add("process_open_fds", "gauge", "Open file descriptors.", OpenFiles());
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  add("process_max_fds", "gauge", "The limit on open file descriptors.", static_cast<double>(files.rlim_cur));
  add("process_start_time_seconds", "gauge", "When the process started, in Unix time.",
      static_cast<double>(Micros(started)) / 1e6);
  return text;
}

}  // namespace

void Histogram::Record(std::chrono::nanoseconds duration) {
  static_assert(kBoundsNanos.size() + 1 == kBuckets);
  const std::int64_t nanos = std::max<std::int64_t>(duration.count(), 0);
  std::size_t bucket = 0;
  while (bucket + 10 < kBoundsNanos.size() && nanos > kBoundsNanos[bucket + 9]) bucket += 10;
  while (bucket < kBoundsNanos.size() && nanos > kBoundsNanos[bucket]) ++bucket;
  counts_[bucket].fetch_add(1, std::memory_order_relaxed);
  sum_nanos_.fetch_add(static_cast<std::uint64_t>(nanos), std::memory_order_relaxed);
}

struct Metrics::State {
  template <typename T>
  T& Get(std::string_view name, std::string_view help, const Labels& labels) {
    const std::lock_guard lock(mutex);
    Family& family = families[std::string(name)];
    if (family.by_labels.empty()) family.help = help;
    MANX_CHECK(family.by_labels.empty() || std::holds_alternative<T>(family.by_labels.begin()->second));
    return std::get<T>(family.by_labels.try_emplace(SpellLabels(labels), std::in_place_type<T>).first->second);
  }

  const Time started = Clock::MachineTime();
  std::mutex mutex;
  std::map<std::string, Family> families;
};

Metrics::Metrics() : state_(std::make_unique<State>()) {}
Metrics::~Metrics() = default;

Counter& Metrics::GetCounter(std::string_view name, std::string_view help, const Labels& labels) {
  return state_->Get<Counter>(name, help, labels);
}

Gauge& Metrics::GetGauge(std::string_view name, std::string_view help, const Labels& labels) {
  return state_->Get<Gauge>(name, help, labels);
}

Age& Metrics::GetAge(std::string_view name, std::string_view help, const Labels& labels) {
  return state_->Get<Age>(name, help, labels);
}

Histogram& Metrics::GetHistogram(std::string_view name, std::string_view help, const Labels& labels) {
  return state_->Get<Histogram>(name, help, labels);
}

std::string Metrics::Render(Buckets buckets) const {
  std::string text = RenderProcess(state_->started);
  const auto add_age = [&](const std::string& name, const std::string& labels, const Age& age) {
    const Age::Instant since = age.since_.load(std::memory_order_relaxed);
    if (since == Age::Instant()) return;
    const auto millis = std::chrono::ceil<std::chrono::milliseconds>(std::chrono::steady_clock::now() - since);
    text += Sample(name, labels, millis.count());
  };
  const auto add_histogram = [&](const std::string& name, const std::string& labels, const Histogram& histogram) {
    std::uint64_t count = 0;
    for (std::size_t bucket = 0; bucket < Histogram::kBuckets; ++bucket) {
      const std::uint64_t own = histogram.counts_[bucket].load(std::memory_order_relaxed);
      count += own;
      const bool is_last = bucket == kBoundsNanos.size();
      // An empty bucket's bound is where the next one starts.
      const bool is_shown =
          is_last ||
          (buckets == Buckets::kFine ? own > 0 || histogram.counts_[bucket + 1] > 0
                                     : std::ranges::binary_search(kUsualBoundsMicros, kBoundsNanos[bucket] / 1000));
      if (!is_shown) continue;
      const std::string bound = is_last ? "+Inf" : fmt::format("{}", static_cast<double>(kBoundsNanos[bucket]) / 1e9);
      text += Sample(name + "_bucket", fmt::format("{}{}le=\"{}\"", labels, labels.empty() ? "" : ",", bound), count);
    }
    text += Sample(name + "_sum", labels, static_cast<double>(histogram.sum_nanos_.load()) / 1e9);
    text += Sample(name + "_count", labels, count);
  };

  const std::lock_guard lock(state_->mutex);
  for (const auto& [name, family] : state_->families) {
    text += Heading(name, kMetricTypeNames[family.by_labels.begin()->second.index()], family.help);
    for (const auto& [labels, series] : family.by_labels) {
      if (const auto* counter = std::get_if<Counter>(&series)) text += Sample(name, labels, counter->value());
      if (const auto* gauge = std::get_if<Gauge>(&series)) text += Sample(name, labels, gauge->value());
      if (const auto* age = std::get_if<Age>(&series)) add_age(name, labels, *age);
      if (const auto* histogram = std::get_if<Histogram>(&series)) add_histogram(name, labels, *histogram);
    }
  }
  return text;
}

}  // namespace manx
