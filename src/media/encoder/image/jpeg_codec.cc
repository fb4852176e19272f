#include "media/encoder/image/jpeg_codec.h"

// libjpeg's headers need these, in this order.
// clang-format off
#include <cstdio>
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <algorithm>
#include <array>

#include "media/encoder/task.h"

namespace manx::media::encoder {
namespace {

constexpr int kRowsMax = MAX_SAMP_FACTOR * DCTSIZE * 2;
constexpr int kProfileMarker = JPEG_APP0 + 2;

// Exceptions pass through libjpeg's frames, which hold nothing that its destroy calls do not free.
[[noreturn]] void Throw(j_common_ptr codec) {
  if (codec->err->msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
  std::array<char, JMSG_LENGTH_MAX> message{};
  codec->err->format_message(codec, message.data());
  throw TaskError(fmt::format("the JPEG is damaged: {}", message.data()));
}

// libjpeg only warns of missing data, and paints it grey. A file that lacks no more than its end marker is whole.
void Warn(j_common_ptr codec, int level) {
  if (level >= 0) return;
  const int code = codec->err->msg_code;
  const bool may_have_more_scans =
      code == JWRN_JPEG_EOF && reinterpret_cast<j_decompress_ptr>(codec)->progressive_mode != 0;
  if (code == JWRN_HIT_MARKER || may_have_more_scans)
    throw TaskError("the JPEG is truncated: it ends before its picture does");
  if (code == JWRN_MUST_RESYNC || code == JWRN_HUFF_BAD_CODE) Throw(codec);
}

template <typename Info>
struct Codec : Info {
  Codec() : Info() {
    this->err = jpeg_std_error(&errors);
    errors.error_exit = Throw;
    errors.emit_message = Warn;
  }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() { jpeg_destroy(reinterpret_cast<j_common_ptr>(static_cast<Info*>(this))); }

  jpeg_error_mgr errors{};
};

struct Reader : Codec<jpeg_decompress_struct> {
  explicit Reader(std::string_view file) {
    jpeg_create_decompress(this);
    jpeg_mem_src(this, reinterpret_cast<const unsigned char*>(file.data()), file.size());
  }
};

class Writer : public Codec<jpeg_compress_struct> {
 public:
  Writer() {
    jpeg_create_compress(this);
    client_data = this;
    dest = &destination_;
    destination_.init_destination = [](j_compress_ptr codec) { Grow(codec); };
    destination_.empty_output_buffer = Grow;
    destination_.term_destination = [](j_compress_ptr) {};
  }

  void Write(const JpegMarker& each) {
    constexpr std::size_t kMarkerBytesMax = 65'533;
    if (each.bytes.size() > kMarkerBytesMax) return;
    jpeg_write_marker(this, each.code, reinterpret_cast<const JOCTET*>(each.bytes.data()),
                      static_cast<unsigned>(each.bytes.size()));
  }

  std::string Finish() {
    jpeg_finish_compress(this);
    bytes_.resize(bytes_.size() - destination_.free_in_buffer);
    return std::move(bytes_);
  }

 private:
  static boolean Grow(j_compress_ptr codec) {
    Writer& self = *static_cast<Writer*>(codec->client_data);
    const std::size_t used = self.bytes_.size();
    self.bytes_.resize(std::max<std::size_t>(2 * used, 64 << 10));
    self.destination_.next_output_byte = reinterpret_cast<JOCTET*>(self.bytes_.data() + used);
    self.destination_.free_in_buffer = self.bytes_.size() - used;
    return TRUE;
  }

  jpeg_destination_mgr destination_{};
  std::string bytes_;
};

// The rows that one call of libjpeg reads or writes.
struct Band {
  std::array<std::array<JSAMPROW, kRowsMax>, 3> rows{};
  std::array<JSAMPARRAY, 3> planes{rows[0].data(), rows[1].data(), rows[2].data()};
};

}  // namespace

Planes DecodeJpeg(std::string_view file, int reduction) {
  Reader reader(file);
  jpeg_read_header(&reader, TRUE);
  if (reader.jpeg_color_space != JCS_YCbCr && reader.jpeg_color_space != JCS_GRAYSCALE) return {};
  reader.raw_data_out = TRUE;
  reader.scale_num = 1;
  reader.scale_denom = static_cast<unsigned>(reduction);
  jpeg_start_decompress(&reader);
  Planes planes;
  for (int i = 0; i < reader.num_components; ++i) {
    const jpeg_component_info& component = reader.comp_info[i];
    const double step = static_cast<double>(DCTSIZE) / component.DCT_scaled_size;
    planes.push_back(std::make_shared<Plane>(Axis{static_cast<int>(component.downsampled_width), 0,
                                                  step * reader.max_h_samp_factor / component.h_samp_factor},
                                             Axis{static_cast<int>(component.downsampled_height), 0,
                                                  step * reader.max_v_samp_factor / component.v_samp_factor}));
  }
  std::vector<JSAMPLE> unwanted(reader.image_width + Plane::kBlock);
  Band band;
  for (int number = 0; reader.output_scanline < reader.output_height; ++number) {
    for (std::size_t i = 0; i < planes.size(); ++i) {
      const int height = reader.comp_info[i].v_samp_factor * reader.comp_info[i].DCT_scaled_size;
      for (int row = 0, at = number * height; row < height; ++row, ++at) {
        band.rows[i][row] = at < planes[i]->y.count ? planes[i]->Row(at) : unwanted.data();
      }
    }
    jpeg_read_raw_data(&reader, band.planes.data(), kRowsMax);
  }
  return planes;
}

std::string EncodeJpeg(const Planes& planes, int quality, bool progressive, const std::vector<JpegMarker>& markers) {
  Writer writer;
  const Plane& luma = *planes.front();
  writer.image_width = static_cast<JDIMENSION>(luma.x.count);
  writer.image_height = static_cast<JDIMENSION>(luma.y.count);
  writer.input_components = static_cast<int>(planes.size());
  writer.in_color_space = planes.size() == 1 ? JCS_GRAYSCALE : JCS_YCbCr;
  jpeg_set_defaults(&writer);
  jpeg_set_quality(&writer, quality, TRUE);
  writer.raw_data_in = TRUE;
  writer.optimize_coding = TRUE;
  const bool halved = planes.back()->x.count < luma.x.count || planes.back()->y.count < luma.y.count;
  writer.comp_info[0].h_samp_factor = writer.comp_info[0].v_samp_factor = halved ? 2 : 1;
  if (progressive) jpeg_simple_progression(&writer);
  jpeg_start_compress(&writer, TRUE);
  for (const JpegMarker& marker : markers) writer.Write(marker);
  Band band;
  for (int number = 0; writer.next_scanline < writer.image_height; ++number) {
    for (std::size_t i = 0; i < planes.size(); ++i) {
      Plane& plane = *planes[i];
      const int height = writer.comp_info[i].v_samp_factor * DCTSIZE;
      for (int row = 0; row < height; ++row) {
        // The last blocks are filled with the edge's samples.
        JSAMPROW samples = band.rows[i][row] = plane.Row(std::min(number * height + row, plane.y.count - 1));
        std::fill_n(samples + plane.x.count, -plane.x.count & (DCTSIZE - 1), samples[plane.x.count - 1]);
      }
    }
    jpeg_write_raw_data(&writer, band.planes.data(), kRowsMax);
  }
  return writer.Finish();
}

std::string RecodeJpeg(std::string_view file, bool progressive, bool keep_metadata,
                       const std::vector<JpegMarker>& markers) {
  Reader reader(file);
  // libjpeg writes its own JFIF and Adobe markers.
  for (int code = JPEG_APP0 + 1; code <= JPEG_APP0 + 15; ++code) {
    if (code == kProfileMarker || (keep_metadata && code != JPEG_APP0 + 14)) jpeg_save_markers(&reader, code, 0xFFFF);
  }
  if (keep_metadata) jpeg_save_markers(&reader, JPEG_COM, 0xFFFF);
  jpeg_read_header(&reader, TRUE);
  jvirt_barray_ptr* coefficients = jpeg_read_coefficients(&reader);
  Writer writer;
  jpeg_copy_critical_parameters(&reader, &writer);
  writer.optimize_coding = TRUE;
  if (progressive) jpeg_simple_progression(&writer);
  jpeg_write_coefficients(&writer, coefficients);
  for (const JpegMarker& marker : markers) writer.Write(marker);
  for (jpeg_saved_marker_ptr saved = reader.marker_list; saved != nullptr; saved = saved->next) {
    const std::string bytes(reinterpret_cast<const char*>(saved->data), saved->data_length);
    // An index of further pictures would point past the end of the new file.
    if (!bytes.starts_with("MPF")) writer.Write({saved->marker, bytes});
  }
  return writer.Finish();
}

}  // namespace manx::media::encoder
