#include "media/spec/ffmpeg_options.h"

#include <algorithm>

#include "base/text.h"
#include "net/syntax.h"

namespace manx::media {
namespace {

constexpr std::size_t kValueBytesMax = 1000;

// Lists of words, with a space before and after each.
constexpr std::string_view kSwitches = " an vn sn dn shortest ";
constexpr std::string_view kPlainOptions =
    " ac ar aspect b:a b:v bf bufsize channel_layout compression_level cpu-used crf deadline frames:v g hls_time"
    " keyint_min level level:v map_metadata maxrate minrate pix_fmt preset profile:a profile:v q:a q:v qmax qmin r refs"
    " row-mt s sample_fmt sc_threshold ss t tag:v to tune vbr vsync application movflags map ";
constexpr std::string_view kVideoCodecs =
    " copy libx264 h264 libx265 hevc libvpx vp8 libvpx-vp9 vp9 libaom-av1 libsvtav1 mpeg4 libtheora gif ";
constexpr std::string_view kAudioCodecs =
    " copy aac libmp3lame mp3 libopus libvorbis flac alac ac3 pcm_s16le pcm_s24le pcm_f32le ";
constexpr std::string_view kFilters =
    " boxblur bwdif crop eq fade format fps gblur hflip hqdn3d hue negate null pad rotate scale setdar setpts setsar"
    " transpose trim unsharp vflip yadif acompressor adelay afade aformat anull aresample asetpts asetrate atempo atrim"
    " bass dynaudnorm highpass loudnorm lowpass silenceremove treble volume ";

const std::map<std::string, std::string, std::less<>> kSpellings{
    {"vcodec", "c:v"},       {"codec:v", "c:v"},  {"acodec", "c:a"},   {"codec:a", "c:a"},
    {"filter:v", "vf"},      {"filter:a", "af"},  {"b", "b:v"},        {"vb", "b:v"},
    {"ab", "b:a"},           {"qscale:v", "q:v"}, {"qscale:a", "q:a"}, {"vframes", "frames:v"},
    {"profile", "profile:v"}};

const std::map<std::string, std::string, std::less<>> kContainers{
    {"mp4", "mp4"},  {"mov", "mov"},   {"webm", "webm"}, {"matroska", "mkv"}, {"mpegts", "ts"},
    {"hls", "m3u8"}, {"gif", "gif"},   {"mp3", "mp3"},   {"ipod", "m4a"},     {"adts", "aac"},
    {"ogg", "ogg"},  {"opus", "opus"}, {"flac", "flac"}, {"wav", "wav"}};

bool IsAmong(std::string_view words, std::string_view word) {
  return word.find(' ') == std::string_view::npos && words.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

bool HasOnly(std::string_view text, std::string_view marks) {
  return std::ranges::all_of(text, [&](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           marks.find(c) != std::string_view::npos;
  });
}

// One chain of known filters. Without labels, semicolons and backslashes, only a comma outside quotes starts a filter.
Status CheckFilters(std::string_view chain) {
  if (!HasOnly(chain, " _.,:=+-*/()'|#@"))
    return InvalidArgument("may hold one chain of filters, without labels or escapes");
  bool quoted = false;
  for (std::size_t at = 0, start = 0; at <= chain.size(); ++at) {
    if (at < chain.size() && chain[at] == '\'') quoted = !quoted;
    if (at < chain.size() && (quoted || chain[at] != ',')) continue;
    std::string_view filter = chain.substr(start, at - start);
    const std::string_view name = Trim(net::TakeUntil(filter, '='));
    if (!IsAmong(kFilters, name))
      return InvalidArgument("names the filter {}, which is not one of{}", Quote(name),
                             kFilters.substr(0, kFilters.size() - 1));
    // Later versions of ffmpeg read an option's value from a file when a slash precedes its name.
    std::string bare(filter);
    std::erase_if(bare, [](char c) { return c == '\'' || c == ' '; });
    if (bare.starts_with('/') || bare.find(":/") != std::string::npos) return InvalidArgument("cannot name a file");
    start = at + 1;
  }
  if (quoted) return InvalidArgument("has a quote that is not closed");
  return {};
}

Status CheckValue(const std::string& name, const std::string& value) {
  if (value.size() > kValueBytesMax) return InvalidArgument("is over {} bytes", kValueBytesMax);
  if (name == "vf" || name == "af") return CheckFilters(value);
  if (name == "c:v" || name == "c:a") {
    const std::string_view codecs = name == "c:v" ? kVideoCodecs : kAudioCodecs;
    if (IsAmong(codecs, value)) return {};
    return InvalidArgument("is {}, and must be one of {}", Quote(value), Trim(codecs));
  }
  if (name == "f" && !kContainers.contains(value))
    return InvalidArgument("is {}, which is not a container that is allowed", Quote(value));
  const bool is_ratio = name == "r" && value.find_first_not_of("0123456789/") == std::string::npos;
  if (!is_ratio && !HasOnly(value, "_.:+-?"))
    return InvalidArgument("is {}, and must be a plain word or number", Quote(value));
  return {};
}

void ReadOption(Parameters& parameters, const std::string& written, const Json& value, FfmpegOptions& options) {
  const std::string key = "ffmpeg." + written;
  if (value.is_object() && (written == "b" || written == "codec" || written == "c")) {
    for (const auto& [stream, each] : value.items())
      ReadOption(parameters, fmt::format("{}:{}", written, stream), each, options);
    return;
  }
  if ((written == "c" || written == "codec") && value == "copy") {
    options["c:v"] = options["c:a"] = "copy";
    return;
  }
  const auto spelling = kSpellings.find(written);
  const std::string& name = spelling == kSpellings.end() ? written : spelling->second;
  const bool is_switch = IsAmong(kSwitches, name);
  if (!is_switch && !IsAmong(kPlainOptions, name) && !IsAmong(" vf af c:v c:a f ", name)) {
    return parameters.Reject(key, "is not among the options that are allowed");
  }
  if (parameters.IsPending(value)) return;
  if (value.is_null() || value == false || value == "false" || (IsEmptyText(value) && !is_switch)) {
    options.erase(name);
  } else if (is_switch) {
    options[name] = "";
  } else if (const Status fit = CheckValue(name, PlainText(value)); fit) {
    options[name] = PlainText(value);
  } else {
    parameters.Reject(key, fit.error().message);
  }
}

}  // namespace

void ReadFfmpegOptions(Parameters& parameters, FfmpegOptions& options) {
  const Json& given = parameters.Take("ffmpeg");
  if (given.is_null()) return;
  if (!given.is_object()) return parameters.Reject("ffmpeg", "must be an object");
  // A bit rate of the user's own takes the place of the preset's constant quality.
  if (given.contains("b:v") || given.contains("b") || given.contains("vb")) options.erase("crf");
  for (const auto& [name, value] : given.items()) ReadOption(parameters, name, value, options);
}

std::string_view ExtensionOfContainer(std::string_view container) { return kContainers.find(container)->second; }

}  // namespace manx::media
