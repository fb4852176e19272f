#pragma once

#include <array>
#include <string>
#include <vector>

#include "media/encoder/image/pixels.h"
#include "media/encoder/task.h"

namespace manx::media::encoder {

// A tiny copy of a picture, from which its colours are judged.
class Swatch {
 public:
  static Size SizeFor(Size picture);

  // `image` has at most the size that SizeFor() gives.
  explicit Swatch(const VImage& image);

  // average_color, and what the task's wishes add.
  [[nodiscard]] Json Describe(const Task& task) const;
  [[nodiscard]] std::string BlurHash(PlaceholderSpec spec) const;

 private:
  using Pixel = std::array<int, 4>;

  [[nodiscard]] std::vector<std::string> DominantColours() const;

  Size size_;
  std::vector<Pixel> pixels_;
};

}  // namespace manx::media::encoder
