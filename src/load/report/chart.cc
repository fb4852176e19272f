#include "load/report/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "base/text.h"

namespace manx::load {
namespace {

constexpr double kLeft = 62;
constexpr double kRight = 40;
constexpr double kTop = 10;
constexpr double kBottom = 24;
constexpr double kLogFloor = 1e-6;
constexpr std::size_t kDottedMax = 30;

// Round numbers from 0 or below to `high` or above.
std::vector<double> EvenTicks(double low, double high, int count) {
  const double rough = high > low ? (high - low) / count : 1;
  const double power = std::pow(10, std::floor(std::log10(rough)));
  const double step = power * (rough <= power ? 1 : rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
  std::vector<double> ticks{std::floor(low / step) * step};
  while (ticks.size() < 2 || ticks.back() < high)
    ticks.push_back(ticks.front() + static_cast<double>(ticks.size()) * step);
  return ticks;
}

std::vector<double> LogTicks(double low, double high) {
  const std::vector<double> steps = high / low > 300 ? std::vector<double>{1} : std::vector<double>{1, 2, 5};
  std::vector<double> ticks;
  for (int power = static_cast<int>(std::floor(std::log10(low)));; ++power) {
    for (const double step : steps) {
      const double tick = step * std::pow(10, power);
      if (tick <= low) ticks.clear();
      ticks.push_back(tick);
      if (tick >= high && ticks.size() > 1) return ticks;
    }
  }
}

std::vector<Tick> TimeTicks(double last, int count) {
  const bool in_minutes = last > 240;
  std::vector<Tick> ticks;
  for (const double tick : EvenTicks(0, in_minutes ? last / 60 : last, count)) {
    if (const double place = in_minutes ? tick * 60 : tick; place <= last * 1.01)
      ticks.push_back({place, fmt::format("{:g} {}", tick, in_minutes ? "min" : "s")});
  }
  return ticks;
}

}  // namespace

std::string EscapeHtml(std::string_view text) {
  std::string escaped;
  for (; !text.empty(); text.remove_prefix(std::max<std::size_t>(Utf8CharacterBytes(text), 1))) {
    const bool is_markup = std::string_view("<>&\"'").find(text.front()) != std::string_view::npos;
    const std::size_t bytes = Utf8CharacterBytes(text);
    escaped += is_markup    ? fmt::format("&#{};", static_cast<int>(text.front()))
               : bytes == 0 ? "?"
                            : std::string(text.substr(0, bytes));
  }
  return escaped;
}

std::string Chart::Html() const {
  double last = x_ticks.empty() ? 1 : x_ticks.back().place;
  double low = log_y ? HUGE_VAL : 0;
  double high = log_y ? kLogFloor : 0;
  for (const Line& line : lines) {
    for (const auto& [x, y] : line.points) {
      last = std::max(last, x);
      low = std::min(low, y);
      high = std::max(high, y);
    }
  }
  const std::vector<double> y_ticks =
      log_y ? LogTicks(std::clamp(low, kLogFloor, high), high) : EvenTicks(low, high, height / 55);
  const auto scaled = [&](double y) { return log_y ? std::log(std::max(y, kLogFloor)) : y; };
  const auto across = [&](double x) { return kLeft + (width - kLeft - kRight) * std::max(x, 0.0) / last; };
  const auto down = [&](double y) {
    return kTop + (height - kTop - kBottom) * (scaled(y_ticks.back()) - scaled(y)) /
                      (scaled(y_ticks.back()) - scaled(y_ticks.front()));
  };

  std::string html = lines.size() > 1 ? R"(<p class="legend">)" : "";
  for (const Line& line : lines)
    html += lines.size() > 1 ? fmt::format(R"(<span class="{}">{}</span>)", line.look, EscapeHtml(line.name)) : "";
  html += fmt::format(R"({}<svg viewBox="0 0 {} {}" role="img" aria-label="{}">)", lines.size() > 1 ? "</p>" : "",
                      width, height, EscapeHtml(title));
  for (const double tick : y_ticks) {
    html += fmt::format(
        R"(<path class="grid" d="M{0} {1:.1f}H{2}"/><text x="{3}" y="{1:.1f}" dy="4" text-anchor="end">{4}</text>)",
        kLeft, down(tick), width - kRight, kLeft - 8, spell_y(tick));
  }
  for (const auto& [place, label] : x_ticks.empty() ? TimeTicks(last, width / 90) : x_ticks) {
    html += fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)", across(place), height - 5, label);
  }
  for (const Line& line : lines) {
    html += fmt::format(R"(<g class="{}"><polyline points=")", line.look);
    for (const auto& [x, y] : line.points) html += fmt::format("{:.1f},{:.1f} ", across(x), down(y));
    html += R"("/>)";
    for (const auto& [x, y] : std::span(line.points).first(line.points.size() <= kDottedMax ? line.points.size() : 0)) {
      html += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.5"><title>{} {}</title></circle>)", across(x),
                          down(y), EscapeHtml(line.name), spell_y(y));
    }
    html += "</g>";
  }
  return html + "</svg>";
}

}  // namespace manx::load
