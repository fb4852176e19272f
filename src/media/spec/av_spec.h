// The parameters and presets of the robots that read video and sound.
#pragma once

#include <vector>

#include "media/spec/ffmpeg_options.h"
#include "media/spec/image_spec.h"

namespace manx::media {

struct TranscodeSpec {
  static TranscodeSpec ReadVideo(Parameters& parameters);
  static TranscodeSpec ReadAudio(Parameters& parameters);

  FfmpegOptions options;
  Framing framing;
  Colour background;
  int degrees = 0;  // Clockwise, after the turn that the file asks for.
  bool obey_rotation = true;
  Watermark watermark;
};

struct ThumbsSpec {
  static ThumbsSpec Read(Parameters& parameters);

  std::vector<Measure> offsets;
  ResizeSpec picture;
};

}  // namespace manx::media
