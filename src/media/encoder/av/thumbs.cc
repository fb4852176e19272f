#include "media/encoder/av/thumbs.h"

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libswscale/swscale.h>
}

#include <algorithm>
#include <cmath>

#include "media/encoder/av/av_input.h"
#include "media/encoder/av/ffmpeg.h"
#include "media/encoder/image/rendition.h"
#include "media/spec/av_spec.h"

namespace manx::media::encoder {
namespace {

// A frame this little further on is reached sooner by decoding than by seeking.
constexpr double kNearSeconds = 2;

template <typename T, void (*kFree)(T**)>
struct Free {
  void operator()(T* owned) const { kFree(&owned); }
};
template <typename T, void (*kFree)(T**)>
using Owned = std::unique_ptr<T, Free<T, kFree>>;

class FrameReader {
 public:
  FrameReader(const Context& context, const AvInput& input) : format_(input.format()), stream_(*input.video()) {
    AvInput::CheckCodec(&stream_);
    const AVCodec* codec = avcodec_find_decoder(stream_.codecpar->codec_id);
    decoder_.reset(avcodec_alloc_context3(codec));
    CheckAv(avcodec_parameters_to_context(decoder_.get(), stream_.codecpar), "set up the decoder");
    decoder_->max_pixels = context.pixels_max;
    CheckAv(avcodec_open2(decoder_.get(), codec, nullptr), "open the decoder");
  }

  // The frame that is on the screen at `seconds`. Times must ascend.
  VImage At(double seconds) {
    const std::int64_t start = stream_.start_time == AV_NOPTS_VALUE ? 0 : stream_.start_time;
    const double unit = av_q2d(stream_.time_base);
    const std::int64_t wanted = start + std::llround(seconds / unit);
    const auto has_frame = [&] { return frame_->width > 0; };
    if (!has_frame() || seconds - last_seconds_ > kNearSeconds) {
      Seek(wanted);
      // In a format without an index, the seek may land where no key frame comes in time.
      if (!Advance() || frame_->best_effort_timestamp > wanted + std::llround(0.1 / unit)) {
        Seek(start - std::llround(1 / unit));
        Advance();
      }
    }
    while (Peek() && next_->best_effort_timestamp <= wanted) Advance();
    if (!has_frame()) throw TaskError("none of its frames can be decoded");
    last_seconds_ = seconds;
    return ToImage();
  }

 private:
  void Seek(std::int64_t time) {
    if (av_seek_frame(format_, stream_.index, time, AVSEEK_FLAG_BACKWARD) < 0)
      av_seek_frame(format_, stream_.index, time, 0);
    avcodec_flush_buffers(decoder_.get());
    has_next_ = false;
  }

  bool Advance() {
    if (!Peek()) return false;
    frame_.swap(next_);
    has_next_ = false;
    return true;
  }

  // Makes `next_` the frame after `frame_`, unless there is none.
  bool Peek() {
    while (!has_next_) {
      const int received = avcodec_receive_frame(decoder_.get(), next_.get());
      has_next_ = received == 0;
      if (has_next_ || received == AVERROR_EOF) break;
      if (av_read_frame(format_, packet_.get()) < 0) {
        if (avcodec_send_packet(decoder_.get(), nullptr) == AVERROR_EOF) return false;
      } else if (packet_->stream_index == stream_.index) {
        avcodec_send_packet(decoder_.get(), packet_.get());
      }
      av_packet_unref(packet_.get());
    }
    return has_next_;
  }

  [[nodiscard]] VImage ToImage() const {
    const AVFrame& frame = *frame_;
    const std::unique_ptr<SwsContext, decltype(&sws_freeContext)> converter(
        sws_getContext(frame.width, frame.height, static_cast<AVPixelFormat>(frame.format), frame.width, frame.height,
                       AV_PIX_FMT_RGB24, SWS_BICUBIC | SWS_FULL_CHR_H_INT | SWS_ACCURATE_RND, nullptr, nullptr,
                       nullptr),
        sws_freeContext);
    if (!converter) throw TaskError("its pixel format is not read here");
    const int* matrix = sws_getCoefficients(frame.colorspace);
    sws_setColorspaceDetails(converter.get(), matrix, frame.color_range == AVCOL_RANGE_JPEG ? 1 : 0, matrix, 1, 0,
                             1 << 16, 1 << 16);
    const std::array<int, 4> strides{3 * frame.width};
    const std::size_t bytes = static_cast<std::size_t>(strides[0]) * frame.height;
    std::vector<std::uint8_t> rgb(bytes + AV_INPUT_BUFFER_PADDING_SIZE);
    const std::array<std::uint8_t*, 4> planes{rgb.data()};
    sws_scale(converter.get(), frame.data, frame.linesize, 0, frame.height, planes.data(), strides.data());
    return FromRgb({rgb.data(), bytes}, {frame.width, frame.height});
  }

  AVFormatContext* format_;
  const AVStream& stream_;
  Owned<AVCodecContext, avcodec_free_context> decoder_;
  Owned<AVPacket, av_packet_free> packet_{av_packet_alloc()};
  Owned<AVFrame, av_frame_free> frame_{av_frame_alloc()};
  Owned<AVFrame, av_frame_free> next_{av_frame_alloc()};
  bool has_next_ = false;
  double last_seconds_ = 0;
};

// Upright, for the videos that need ffmpeg's filters. Null past the last frame.
VImage FrameFromFfmpeg(const Context& context, const Path& path, const AvInput& input, double seconds) {
  const Path frame = context.NewBlob();
  Words words{"-ss", fmt::format("{:.3f}", seconds)};
  AddInput(words, context, path);
  if (input.is_hdr()) Add(words, {"-vf", fmt::format("scale=trunc(iw/2)*2:trunc(ih/2)*2,{}", kToneMap)});
  Add(words, {"-frames:v", "1", "-pix_fmt", "rgb24", "-c:v", "png", "-compression_level", "0", "-f", "image2pipe",
              "file:" + frame.string()});
  RunFfmpeg(words, [](double) {});
  VImage image = std::filesystem::file_size(frame) == 0 ? VImage() : VImage::pngload(frame.c_str()).copy_memory();
  std::filesystem::remove(frame);
  return image;
}

}  // namespace

Outputs Thumbs(const Context& context, const Task& task) {
  const auto spec = task.Read(ThumbsSpec::Read);
  const AvInput input(task.inputs.front().path);
  if (input.video() == nullptr) return {};
  const Size turned = TurnedSize(input.size(true), spec.picture.degrees);
  const Placement placement = OrThrow(Place(turned, spec.picture.framing));
  context.CheckSize(turned);
  context.CheckSize(placement.canvas);
  std::vector<double> times;
  for (const Measure& offset : spec.offsets) {
    if (offset.Of(input.duration()) <= input.duration()) times.push_back(offset.Of(input.duration()));
  }
  std::ranges::sort(times);

  FrameReader reader(context, input);
  Outputs outputs;
  for (const double time : times) {
    VImage frame;
    // ffmpeg gives the first frame from a time on, and there is none at the very end.
    for (const double earlier : {0.0, 0.1, 1.0}) {
      if (frame.is_null() && (input.is_hdr() || input.is_mirrored()))
        frame = FrameFromFfmpeg(context, task.inputs.front().path, input, std::max(time - earlier, 0.0));
    }
    const VImage upright =
        Turned(frame.is_null() ? Turned(reader.At(time), -input.rotation()) : frame, spec.picture.degrees);
    Output output = Render(context, task, spec.picture, placement,
                           {Scaled(upright, turned, placement.window, placement.scaled)}, {});
    output.meta.update({{"thumb_index", outputs.size()}, {"thumb_offset", std::round(time * 1000) / 1000}});
    output.suffix = fmt::format("_{}", outputs.size());
    outputs.push_back(std::move(output));
    context.report_progress(static_cast<double>(outputs.size()) / static_cast<double>(times.size()));
  }
  return outputs;
}

}  // namespace manx::media::encoder
