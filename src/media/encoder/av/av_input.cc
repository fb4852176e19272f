#include "media/encoder/av/av_input.h"

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/display.h>
}

#include <array>
#include <cmath>
#include <cstring>

namespace manx::media::encoder {
namespace {

constexpr double kClockRate = 1000;

Json PositiveOrNull(std::int64_t number) { return number > 0 ? Json(number) : Json(); }

}  // namespace

int CheckAv(int result, std::string_view doing) {
  if (result >= 0) return result;
  std::array<char, AV_ERROR_MAX_STRING_SIZE> reason{};
  av_strerror(result, reason.data(), reason.size());
  throw TaskError(fmt::format("cannot {}: {}", doing, reason.data()));
}

AvInput::AvInput(const Path& path) : format_(nullptr, [](AVFormatContext* format) { avformat_close_input(&format); }) {
  av_log_set_level(AV_LOG_QUIET);
  AVDictionary* options = nullptr;
  av_dict_set(&options, "protocol_whitelist", "file", 0);
  av_dict_set(&options, "format_whitelist", kDemuxers, 0);
  av_dict_set(&options, "codec_whitelist", kDecoders, 0);
  AVFormatContext* opened = nullptr;
  const int result = avformat_open_input(&opened, ("file:" + path.string()).c_str(), nullptr, &options);
  av_dict_free(&options);
  if (result < 0)
    throw TaskError("it is damaged or cut short, or no video or sound in a format that is read here",
                    "INVALID_INPUT_ERROR");
  format_.reset(opened);
  CheckAv(avformat_find_stream_info(opened, nullptr), "read its streams");
  for (AVStream* stream : std::span(opened->streams, opened->nb_streams)) {
    const AVCodecParameters& codec = *stream->codecpar;
    const bool is_cover = (stream->disposition & AV_DISPOSITION_ATTACHED_PIC) != 0;
    if (video_ == nullptr && codec.codec_type == AVMEDIA_TYPE_VIDEO && !is_cover && codec.width > 0 && codec.height > 0)
      video_ = stream;
    if (audio_ == nullptr && codec.codec_type == AVMEDIA_TYPE_AUDIO) audio_ = stream;
    // The decoders look at no index, and would take a file that ends early for a short one.
    if (const int entries = avformat_index_get_entries_count(stream);
        entries > 0 && av_match_name("mov", opened->iformat->name) != 0) {
      const AVIndexEntry& last = *avformat_index_get_entry(stream, entries - 1);
      if (last.pos + last.size > avio_size(opened->pb))
        throw TaskError("it is truncated: it ends before its last frame");
    }
  }
  if (opened->duration > 0) duration_ = static_cast<double>(opened->duration) / AV_TIME_BASE;
  if (video_ != nullptr) {
    const AVRational rate = video_->avg_frame_rate.num > 0 ? video_->avg_frame_rate : video_->r_frame_rate;
    framerate_ = rate.den > 0 ? av_q2d(rate) : 0;
    frames_ = video_->nb_frames;
  }
  // Browsers record WebM with no duration, and with a rate that is only the clock's.
  if (duration_ == 0 || framerate_ >= kClockRate) ReadAllPackets();
}

void AvInput::ReadAllPackets() {
  const std::unique_ptr<AVPacket, void (*)(AVPacket*)> packet(av_packet_alloc(),
                                                              [](AVPacket* each) { av_packet_free(&each); });
  const bool knows_duration = duration_ > 0;
  for (frames_ = 0; av_read_frame(format(), packet.get()) >= 0; av_packet_unref(packet.get())) {
    if (video_ != nullptr && packet->stream_index == video_->index) ++frames_;
    if (knows_duration || packet->pts == AV_NOPTS_VALUE) continue;
    const double unit = av_q2d(format_->streams[packet->stream_index]->time_base);
    duration_ = std::max(duration_, (static_cast<double>(packet->pts) + static_cast<double>(packet->duration)) * unit);
  }
  if (framerate_ >= kClockRate && duration_ > 0) framerate_ = static_cast<double>(frames_) / duration_;
}

bool AvInput::HasKnownContainer(const Path& path) {
  constexpr std::size_t kHeadBytes = 256 << 10;
  std::string head = ReadFile(path, kHeadBytes);
  const auto size = static_cast<int>(head.size());
  head.append(AVPROBE_PADDING_SIZE, '\0');
  const AVProbeData data{"", reinterpret_cast<unsigned char*>(head.data()), size};
  const AVInputFormat* format = av_probe_input_format(&data, 1);
  return format != nullptr &&
         av_match_name(std::string(format->name, std::strcspn(format->name, ",")).c_str(), kDemuxers) != 0;
}

void AvInput::CheckCodec(const AVStream* stream) {
  if (stream == nullptr) return;
  const AVCodec* codec = avcodec_find_decoder(stream->codecpar->codec_id);
  if (codec != nullptr && av_match_name(codec->name, kDecoders) != 0) return;
  throw TaskError(fmt::format("its codec {} is not read here", avcodec_get_name(stream->codecpar->codec_id)));
}

bool AvInput::is_mirrored() const {
  const auto* matrix =
      reinterpret_cast<const std::int32_t*>(av_stream_get_side_data(video_, AV_PKT_DATA_DISPLAYMATRIX, nullptr));
  return matrix != nullptr && std::int64_t{matrix[0]} * matrix[4] < std::int64_t{matrix[1]} * matrix[3];
}

bool AvInput::is_hdr() const {
  const AVColorTransferCharacteristic curve = video_->codecpar->color_trc;
  return curve == AVCOL_TRC_SMPTE2084 || curve == AVCOL_TRC_ARIB_STD_B67;
}

int AvInput::rotation() const {
  const auto* matrix = av_stream_get_side_data(video_, AV_PKT_DATA_DISPLAYMATRIX, nullptr);
  const double degrees = matrix == nullptr ? 0 : av_display_rotation_get(reinterpret_cast<const std::int32_t*>(matrix));
  return std::isfinite(degrees) ? static_cast<int>((std::lround(degrees / 90) + 4) % 4 * 90) : 0;
}

Size AvInput::size(bool upright) const {
  const AVRational shape = av_guess_sample_aspect_ratio(format(), video_, nullptr);
  const Size size = Rounded(video_->codecpar->width * (shape.num > 0 ? av_q2d(shape) : 1), video_->codecpar->height);
  return upright && rotation() % 180 != 0 ? Size{size.height, size.width} : size;
}

Json AvInput::DescribeTags() const {
  // Ogg keeps them with the stream.
  const auto tag = [&](std::initializer_list<const char*> names) {
    for (const AVDictionary* tags :
         {format_->metadata, audio_ != nullptr && video_ == nullptr ? audio_->metadata : nullptr}) {
      for (const char* name : names) {
        if (const AVDictionaryEntry* entry = av_dict_get(tags, name, nullptr, 0))
          return std::string(entry->value).substr(0, 1000);
      }
    }
    return std::string();
  };
  Json meta{{"title", tag({"title"})},
            {"artist", tag({"artist"})},
            {"album", tag({"album"})},
            {"device_name", tag({"com.apple.quicktime.model", "com.android.model"})}};
  if (std::string date = tag({"creation_time"}); date.size() >= 19) {
    date[4] = date[7] = '/';
    date[10] = ' ';
    meta["date_recorded"] = date.substr(0, 19) + " GMT";
  }
  // ISO 6709, such as +48.85+002.29/.
  const std::string place = tag({"com.apple.quicktime.location.ISO6709", "location"});
  char* rest = nullptr;
  const double latitude = std::strtod(place.c_str(), &rest);
  if (*rest == '+' || *rest == '-') meta.update({{"latitude", latitude}, {"longitude", std::strtod(rest, nullptr)}});
  for (auto each = meta.begin(); each != meta.end();) each = IsEmptyText(*each) ? meta.erase(each) : std::next(each);
  return meta;
}

Json AvInput::Describe() const {
  Json meta = DescribeTags();
  meta.update(
      {{"duration", std::round(duration_ * 1000) / 1000}, {"overall_bitrate", PositiveOrNull(format_->bit_rate)}});
  if (video_ != nullptr) {
    const Size shown = size(true);
    meta.update({{"width", shown.width},
                 {"height", shown.height},
                 {"aspect_ratio", static_cast<double>(shown.width) / shown.height},
                 {"framerate", framerate_ > 0 ? Json(std::round(framerate_ * 1000) / 1000) : Json()},
                 {"frame_count", PositiveOrNull(frames_)},
                 {"rotation", rotation()},
                 {"video_codec", avcodec_get_name(video_->codecpar->codec_id)},
                 {"video_bitrate", PositiveOrNull(video_->codecpar->bit_rate)}});
  }
  if (audio_ != nullptr) {
    meta.update({{"audio_codec", avcodec_get_name(audio_->codecpar->codec_id)},
                 {"audio_bitrate", PositiveOrNull(audio_->codecpar->bit_rate)},
                 {"audio_samplerate", audio_->codecpar->sample_rate},
                 {"audio_channels", audio_->codecpar->ch_layout.nb_channels}});
  }
  return meta;
}

}  // namespace manx::media::encoder
