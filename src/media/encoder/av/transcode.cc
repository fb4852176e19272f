#include "media/encoder/av/transcode.h"

extern "C" {
#include <libavformat/avformat.h>
}

#include "media/common/formats.h"
#include "media/common/names.h"
#include "media/encoder/av/av_input.h"
#include "media/encoder/av/ffmpeg.h"
#include "media/encoder/image/overlays.h"
#include "media/spec/av_spec.h"

namespace manx::media::encoder {
namespace {

using Words = std::vector<std::string>;

void Add(Words& words, std::initializer_list<std::string> more) { words.insert(words.end(), more); }

void AddInput(Words& words, const Context& context, const Path& path, const char* demuxers = kDemuxers) {
  Add(words,
      {"-protocol_whitelist", "file", "-format_whitelist", demuxers, "-codec_whitelist", kDecoders, "-max_pixels",
       std::to_string(std::min<std::int64_t>(context.pixels_max, INT_MAX)), "-i", "file:" + path.string()});
}

// 4:2:0 needs even sides.
int Even(int side) { return std::max(2, side / 2 * 2); }

std::string Framed(const TranscodeSpec& spec, Size turned, const Placement& placement) {
  std::string chain = spec.degrees == 90    ? "transpose=clock,"
                      : spec.degrees == 180 ? "hflip,vflip,"
                      : spec.degrees == 270 ? "transpose=cclock,"
                                            : "";
  if (const Window& window = placement.window; window.width < turned.width || window.height < turned.height) {
    // As shares, since the stored pixels may not be square.
    chain +=
        fmt::format("crop=round(iw*{:f}):round(ih*{:f}):round(iw*{:f}):round(ih*{:f}),", window.width / turned.width,
                    window.height / turned.height, window.left / turned.width, window.top / turned.height);
  }
  chain += fmt::format("scale={}:{},setsar=1", Even(placement.scaled.width), Even(placement.scaled.height));
  if (placement.canvas == placement.scaled) return chain;
  return chain + fmt::format(",pad={}:{}:{}:{}:0x{:02x}{:02x}{:02x}", Even(placement.canvas.width),
                             Even(placement.canvas.height), placement.left / 2 * 2, placement.top / 2 * 2,
                             spec.background.red, spec.background.green, spec.background.blue);
}

// One playlist, and one file of segments that it names by byte ranges. The two share a token, so they stay neighbours.
Outputs FinishHls(const Task& task, const Output& playlist) {
  Output segments{playlist.path.string() + ".ts", "ts", "video/mp2t"};
  if (!task.Wishes("nothing")) segments.meta = AvInput(segments.path).Describe();
  const std::string stored = segments.path.filename();
  const std::string shown =
      UrlName(CleanName(std::string(BaseNameOf(TextOf(task.inputs.front().facts, "name"))) + ".ts"));
  std::string text = ReadFile(playlist.path);
  for (std::size_t at = 0; (at = text.find(stored, at)) != std::string::npos; at += shown.size())
    text.replace(at, stored.size(), shown);
  WriteFile(playlist.path, text);
  return {{playlist.path, playlist.extension, playlist.mime, segments.meta}, segments};
}

Outputs Transcode(const Context& context, const Task& task, const AvInput& input, Words words, FfmpegOptions options) {
  const std::string container = options.at("f");
  const Format& format = *FormatOfExtension(ExtensionOfContainer(container));
  Output output{context.NewBlob(), std::string(format.extension), std::string(format.mime)};
  if (container != "mp4" && container != "mov" && container != "ipod") options.erase("movflags");
  if (container == "hls") {
    options.emplace("hls_time", "6");
    Add(words, {"-hls_playlist_type", "vod", "-hls_flags", "single_file", "-hls_segment_filename",
                output.path.string() + ".ts", "-force_key_frames",
                fmt::format("expr:gte(t,n_forced*{})", NumberOf(options["hls_time"]).value_or(6))});
  }
  for (const auto& [name, value] : options) {
    words.push_back("-" + name);
    if (!value.empty()) words.push_back(value);
  }
  Add(words, {"-max_muxing_queue_size", "4096", "file:" + output.path.string()});
  RunFfmpeg(words, [&](double seconds) {
    if (input.duration() > 0) context.report_progress(seconds / input.duration());
  });
  if (container == "hls") return FinishHls(task, output);
  const AvInput written(output.path);
  if (written.video() == nullptr && written.audio() == nullptr) throw TaskError("these options leave nothing of it");
  if (!task.Wishes("nothing")) output.meta = written.Describe();
  return {output};
}

}  // namespace

Outputs EncodeVideo(const Context& context, const Task& task) {
  auto spec = task.Read(TranscodeSpec::ReadVideo);
  FfmpegOptions& options = spec.options;
  const AvInput input(task.inputs.front().path);
  if (input.video() == nullptr) return {};
  // ffmpeg always makes the turn that the file asks for, since only then does it leave the request out of the result.
  if (!spec.obey_rotation) spec.degrees = input.rotation();
  const Size turned = TurnedSize(input.size(true), spec.degrees);
  const Placement placement = OrThrow(Place(turned, spec.framing));
  context.CheckSize(turned);
  context.CheckSize(placement.canvas);

  Words words;
  AddInput(words, context, task.inputs.front().path);
  const Input* sound = task.InputAs("audio");
  if (sound != nullptr) AddInput(words, context, sound->path);
  std::string video = fmt::format("0:{}", input.video()->index);
  const bool copies = options.contains("c:v") && options["c:v"] == "copy";
  if (!copies && !options.contains("vn")) {
    // The user's filters come last, so that a size of their own holds.
    std::string chain = Framed(spec, turned, placement);
    if (const auto own = options.extract("vf")) chain += "," + own.mapped();
    if (const Input* mark = task.InputAs("watermark")) {
      const Overlay overlay = WatermarkOn({Even(placement.canvas.width), Even(placement.canvas.height)}, context,
                                          mark->path, spec.watermark);
      const Path scaled = context.NewBlob();
      overlay.image.pngsave(scaled.c_str());
      AddInput(words, context, scaled, "png_pipe");
      Add(words, {"-filter_complex", fmt::format("[{}]{}[base];[base][{}:v]overlay={}:{}[marked]", video, chain,
                                                 sound == nullptr ? 1 : 2, overlay.left, overlay.top)});
      video = "[marked]";
    } else {
      options["vf"] = chain;
    }
  }
  if (!options.contains("map")) Add(words, {"-map", video, "-map", sound == nullptr ? "0:a:0?" : "1:a:0"});
  if (options["f"] == "gif") options["an"] = "";
  return Transcode(context, task, input, std::move(words), std::move(options));
}

Outputs EncodeAudio(const Context& context, const Task& task) {
  const AvInput input(task.inputs.front().path);
  if (input.audio() == nullptr) return {};
  Words words;
  AddInput(words, context, task.inputs.front().path);
  return Transcode(context, task, input, std::move(words), task.Read(TranscodeSpec::ReadAudio).options);
}

}  // namespace manx::media::encoder
