// JPEG files as planes of brightness and colour, so that a resize from JPEG to JPEG never converts to RGB.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "media/encoder/image/plane.h"
#include "media/spec/geometry.h"

namespace manx::media::encoder {

// Y alone, or Y, Cb and Cr.
using Planes = std::vector<std::shared_ptr<Plane>>;

struct JpegMarker {
  int code;
  std::string bytes;
};

inline constexpr int kExifMarker = 0xE1;  // XMP has the same.
inline constexpr int kIptcMarker = 0xED;

// Decodes at 1 / `reduction` (1, 2, 4 or 8) of the size. Gives no planes for CMYK or RGB. Throws when data is missing.
Planes DecodeJpeg(std::string_view file, int reduction);

// The colour planes have the size of the first, or half of it rounded up. Their spare columns are overwritten.
std::string EncodeJpeg(const Planes& planes, int quality, bool progressive, const std::vector<JpegMarker>& markers);

// The same pixels with better entropy coding. Without `keep_metadata` only the colour profile stays, and `markers`.
std::string RecodeJpeg(std::string_view file, bool progressive, bool keep_metadata,
                       const std::vector<JpegMarker>& markers);

}  // namespace manx::media::encoder
