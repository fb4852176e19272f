#include "media/encoder/image/metadata.h"

#include <lcms2.h>
#include <libexif/exif-data.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/text.h"

namespace manx::media::encoder {
namespace {

using std::string_view_literals::operator""sv;
using Exif = std::unique_ptr<ExifData, decltype(&exif_data_unref)>;

constexpr std::string_view kExifHeader = "Exif\0\0"sv;

std::string_view BlobOf(const VImage& image, const char* name) {
  if (image.get_typeof(name) != VIPS_TYPE_BLOB) return {};
  std::size_t size = 0;
  const void* bytes = image.get_blob(name, &size);
  return {static_cast<const char*>(bytes), size};
}

Exif ExifOf(const VImage& header) {
  std::string bytes(BlobOf(header, VIPS_META_EXIF_NAME));
  if (bytes.empty()) return {nullptr, exif_data_unref};
  if (!bytes.starts_with(kExifHeader)) bytes.insert(0, kExifHeader);
  Exif exif(exif_data_new(), exif_data_unref);
  exif_data_unset_option(exif.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
  exif_data_load_data(exif.get(), reinterpret_cast<const unsigned char*>(bytes.data()),
                      static_cast<unsigned>(bytes.size()));
  return exif;
}

ExifEntry* Find(const Exif& exif, ExifIfd folder, int tag) {
  return exif ? exif_content_get_entry(exif->ifd[folder], static_cast<ExifTag>(tag)) : nullptr;
}

std::string TextIn(const Exif& exif, ExifIfd folder, int tag) {
  const ExifEntry* entry = Find(exif, folder, tag);
  if (entry == nullptr || entry->format != EXIF_FORMAT_ASCII || entry->data == nullptr) return {};
  const auto* text = reinterpret_cast<const char*>(entry->data);
  return std::string(Trim({text, strnlen(text, std::min(entry->size, 200U))}));
}

// The tag before a coordinate's names its hemisphere.
Json Coordinate(const Exif& exif, int tag) {
  const ExifEntry* entry = Find(exif, EXIF_IFD_GPS, tag);
  if (entry == nullptr || entry->format != EXIF_FORMAT_RATIONAL || entry->size < 24) return nullptr;
  double degrees = 0;
  for (int part = 2; part >= 0; --part) {
    const ExifRational value = exif_get_rational(entry->data + 8 * part, exif_data_get_byte_order(exif.get()));
    if (value.denominator == 0 && part == 0) return nullptr;
    degrees = degrees / 60 + (value.denominator == 0 ? 0 : static_cast<double>(value.numerator) / value.denominator);
  }
  const std::string hemisphere = TextIn(exif, EXIF_IFD_GPS, tag - 1);
  return hemisphere == "S" || hemisphere == "W" ? -degrees : degrees;
}

std::string ExifForCopy(const VImage& header, Size size) {
  const Exif exif = ExifOf(header);
  if (!exif) return {};
  const auto set = [&](ExifIfd folder, int tag, int value) {
    ExifEntry* entry = Find(exif, folder, tag);
    if (entry == nullptr) return;
    const ExifByteOrder order = exif_data_get_byte_order(exif.get());
    if (entry->format == EXIF_FORMAT_SHORT && entry->size >= 2)
      exif_set_short(entry->data, order, static_cast<ExifShort>(value));
    if (entry->format == EXIF_FORMAT_LONG && entry->size >= 4)
      exif_set_long(entry->data, order, static_cast<ExifLong>(value));
  };
  set(EXIF_IFD_0, EXIF_TAG_ORIENTATION, 1);
  set(EXIF_IFD_EXIF, EXIF_TAG_PIXEL_X_DIMENSION, size.width);
  set(EXIF_IFD_EXIF, EXIF_TAG_PIXEL_Y_DIMENSION, size.height);
  // The thumbnail would still show what a crop or a blur has removed.
  exif->size = 0;
  for (ExifContent* thumbnail = exif->ifd[EXIF_IFD_1]; thumbnail->count > 0;)
    exif_content_remove_entry(thumbnail, thumbnail->entries[0]);
  unsigned char* bytes = nullptr;
  unsigned count = 0;
  exif_data_save_data(exif.get(), &bytes, &count);
  const std::unique_ptr<unsigned char, decltype(&std::free)> owned(bytes, std::free);
  return {reinterpret_cast<const char*>(bytes), count};
}

// It may repeat EXIF's turn, as an attribute or as an element.
std::string XmpForCopy(const VImage& header) {
  constexpr std::string_view kName = "tiff:Orientation";
  std::string xmp(BlobOf(header, VIPS_META_XMP_NAME));
  const std::size_t name = xmp.find(kName);
  const std::size_t digit = name == std::string::npos ? name : xmp.find_first_not_of("=\"'> ", name + kName.size());
  if (digit != std::string::npos && xmp[digit] >= '2' && xmp[digit] <= '8') xmp[digit] = '1';
  return xmp;
}

// Most photos carry one of the many profiles that spell out sRGB, so a few colours are tried.
bool DiffersFromSrgb(std::string_view bytes) {
  using Profile = std::unique_ptr<void, decltype(&cmsCloseProfile)>;
  const Profile profile(cmsOpenProfileFromMem(bytes.data(), static_cast<cmsUInt32Number>(bytes.size())),
                        cmsCloseProfile);
  if (!profile) return false;
  if (cmsGetColorSpace(profile.get()) != cmsSigRgbData) return true;
  const Profile srgb(cmsCreate_sRGBProfile(), cmsCloseProfile);
  cmsHTRANSFORM transform = cmsCreateTransform(profile.get(), TYPE_RGB_8, srgb.get(), TYPE_RGB_8,
                                               INTENT_RELATIVE_COLORIMETRIC, cmsFLAGS_NOOPTIMIZE);
  if (transform == nullptr) return false;
  constexpr auto kColours =
      std::to_array<std::uint8_t>({200, 60, 60, 60, 200, 60, 60, 60, 200, 128, 128, 128, 30, 30, 30, 240, 240, 240});
  auto converted = kColours;
  cmsDoTransform(transform, kColours.data(), converted.data(), kColours.size() / 3);
  cmsDeleteTransform(transform);
  return !std::ranges::equal(kColours, converted, [](int a, int b) { return std::abs(a - b) <= 1; });
}

}  // namespace

int OrientationOf(const VImage& header) { return vips_image_get_orientation(header.get_image()); }

Json CameraFacts(const VImage& header) {
  const Exif exif = ExifOf(header);
  std::string date = TextIn(exif, EXIF_IFD_EXIF, EXIF_TAG_DATE_TIME_ORIGINAL);
  if (date.size() >= 10) date[4] = date[7] = '/';
  return {{"date_recorded", TextOrNull(date)},
          {"device_name", TextOrNull(TextIn(exif, EXIF_IFD_0, EXIF_TAG_MODEL))},
          {"device_vendor", TextOrNull(TextIn(exif, EXIF_IFD_0, EXIF_TAG_MAKE))},
          {"latitude", Coordinate(exif, EXIF_TAG_GPS_LATITUDE)},
          {"longitude", Coordinate(exif, EXIF_TAG_GPS_LONGITUDE)}};
}

bool HasForeignProfile(const VImage& header) {
  static std::string last_profile;
  static bool last_answer = false;
  if (const std::string_view profile = BlobOf(header, VIPS_META_ICC_NAME); profile != last_profile) {
    last_answer = !profile.empty() && DiffersFromSrgb(profile);
    last_profile = profile;
  }
  return last_answer;
}

std::vector<JpegMarker> MarkersForCopy(const VImage& header, Size size) {
  std::vector<JpegMarker> markers;
  const auto add = [&](int code, std::string_view label, std::string_view bytes) {
    if (!bytes.empty()) markers.push_back({code, std::string(label).append(bytes)});
  };
  add(kExifMarker, "", ExifForCopy(header, size));
  add(kExifMarker, "http://ns.adobe.com/xap/1.0/\0"sv, XmpForCopy(header));
  add(kIptcMarker, "", BlobOf(header, VIPS_META_IPTC_NAME));
  return markers;
}

VImage WithMetadataOf(const VImage& header, const VImage& image, Size size) {
  // In pixels a millimetre. libvips says 1 where a file says nothing.
  const double resolution = header.is_null() || header.xres() <= 1 ? 72 / 25.4 : header.xres();
  VImage copy = image.copy(VImage::option()->set("xres", resolution)->set("yres", resolution));
  VipsImage* raw = copy.get_image();
  const std::unique_ptr<gchar*, decltype(&g_strfreev)> fields(vips_image_get_fields(raw), g_strfreev);
  for (gchar** field = fields.get(); *field != nullptr; ++field) {
    const std::string_view name = *field;
    if (name.starts_with("exif-") || name.ends_with("-data") || name == VIPS_META_ORIENTATION)
      vips_image_remove(raw, *field);
  }
  if (header.is_null()) return copy;
  const auto set = [&](const char* name, std::string_view bytes) {
    if (!bytes.empty()) vips_image_set_blob_copy(raw, name, bytes.data(), bytes.size());
  };
  set(VIPS_META_EXIF_NAME, ExifForCopy(header, size));
  set(VIPS_META_XMP_NAME, XmpForCopy(header));
  // libvips drops each tag of the blob that is not also a field.
  const std::unique_ptr<gchar*, decltype(&g_strfreev)> given(vips_image_get_fields(header.get_image()), g_strfreev);
  for (gchar** field = given.get(); *field != nullptr; ++field) {
    const std::string_view name = *field;
    if (name.starts_with("exif-ifd") && !name.starts_with("exif-ifd1")) copy.set(*field, header.get_string(*field));
  }
  copy.set(VIPS_META_ORIENTATION, 1);
  return copy;
}

JpegMarker OrientationMarker(int orientation) {
  // A big-endian TIFF header, then a folder with one short entry.
  return {kExifMarker, std::string("Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0"sv) +
                           static_cast<char>(orientation) + std::string(6, '\0')};
}

}  // namespace manx::media::encoder
