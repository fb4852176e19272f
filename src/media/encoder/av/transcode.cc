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
  Output segments{playlist.path.string() + ".ts", "ts", "video/mp2t", playlist.meta};
  const std::string stored = segments.path.filename();
  const std::string shown =
      UrlName(CleanName(std::string(BaseNameOf(TextOf(task.inputs.front().facts, "name"))) + ".ts"));
  std::string text = ReadFile(playlist.path);
  for (std::size_t at = 0; (at = text.find(stored, at)) != std::string::npos; at += shown.size())
    text.replace(at, stored.size(), shown);
  WriteFile(playlist.path, text);
  return {playlist, segments};
}

bool MayTrim(const FfmpegOptions& options) {
  return std::ranges::any_of(std::array{"t", "to", "ss", "frames:v", "shortest", "vf", "af", "map"},
                             [&](const char* name) { return options.contains(name); });
}

// A header still gives the whole length. Without a complaint, a video's other streams may be what is longer.
bool IsCutShort(const AvInput& input, const AvInput& written, bool complained) {
  return (complained || input.video() == nullptr) &&
         input.format()->duration_estimation_method != AVFMT_DURATION_FROM_BITRATE &&
         written.duration() < input.duration() * 0.9 - 0.2;
}

void SuitOptions(const AvInput& input, FfmpegOptions& options) {
  const auto value = [&](const char* name) { return options.contains(name) ? options[name] : ""; };
  const std::string container = value("f");
  if (container != "mp4" && container != "mov" && container != "ipod") options.erase("movflags");
  if (container == "gif") options["an"] = "";
  if (input.duration() > 0 && NumberOf(value("ss")) >= input.duration()) {
    throw TaskError(fmt::format("ffmpeg.ss is past its end, which is at {:.1f} s", input.duration()));
  }
  if (options.contains("an") || value("c:a") == "copy") return;
  AvInput::CheckCodec(input.audio());
  // Opus refuses Dolby's names for the surround channels.
  if (value("c:a") == "libopus" || (value("c:a").empty() && (container == "webm" || container == "opus"))) {
    const std::string own = value("af");
    options["af"] = own + (own.empty() ? "" : ",") + "aformat=channel_layouts=7.1|5.1|stereo|mono";
  }
}

Outputs Transcode(const Context& context, const Task& task, const AvInput& input, Words words, FfmpegOptions options,
                  bool may_trim) {
  const std::string container = options.at("f");
  const Format& format = *FormatOfExtension(ExtensionOfContainer(container));
  Output output{context.NewBlob(), std::string(format.extension), std::string(format.mime)};
  SuitOptions(input, options);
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
  const std::string complaint = RunFfmpeg(words, [&](double seconds) {
    if (input.duration() > 0) context.report_progress(seconds / input.duration());
  });
  const AvInput written(container == "hls" ? Path(output.path.string() + ".ts") : output.path);
  if (written.video() != nullptr) context.CheckSize(written.size(true));
  if (!may_trim && IsCutShort(input, written, !complaint.empty())) {
    throw TaskError(fmt::format("it is truncated: it should last {:.1f} s, and ends after {:.1f}", input.duration(),
                                written.duration()));
  }
  if (!complaint.empty() && complaint.find(context.folder.string()) == std::string::npos)
    output.warning = "part of it may be damaged: " + complaint;
  if (!task.Wishes("nothing")) output.meta = written.Describe();
  return container == "hls" ? FinishHls(task, output) : Outputs{output};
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

  const bool may_trim = MayTrim(options);
  Words words;
  Words words_after;  // All the inputs.
  AddInput(words, context, task.inputs.front().path);
  const Input* sound = task.InputAs("audio");
  if (sound != nullptr) AddInput(words, context, sound->path);
  std::string video = fmt::format("0:{}", input.video()->index);
  const bool copies = options.contains("c:v") && options["c:v"] == "copy";
  const Input* mark = task.InputAs("watermark");
  if (copies && mark != nullptr) throw TaskError("a video that is copied cannot take a watermark");
  if (!copies && !options.contains("vn")) {
    AvInput::CheckCodec(input.video());
    std::string graph = fmt::format("[{}]{}", video, Framed(spec, turned, placement));
    if (input.is_hdr() && options.contains("pix_fmt") && options["pix_fmt"] == "yuv420p") {
      graph.append(",").append(kToneMap);
      Add(words_after, {"-color_primaries", "bt709", "-color_trc", "bt709", "-colorspace", "bt709"});
    }
    if (mark != nullptr) {
      const Overlay overlay = WatermarkOn({Even(placement.canvas.width), Even(placement.canvas.height)}, context,
                                          mark->path, spec.watermark);
      const Path scaled = context.NewBlob();
      overlay.image.pngsave(scaled.c_str());
      AddInput(words, context, scaled, "png_pipe");
      graph += fmt::format("[base];[base][{}:v]overlay={}:{}", sound == nullptr ? 1 : 2, overlay.left, overlay.top);
    }
    // The user's filters come last, so that a size of their own holds.
    if (const auto own = options.extract("vf")) graph += "," + own.mapped();
    video = "[framed]";
    Add(words_after, {"-filter_complex", graph + video});
    // Otherwise frames are repeated up to the stated rate, which for a browser's recording is 1,000.
    if (!options.contains("r")) options.emplace("vsync", "vfr");
  }
  words.insert(words.end(), words_after.begin(), words_after.end());
  const auto map = options.extract("map");
  if (!map || !map.mapped().starts_with("0:a") || video == "[framed]") Add(words, {"-map", video});
  if (!map || map.mapped() == "0") Add(words, {"-map", sound == nullptr ? "0:a:0?" : "1:a:0"});
  if (map && map.mapped().starts_with("0:a")) Add(words, {"-map", map.mapped()});
  return Transcode(context, task, input, std::move(words), std::move(options), may_trim);
}

Outputs EncodeAudio(const Context& context, const Task& task) {
  const AvInput input(task.inputs.front().path);
  if (input.audio() == nullptr) return {};
  Words words;
  AddInput(words, context, task.inputs.front().path);
  // Ogg keeps its tags with the stream.
  if (std::string_view(input.format()->iformat->name) == "ogg" && input.video() == nullptr)
    Add(words, {"-map_metadata", "0:s:a:0"});
  const FfmpegOptions options = task.Read(TranscodeSpec::ReadAudio).options;
  return Transcode(context, task, input, std::move(words), options, MayTrim(options));
}

}  // namespace manx::media::encoder
