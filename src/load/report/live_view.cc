#include "load/report/live_view.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "load/plan/schedule.h"
#include "load/report/spelling.h"

namespace manx::load {
namespace {

constexpr std::size_t kBarWidth = 40;

bool CanRedraw() {
  const char* terminal = std::getenv("TERM");  // NOLINT(concurrency-mt-unsafe): nothing sets variables.
  return isatty(STDERR_FILENO) != 0 && terminal != nullptr && std::string_view(terminal) != "dumb";
}

std::string Erasure(std::size_t lines) { return lines == 0 ? "" : fmt::format("\r\x1b[{}A\x1b[J", lines); }

std::string Sparkline(const std::deque<Nanos>& values) {
  constexpr std::array kBlocks{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const Nanos highest = std::max(std::ranges::max(values), Nanos(1));
  std::string line;
  for (const Nanos value : values) line += kBlocks[static_cast<std::size_t>(value * 7 / highest)];
  return fmt::format("{} up to {}", line, SpellTime(highest));
}

}  // namespace

LiveView::LiveView(Nanos duration) : duration_(duration), is_terminal_(CanRedraw()) {}

// NOLINTNEXTLINE(bugprone-exception-escape): only when memory has run out.
LiveView::~LiveView() { std::fputs(Erasure(lines_).c_str(), stderr); }

void LiveView::Add(const Tally& news, Nanos now) {
  recent_.Add(news.Total());
  unfinished_ += news.effort.unfinished;
  if (!drawn_at_) drawn_at_ = now;
  if (now - *drawn_at_ < std::chrono::milliseconds(950)) return;
  Draw(now, Seconds(now - *drawn_at_));
  drawn_at_ = now;
  recent_ = {};
}

void LiveView::Draw(Nanos now, double seconds) {
  const Distribution latency = recent_.Latency();
  requests_ += latency.count();
  errors_ += recent_.failed.count();
  const std::string clock =
      now < Nanos::zero() ? "warming up" : fmt::format("{:.0f} of {:g} s", Seconds(now), Seconds(duration_));
  const std::string flow =
      fmt::format("{}/s ended, {} failed, {} under way", SpellAmount(static_cast<double>(latency.count()) / seconds),
                  SpellCount(recent_.failed.count()), SpellCount(static_cast<std::uint64_t>(unfinished_)));
  const auto spell = [](const Distribution& times) {
    return times.count() == 0 ? "-"
                              : fmt::format("p50 {}, p99 {}, max {}", SpellTime(times.Quantile(0.5)),
                                            SpellTime(times.Quantile(0.99)), SpellTime(times.Quantile(1)));
  };
  if (!is_terminal_) {
    std::fputs(fmt::format("{}: {}; {}\n", clock, flow, spell(latency)).c_str(), stderr);
    return;
  }
  tails_.push_back(latency.Quantile(0.99));
  if (tails_.size() > kBarWidth) tails_.pop_front();
  const auto filled = static_cast<std::size_t>(kBarWidth * std::clamp(Seconds(now) / Seconds(duration_), 0.0, 1.0));
  // Lines are cut and not wrapped, so that their number is known.
  const std::string view = fmt::format(
      "\x1b[?7l{:━<{}}{:─<{}} {}\nnow      {}\nlatency  {}\nserver   {}\np99      {}\nin all   {} requests, {} "
      "failed\n\x1b[?7h",
      "", filled, "", kBarWidth - filled, clock, flow, spell(latency), spell(recent_.server), Sparkline(tails_),
      SpellCount(requests_), SpellCount(errors_));
  std::fputs((Erasure(std::exchange(lines_, std::ranges::count(view, '\n'))) + view).c_str(), stderr);
}

}  // namespace manx::load
