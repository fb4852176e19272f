// Watermarks and captions.
#pragma once

#include "media/encoder/image/pixels.h"
#include "media/encoder/task.h"

namespace manx::media::encoder {

struct Overlay {
  VImage image;  // With alpha.
  int left = 0;
  int top = 0;
};

Overlay WatermarkOn(Size canvas, const Context& context, const Path& file, const Watermark& spec);
// `caption` has some text.
Overlay CaptionOn(Size canvas, const Context& context, const Caption& caption);

VImage Covered(const VImage& image, const Overlay& overlay);

}  // namespace manx::media::encoder
