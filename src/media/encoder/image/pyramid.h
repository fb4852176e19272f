#pragma once

#include <vector>

#include "media/encoder/image/jpeg_codec.h"

namespace manx::media::encoder {

// A decoded JPEG with every size that has been made of it. Each new size is made from the smallest that is still fine
// enough, so ask for the largest first.
class Pyramid {
 public:
  explicit Pyramid(const Planes& decoded);

  Planes Scaled(Window window, Size size, bool halve_colour);

 private:
  std::vector<Planes> levels_;  // For each component; the decoded plane comes first.
};

// Interleaved RGB from planes of one size.
std::vector<std::uint8_t> ToRgb(const Planes& planes);

}  // namespace manx::media::encoder
