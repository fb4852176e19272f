// The parameters of the robots that make pictures. The server reads them to check them, and the encoder to obey.
#pragma once

#include <string>
#include <vector>

#include "media/spec/geometry.h"
#include "media/spec/parameters.h"

namespace manx::media {

struct Colour {
  std::uint8_t red = 0;
  std::uint8_t green = 0;
  std::uint8_t blue = 0;
  std::uint8_t alpha = 255;
};

Colour ReadColour(Parameters& parameters, std::string_view key, std::string_view fallback);
// A number or a percentage, not below 0.
std::optional<Measure> MeasureOf(const Json& value);
// width, height, resize_strategy, zoom, gravity and crop.
Framing ReadFraming(Parameters& parameters, std::string_view default_strategy);

struct Caption {
  std::string text;
  std::string font;
  int size = 0;
  int rotate = 0;
  Colour colour;
  Colour background;
  int stroke_width = 0;
  Colour stroke;
  Gravity place;
  int x_offset = 0;
  int y_offset = 0;
};

struct Watermark {
  static Watermark Read(Parameters& parameters);

  // The size that a mark of `own` takes on `canvas`.
  [[nodiscard]] Size SizeOn(Size canvas, Size own) const;
  // One of `places`, at random.
  [[nodiscard]] Gravity PickPlace() const;

  std::string url;
  std::vector<Gravity> places;
  double share = 0;  // Of the canvas; 0 keeps the mark's own size.
  int x_offset = 0;
  int y_offset = 0;
  double opacity = 1;
};

struct ResizeSpec {
  static ResizeSpec Read(Parameters& parameters);

  Framing framing;
  std::string format;  // An extension, or empty for the input's.
  int quality = 92;
  bool strip = false;
  bool obey_exif = true;
  double degrees = 0;  // Clockwise, after EXIF's turn. From 0 to below 360.
  Colour background{255, 255, 255};
  bool flatten = true;
  int frame = 0;  // From 1; 0 is all.
  bool progressive = false;
  double blur_sigma = 0;
  std::vector<Caption> captions;
  Watermark watermark;
};

struct OptimizeSpec {
  static OptimizeSpec Read(Parameters& parameters);

  bool thorough = false;
  bool progressive = false;
  bool keep_metadata = true;
  bool lossy = false;
};

struct PlaceholderSpec {
  static PlaceholderSpec Read(Parameters& parameters);

  int components_x = 4;
  int components_y = 3;
};

}  // namespace manx::media
