// Line charts as SVG, for a page that styles the classes: a line's `look`, "grid" and "legend".
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace manx::load {

std::string EscapeHtml(std::string_view text);

struct Point {
  double x;
  double y;
};

struct Line {
  std::string name;  // For the legend, which one line does not need.
  std::string look;
  std::vector<Point> points;
};

struct Tick {
  double place;
  std::string label;
};

struct Chart {
  [[nodiscard]] std::string Html() const;

  std::string title;  // For those who cannot see it.
  int width = 960;
  int height = 280;
  std::vector<Line> lines;
  std::function<std::string(double)> spell_y;
  bool log_y = false;
  std::vector<Tick> x_ticks;  // By default x is in seconds, from 0.
};

}  // namespace manx::load
