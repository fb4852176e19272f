#include "load/report/spelling.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "load/plan/schedule.h"

namespace manx::load {
namespace {

std::string ThreeDigits(double value) {
  return fmt::format("{:.{}f}", value, value >= 99.95 || value == 0 ? 0 : value >= 9.995 ? 1 : 2);
}

}  // namespace

std::string SpellTime(Nanos time) {
  const double seconds = Seconds(time);
  if (seconds >= 0.9995) return ThreeDigits(seconds) + " s";
  return seconds >= 0.9995e-3 ? ThreeDigits(seconds * 1e3) + " ms" : ThreeDigits(seconds * 1e6) + " µs";
}

std::string SpellCount(std::uint64_t count) {
  return count < 1000 ? std::to_string(count) : fmt::format("{},{:03}", SpellCount(count / 1000), count % 1000);
}

std::string SpellAmount(double amount) {
  for (const auto& [unit, mark] : {std::pair{1e12, 'T'}, {1e9, 'G'}, {1e6, 'M'}, {1e3, 'k'}}) {
    if (std::abs(amount) >= unit * 0.9995) return fmt::format("{:.3g}{}", amount / unit, mark);
  }
  return fmt::format("{:.3g}", amount);
}

double Ratio(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

std::string SpellShare(std::uint64_t part, std::uint64_t whole) {
  return fmt::format("{:.3g}%", 100 * Ratio(part, whole));
}

std::string SpellTable(const Table& table) {
  std::vector<std::size_t> widths(table.front().size());
  for (const auto& row : table) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] =
          std::max<std::size_t>(widths[i], std::ranges::count_if(row[i], [](char c) { return (c & 0xC0) != 0x80; }));
    }
  }
  std::string text;
  for (const auto& row : table) {
    text += fmt::format("{:<{}}", row.front(), widths.front());
    for (std::size_t i = 1; i < row.size(); ++i) text += fmt::format("  {:>{}}", row[i], widths[i]);
    text += '\n';
  }
  return text;
}

}  // namespace manx::load
