// The last stages of a new picture: padding, blur, overlays, and the file.
#pragma once

#include "media/encoder/image/pixels.h"
#include "media/encoder/task.h"

namespace manx::media::encoder {

// `frames` have the size `placement.scaled`, and `spec.format` is set. `header`, which may be null, is the original's,
// for its timing and its metadata.
Output Render(const Context& context, const Task& task, const ResizeSpec& spec, const Placement& placement,
              std::vector<VImage> frames, const VImage& header);

// The metadata that every new picture has, apart from its colours.
Json DescribeRendition(Size size, int frames, const VImage& header);

}  // namespace manx::media::encoder
