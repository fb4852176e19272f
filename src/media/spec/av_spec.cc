#include "media/spec/av_spec.h"

#include <algorithm>

#include "base/text.h"

namespace manx::media {
namespace {

constexpr int kThumbsMax = 999;

struct Preset {
  FfmpegOptions options;
  Size size;
};

using Presets = std::map<std::string, Preset>;

FfmpegOptions With(FfmpegOptions base, FfmpegOptions over) {
  over.merge(base);
  return over;
}

Presets MakeVideoPresets() {
  const FfmpegOptions mp4{{"f", "mp4"},           {"c:v", "libx264"}, {"crf", "23"},   {"preset", "veryfast"},
                          {"pix_fmt", "yuv420p"}, {"c:a", "aac"},     {"b:a", "128k"}, {"movflags", "+faststart"}};
  const FfmpegOptions hevc = With(mp4, {{"c:v", "libx265"}, {"crf", "28"}, {"tag:v", "hvc1"}});
  const FfmpegOptions webm{{"f", "webm"},          {"c:v", "libvpx-vp9"}, {"crf", "33"},
                           {"b:v", "0"},           {"cpu-used", "5"},     {"row-mt", "1"},
                           {"pix_fmt", "yuv420p"}, {"c:a", "libopus"},    {"b:a", "96k"}};
  FfmpegOptions hls = With(mp4, {{"f", "hls"}, {"hls_time", "6"}});
  hls.erase("movflags");
  Presets presets{{"", {mp4}},
                  {"empty", {}},
                  {"webm", {webm}},
                  {"vp9", {webm}},
                  {"hevc", {hevc}},
                  {"ipad", {mp4, {1024, 768}}},
                  {"ipad-low", {mp4, {640, 480}}},
                  {"ipad-high", {mp4, {1280, 720}}},
                  {"iphone", {mp4, {480, 320}}},
                  {"iphone-low", {mp4, {480, 320}}},
                  {"iphone-high", {mp4, {960, 640}}},
                  {"android", {mp4, {480, 320}}},
                  {"android-low", {mp4, {480, 320}}},
                  {"android-high", {mp4, {1280, 720}}}};
  const std::map<std::string, Size> sizes{{"240p", {426, 240}},  {"270p", {480, 270}},    {"360p", {640, 360}},
                                          {"480p", {854, 480}},  {"540p", {960, 540}},    {"576p", {1024, 576}},
                                          {"720p", {1280, 720}}, {"1080p", {1920, 1080}}, {"1440p", {2560, 1440}},
                                          {"4k", {3840, 2160}},  {"8k", {7680, 4320}}};
  const std::map<std::string, FfmpegOptions> families{{"web/mp4/", mp4}, {"web/mp4-x265/", hevc}, {"web/webm/", webm},
                                                      {"webm-", webm},   {"vp9-", webm},          {"hls-", hls},
                                                      {"hls/", hls}};
  for (const auto& [family, options] : families) {
    for (const auto& [name, size] : sizes) presets[family + name] = {options, size};
  }
  return presets;
}

Presets MakeAudioPresets() {
  Presets presets{{"mp3", {{{"f", "mp3"}, {"c:a", "libmp3lame"}, {"b:a", "128k"}}}},
                  {"aac", {{{"f", "ipod"}, {"c:a", "aac"}, {"b:a", "128k"}, {"movflags", "+faststart"}}}},
                  {"alac", {{{"f", "ipod"}, {"c:a", "alac"}}}},
                  {"ogg", {{{"f", "ogg"}, {"c:a", "libvorbis"}}}},
                  {"opus", {{{"f", "opus"}, {"c:a", "libopus"}, {"b:a", "96k"}}}},
                  {"flac", {{{"f", "flac"}, {"c:a", "flac"}}}},
                  {"wav", {{{"f", "wav"}, {"c:a", "pcm_s16le"}}}}};
  for (const auto& [name, preset] : Presets(presets)) presets["audio/" + name] = preset;
  presets["empty"] = {};
  return presets;
}

Preset ReadPreset(Parameters& parameters, const Presets& presets, std::string_view fallback) {
  const std::string name = parameters.Text("preset", fallback);
  parameters.Text("ffmpeg_stack");  // Most instructions name one, and there is only one here.
  if (const auto found = presets.find(name); found != presets.end()) return found->second;
  std::vector<std::string> known;
  for (const auto& each : presets) {
    if (!each.first.empty()) known.push_back(each.first);
  }
  parameters.Reject("preset", fmt::format("is {}, which is no preset{}", Quote(name), Suggest(name, known)));
  return {};
}

std::string ValueOf(const FfmpegOptions& options, const std::string& name) {
  return options.contains(name) ? options.at(name) : "";
}

int ReadRightAngle(Parameters& parameters) {
  const int degrees = parameters.Int("rotate", 0, 360, 0);
  if (degrees % 90 != 0) parameters.Reject("rotate", "must be 0, 90, 180, 270 or 360");
  return degrees % 360;
}

}  // namespace

TranscodeSpec TranscodeSpec::ReadVideo(Parameters& parameters) {
  static const Presets kPresets = MakeVideoPresets();
  // Options that choose a container or a codec may not suit the default's.
  const Json& raw = parameters.Take("ffmpeg");
  const auto chooses = [&](const char* name) { return raw.contains(name); };
  const bool own_format = std::ranges::any_of(std::array{"f", "c", "codec", "c:v", "codec:v", "vcodec"}, chooses);
  Preset preset = ReadPreset(parameters, kPresets, own_format ? "empty" : "");
  TranscodeSpec spec{std::move(preset.options), ReadFraming(parameters, "pad"),
                     ReadColour(parameters, "background", "black")};
  if (spec.framing.size.width == 0) spec.framing.size.width = preset.size.width;
  if (spec.framing.size.height == 0) spec.framing.size.height = preset.size.height;
  spec.obey_rotation = parameters.Text("rotate") != "false";
  if (spec.obey_rotation) spec.degrees = ReadRightAngle(parameters);
  spec.watermark = Watermark::Read(parameters);
  ReadFfmpegOptions(parameters, spec.options);
  const std::string codec = ValueOf(spec.options, "c:v");
  spec.options.emplace("f", codec.find("vp") != std::string::npos ? "webm" : "mp4");
  for (const char* key : {"width", "height", "crop", "rotate", "watermark_url"}) {
    if (codec == "copy" && parameters.Has(key)) parameters.Reject(key, "cannot change a video that is copied");
  }
  if (own_format && !parameters.Has("preset") && codec != "copy" && codec != "gif" && spec.options["f"] != "gif") {
    spec.options.insert({{"pix_fmt", "yuv420p"}, {"movflags", "+faststart"}});
  }
  return spec;
}

TranscodeSpec TranscodeSpec::ReadAudio(Parameters& parameters) {
  static const Presets kPresets = MakeAudioPresets();
  TranscodeSpec spec{ReadPreset(parameters, kPresets, parameters.Has("ffmpeg") ? "empty" : "mp3").options};
  if (const int bitrate = parameters.Int("bitrate", 6000, 10'000'000, 0); bitrate > 0)
    spec.options["b:a"] = std::to_string(bitrate);
  if (const int rate = parameters.Int("sample_rate", 1000, 384'000, 0); rate > 0)
    spec.options["ar"] = std::to_string(rate);
  ReadFfmpegOptions(parameters, spec.options);
  spec.options["vn"] = "";
  const std::string codec = ValueOf(spec.options, "c:a");
  // Matroska holds any codec.
  std::string container = codec.empty() || codec == "mp3" ? "mp3" : codec.starts_with("pcm_") ? "wav" : "matroska";
  for (const auto& [name, preset] : kPresets) {
    if (!codec.empty() && ValueOf(preset.options, "c:a") == codec) container = preset.options.at("f");
  }
  constexpr std::array kOpusRates{"", "8000", "12000", "16000", "24000", "48000"};
  if (codec == "libopus" && std::ranges::find(kOpusRates, ValueOf(spec.options, "ar")) == kOpusRates.end()) {
    parameters.Reject("sample_rate", "must be 8000, 12000, 16000, 24000 or 48000 for Opus");
  }
  spec.options.emplace("f", container);
  return spec;
}

ThumbsSpec ThumbsSpec::Read(Parameters& parameters) {
  ThumbsSpec spec;
  const int count = parameters.Int("count", 1, kThumbsMax, 8);
  for (const std::string& text : parameters.Texts("offsets")) {
    const auto offset = MeasureOf(text);
    if (!offset)
      parameters.Reject("offsets", fmt::format("has {}, which is neither seconds nor a percentage", Quote(text)));
    spec.offsets.push_back(offset.value_or(Measure()));
  }
  if (spec.offsets.size() > kThumbsMax) parameters.Reject("offsets", fmt::format("has over {} entries", kThumbsMax));
  if (spec.offsets.empty()) {
    for (int i = 1; i <= count; ++i) spec.offsets.push_back({100.0 * i / (count + 1), true});
  }
  spec.picture.framing = ReadFraming(parameters, "pad");
  spec.picture.format = parameters.Choice("format", {"jpeg", "jpg", "png"}) == "png" ? "png" : "jpg";
  spec.picture.background = ReadColour(parameters, "background", "black");
  spec.picture.degrees = ReadRightAngle(parameters);
  parameters.Text("ffmpeg_stack");
  return spec;
}

}  // namespace manx::media
