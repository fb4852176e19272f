// One component of a picture, such as its brightness, and Lanczos resampling of it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace manx::media::encoder {

// Where a plane's samples lie along one side of the picture: sample i covers start + i * step and the step that
// follows, in the full picture's pixels. So reduced, subsampled and cropped planes all line up without rounding.
struct Axis {
  int count = 0;
  double start = 0;
  double step = 1;

  [[nodiscard]] double end() const { return start + count * step; }
};

class Plane {
 public:
  // Rows and columns are allocated in multiples of this, so code may work in whole blocks.
  static constexpr int kBlock = 64;

  // The samples have no particular value.
  Plane(Axis across, Axis down);

  [[nodiscard]] std::uint8_t* Row(int row) { return samples_.get() + stride_ * row; }
  [[nodiscard]] const std::uint8_t* Row(int row) const { return samples_.get() + stride_ * row; }
  [[nodiscard]] std::ptrdiff_t stride() const { return stride_; }

  Axis x;
  Axis y;

 private:
  std::ptrdiff_t stride_;
  std::unique_ptr<std::uint8_t[]> samples_;
};

// Accurate to a level or so while the new steps are at most 8 times the old.
Plane Resample(const Plane& source, Axis x, Axis y);

// The plane as EXIF's `orientation` shows it. `width` and `height` are the full picture's, as stored.
Plane Oriented(const Plane& source, int orientation, int width, int height);

}  // namespace manx::media::encoder
