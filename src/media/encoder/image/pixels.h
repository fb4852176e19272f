// Operations on pictures of 8-bit sRGB, with or without alpha.
#pragma once

#include <cstdint>
#include <span>
#include <vips/vips8>

#include "media/spec/image_spec.h"

namespace manx::media::encoder {

using vips::VImage;

inline Size SizeOf(const VImage& image) { return {image.width(), image.height()}; }

VImage FromRgb(std::span<const std::uint8_t> rgb, Size size);
// From any depth and colour space. With `use_profile`, by the profile that `image` carries.
VImage ToSrgb(VImage image, bool use_profile);

VImage Scaled(const VImage& image, Size size);
// `window` is in the pixels of `whole`, of which `image` is a scaled copy.
VImage Scaled(const VImage& image, Size whole, Window window, Size size);

// As EXIF's `orientation` shows it.
VImage Oriented(const VImage& image, int orientation);
// Clockwise. New corners are transparent.
VImage Turned(const VImage& image, double degrees);
Size TurnedSize(Size size, double degrees);

VImage Blurred(const VImage& image, double sigma);
VImage WithAlpha(const VImage& image);
VImage Flattened(const VImage& image, Colour background);
VImage Padded(const VImage& image, const Placement& placement, Colour background);

}  // namespace manx::media::encoder
