#pragma once

#include <memory>

#include "media/encoder/task.h"

struct AVFormatContext;
struct AVStream;

namespace manx::media::encoder {

// Only formats that hold their own data. Playlists and the like, which name other files, are left out.
inline constexpr const char* kDemuxers =
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,asf,ogg,mp3,aac,wav,flac,aiff,caf,amr,gif";
inline constexpr const char* kDecoders =
    "h264,hevc,vp8,vp9,av1,libdav1d,mpeg4,mpeg2video,mpeg1video,h263,flv,theora,prores,mjpeg,png,gif,wmv2,wmv3,vc1,"
    "msmpeg4,"
    "aac,mp3,mp3float,mp2,mp2float,opus,vorbis,flac,alac,ac3,eac3,amrnb,amrwb,wmav2,pcm_u8,pcm_s16le,pcm_s16be,pcm_"
    "s24le,"
    "pcm_s24be,pcm_s32le,pcm_f32le,pcm_f64le,pcm_alaw,pcm_mulaw,adpcm_ima_wav,adpcm_ms";

// Throws for a negative result of libav.
int CheckAv(int result, std::string_view doing);

// A video or sound file whose streams are known.
class AvInput {
 public:
  explicit AvInput(const Path& path);

  static bool HasKnownContainer(const Path& path);
  // Throws unless the stream is null, or its codec is among kDecoders.
  static void CheckCodec(const AVStream* stream);

  [[nodiscard]] AVFormatContext* format() const { return format_.get(); }
  // Null when there is none. A song's cover is no video.
  [[nodiscard]] AVStream* video() const { return video_; }
  [[nodiscard]] AVStream* audio() const { return audio_; }

  // In seconds; 0 when the file does not say.
  [[nodiscard]] double duration() const { return duration_; }
  // These four need a video. The turn is counterclockwise, as FFmpeg counts it: 0, 90, 180 or 270.
  [[nodiscard]] int rotation() const;
  [[nodiscard]] bool is_mirrored() const;
  [[nodiscard]] bool is_hdr() const;
  // In square pixels.
  [[nodiscard]] Size size(bool upright) const;

  [[nodiscard]] Json Describe() const;

 private:
  void ReadAllPackets();
  [[nodiscard]] Json DescribeTags() const;

  std::unique_ptr<AVFormatContext, void (*)(AVFormatContext*)> format_;
  AVStream* video_ = nullptr;
  AVStream* audio_ = nullptr;
  double duration_ = 0;
  double framerate_ = 0;
  std::int64_t frames_ = 0;
};

}  // namespace manx::media::encoder
