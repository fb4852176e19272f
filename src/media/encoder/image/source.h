#pragma once

#include <exception>
#include <map>
#include <optional>

#include "media/encoder/image/pixels.h"
#include "media/encoder/image/pyramid.h"
#include "media/encoder/task.h"

namespace manx::media::encoder {

// Also shuts off every loader of libvips but those for JPEG, PNG, WebP, GIF and HEIF.
void StartVips();
bool IsReadablePicture(std::string_view mime);

// A picture file, decoded once for all who read it and no larger than they need. Everyone calls Need() before anyone
// asks for pixels. Wherever `upright` is true, sizes and windows are those that EXIF's orientation shows.
class Source {
 public:
  // Reads the header.
  Source(const Context& context, const Path& path);

  [[nodiscard]] const VImage& header() const { return header_; }
  [[nodiscard]] const std::string& extension() const { return extension_; }
  [[nodiscard]] int frames() const { return frames_; }
  [[nodiscard]] Size size(bool upright) const;

  // Someone will scale `window` to `size`, for the first `frames`.
  void Need(bool upright, Window window, Size size, int frames);

  // In sRGB.
  VImage Pixels(bool upright, int frame, Window window, Size size);
  // For a JPEG in sRGB; none for any other file.
  Planes JpegPlanes(bool upright, Window window, Size size, bool halve_colour);

 private:
  [[nodiscard]] VImage Load(int frames, int reduction) const;
  void Decode();
  void DecodeWithVips(int reduction);
  Pyramid& PyramidFor(bool upright);

  const Context& context_;
  const Path path_;
  std::string extension_;
  VImage header_;
  int frames_ = 1;
  int orientation_ = 1;

  double scale_x_ = 0;  // The most that anyone needs, along the stored sides.
  double scale_y_ = 0;
  int frames_needed_ = 1;

  std::exception_ptr failure_;
  Planes planes_;
  std::map<int, Pyramid> pyramids_;  // By orientation.
  std::vector<VImage> decoded_;      // When there are no planes: each frame as stored.
};

}  // namespace manx::media::encoder
