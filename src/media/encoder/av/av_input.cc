#include "media/encoder/av/av_input.h"

extern "C" {
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/display.h>
}

#include <array>
#include <cmath>

namespace manx::media::encoder {
namespace {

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
  if (opened->duration > 0) {
    duration_ = static_cast<double>(opened->duration) / AV_TIME_BASE;
  } else {
    MeasureDuration();
  }
}

// Browsers record WebM without one.
void AvInput::MeasureDuration() {
  const std::unique_ptr<AVPacket, void (*)(AVPacket*)> packet(av_packet_alloc(),
                                                              [](AVPacket* each) { av_packet_free(&each); });
  for (; av_read_frame(format(), packet.get()) >= 0; av_packet_unref(packet.get())) {
    if (packet->pts == AV_NOPTS_VALUE) continue;
    const double unit = av_q2d(format_->streams[packet->stream_index]->time_base);
    duration_ = std::max(duration_, (static_cast<double>(packet->pts) + static_cast<double>(packet->duration)) * unit);
  }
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

Json AvInput::Describe() const {
  Json meta{{"duration", std::round(duration_ * 1000) / 1000}, {"overall_bitrate", PositiveOrNull(format_->bit_rate)}};
  for (const auto& [key, tag] :
       {std::pair{"title", "title"}, {"artist", "artist"}, {"album", "album"}, {"date_recorded", "creation_time"}}) {
    if (const AVDictionaryEntry* entry = av_dict_get(format_->metadata, tag, nullptr, 0))
      meta[key] = std::string_view(entry->value).substr(0, 1000);
  }
  if (video_ != nullptr) {
    const Size shown = size(true);
    const AVRational rate = video_->avg_frame_rate.num > 0 ? video_->avg_frame_rate : video_->r_frame_rate;
    meta.update({{"width", shown.width},
                 {"height", shown.height},
                 {"aspect_ratio", static_cast<double>(shown.width) / shown.height},
                 {"framerate", rate.den > 0 ? Json(std::round(av_q2d(rate) * 1000) / 1000) : Json()},
                 {"frame_count", PositiveOrNull(video_->nb_frames)},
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
