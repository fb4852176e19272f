// What a picture's header says: EXIF and the colour profile.
#pragma once

#include <vips/vips8>

#include "media/common/json.h"
#include "media/encoder/image/jpeg_codec.h"

namespace manx::media::encoder {

using vips::VImage;

// EXIF's, from 1 to 8.
int OrientationOf(const VImage& header);

// date_recorded, device_name, device_vendor, latitude and longitude; null where the file is silent.
Json CameraFacts(const VImage& header);

// Whether it has a colour profile under which its numbers mean something else than in sRGB.
bool HasForeignProfile(const VImage& header);

// For an upright copy of `size`: EXIF without its turn and its thumbnail, XMP and IPTC.
std::vector<JpegMarker> MarkersForCopy(const VImage& header, Size size);
VImage WithMetadataOf(const VImage& header, const VImage& image, Size size);

// EXIF that says nothing else.
JpegMarker OrientationMarker(int orientation);

}  // namespace manx::media::encoder
