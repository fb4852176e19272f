#include "load/scraper.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <condition_variable>

#include "base/text.h"
#include "net/http_client.h"
#include "net/syntax.h"

namespace manx::load {
namespace {

constexpr std::size_t kSeriesMax = 200;
constexpr std::size_t kNameBytesMax = 300;
constexpr int kSamplesMax = 1000;

bool IsWatched(std::string_view name, bool may_be_gauge) {
  constexpr std::array kWords{"resident",   "rss",         "heap_inuse", "open_fds",   "descriptors", "threads",
                              "goroutines", "connections", "queue",      "pending",    "backlog",     "waiting",
                              "in_flight",  "inflight",    "_lag",       "assemblies", "anonymous"};
  constexpr std::array kNotGauges{"_total", "_count", "_sum", "_bucket", "_created"};
  if (name == kCpuSeries) return true;
  return may_be_gauge && std::ranges::none_of(kNotGauges, [&](const char* end) { return name.ends_with(end); }) &&
         std::ranges::any_of(kWords, [&](const char* word) { return name.find(word) != std::string_view::npos; });
}

void Keep(std::string_view text, double second, Scraped& scraped) {
  for (const auto& [name, value] : WatchedSeries(text)) {
    if (scraped.series.size() >= kSeriesMax && !scraped.series.contains(name)) continue;
    std::vector<Sample>& samples = scraped.series[name];
    if (samples.empty() || samples.back().second < second) samples.push_back({second, value});
  }
}

}  // namespace

std::vector<std::pair<std::string, double>> WatchedSeries(std::string_view text) {
  std::vector<std::pair<std::string, double>> found;
  for (std::string_view other_family; !text.empty();) {
    std::string_view line = Trim(net::TakeUntil(text, '\n'));
    if (line.starts_with("# TYPE ") && !line.ends_with(" gauge") && !line.ends_with(" untyped"))
      other_family = line.substr(7, line.rfind(' ') - 7);
    const std::string_view name = line.substr(0, line.find_first_of("{ \t"));
    const std::size_t end = line.substr(name.size()).starts_with('{') ? line.rfind('}') + 1 : name.size();
    if (line.starts_with('#') || end == 0 || end > kNameBytesMax || !IsWatched(name, name != other_family)) continue;
    const std::string_view written = Trim(line.substr(end));
    double value = 0;
    if (std::from_chars(written.data(), written.data() + written.size(), value).ec == std::errc() &&
        std::abs(value) < 1e30)
      found.emplace_back(line.substr(0, end), value);
  }
  // If there are too many, the process's own are the ones to keep.
  std::ranges::stable_partition(found, [](const auto& each) { return each.first.starts_with("process_"); });
  return found;
}

Scraper::Scraper(std::string url, const std::vector<Header>& headers, const Plan& plan, Instant zero, Nanos duration) {
  net::HttpCall call{.url = std::move(url),
                     .timeout = std::chrono::seconds(2),
                     .insecure = plan.insecure,
                     .authorities = plan.authorities};
  for (const auto& [name, value] : headers) call.headers.emplace_back(name, value);
  const Nanos period = std::max<Nanos>(std::chrono::seconds(1), duration / kSamplesMax);
  thread_ = std::jthread([this, call = std::move(call), zero, period](const std::stop_token& stop) {
    net::HttpClient client;
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleep;
    for (Instant next = zero; !stop.stop_requested(); next = std::max(next + period, Instant::clock::now())) {
      sleep.wait_until(lock, stop, next, [] { return false; });
      const auto reply = client.Send(call);
      if (reply && reply->status == 200) {
        Keep(reply->body, Seconds(Instant::clock::now() - zero), scraped_);
        continue;
      }
      ++scraped_.failures;
      scraped_.last_failure = reply ? fmt::format("status {}", reply->status) : reply.error().message;
      if (reply && reply->status / 100 == 4 && scraped_.series.empty()) return;
    }
  });
}

Scraped Scraper::Finish() {
  thread_ = {};
  return std::move(scraped_);
}

}  // namespace manx::load
