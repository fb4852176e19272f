#include "media/encoder/image/pixels.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace manx::media::encoder {
namespace {

std::vector<double> Bands(Colour colour, bool alpha) {
  std::vector<double> bands{1.0 * colour.red, 1.0 * colour.green, 1.0 * colour.blue};
  if (alpha) bands.push_back(colour.alpha);
  return bands;
}

// Pixels are mixed by their opacity, or the colour of unseen ones would bleed into edges.
template <typename Mix>
VImage Mixed(const VImage& image, const Mix& mix) {
  if (!image.has_alpha()) return mix(image);
  return (mix(image.premultiply()).unpremultiply() + 0.5).cast(VIPS_FORMAT_UCHAR);
}

}  // namespace

VImage FromRgb(std::span<const std::uint8_t> rgb, Size size) {
  VipsImage* image =
      vips_image_new_from_memory_copy(rgb.data(), rgb.size(), size.width, size.height, 3, VIPS_FORMAT_UCHAR);
  if (image == nullptr) throw vips::VError();
  image->Type = VIPS_INTERPRETATION_sRGB;
  return VImage(image);
}

VImage ToSrgb(VImage image, bool use_profile) {
  if (use_profile && image.has_alpha() && image.format() == VIPS_FORMAT_USHORT) {
    // The transform would clip this alpha to 8 bits, and not scale it.
    const int last = image.bands() - 1;
    return ToSrgb(image.extract_band(0, VImage::option()->set("n", last)), true)
        .bandjoin((image[last] >> 8).cast(VIPS_FORMAT_UCHAR));
  }
  if (use_profile) {
    try {
      image =
          image.icc_transform("srgb", VImage::option()->set("embedded", true)->set("intent", VIPS_INTENT_PERCEPTUAL));
    } catch (const vips::VError&) {
      vips_error_clear();  // Browsers, too, show a picture whose profile does not suit it as if it had none.
    }
  }
  if (image.interpretation() != VIPS_INTERPRETATION_sRGB) image = image.colourspace(VIPS_INTERPRETATION_sRGB);
  return image.format() == VIPS_FORMAT_UCHAR ? image : image.cast(VIPS_FORMAT_UCHAR);
}

VImage Scaled(const VImage& image, Size size) {
  if (SizeOf(image) == size) return image;
  const double across = static_cast<double>(size.width) / image.width();
  const double down = static_cast<double>(size.height) / image.height();
  VImage scaled =
      Mixed(image, [&](const VImage& each) { return each.resize(across, VImage::option()->set("vscale", down)); });
  if (SizeOf(scaled) == size) return scaled;
  return scaled.embed(0, 0, size.width, size.height, VImage::option()->set("extend", VIPS_EXTEND_COPY));
}

VImage Scaled(const VImage& image, Size whole, Window window, Size size) {
  const double across = static_cast<double>(image.width()) / whole.width;
  const double down = static_cast<double>(image.height()) / whole.height;
  Size part = Rounded(window.width * across, window.height * down);
  part = {std::min(part.width, image.width()), std::min(part.height, image.height())};
  if (part == SizeOf(image)) return Scaled(image, size);
  const int left = std::min(static_cast<int>(std::lround(window.left * across)), image.width() - part.width);
  const int top = std::min(static_cast<int>(std::lround(window.top * down)), image.height() - part.height);
  return Scaled(image.crop(left, top, part.width, part.height), size);
}

VImage Oriented(const VImage& image, int orientation) {
  if (orientation == 1) return image;
  VImage tagged = image.copy();
  tagged.set(VIPS_META_ORIENTATION, orientation);
  return tagged.autorot();
}

VImage Turned(const VImage& image, double degrees) {
  if (std::fmod(degrees, 90) == 0) return image.rot(static_cast<VipsAngle>((std::lround(degrees / 90) % 4 + 4) % 4));
  return WithAlpha(image).rotate(degrees,
                                 VImage::option()->set("interpolate", vips::VInterpolate::new_from_name("bicubic")));
}

Size TurnedSize(Size size, double degrees) {
  const double sine = std::abs(std::sin(degrees * std::numbers::pi / 180));
  const double cosine = std::abs(std::cos(degrees * std::numbers::pi / 180));
  return Rounded(size.width * cosine + size.height * sine, size.width * sine + size.height * cosine);
}

VImage Blurred(const VImage& image, double sigma) {
  return Mixed(image, [&](const VImage& each) {
    const VImage blurred =
        each.gaussblur(sigma, VImage::option()->set("min_ampl", 0.02)->set("precision", VIPS_PRECISION_FLOAT));
    return image.has_alpha() ? blurred : (blurred + 0.5).cast(VIPS_FORMAT_UCHAR);
  });
}

VImage WithAlpha(const VImage& image) { return image.has_alpha() ? image : image.bandjoin_const({255}); }

VImage Flattened(const VImage& image, Colour background) {
  return image.has_alpha() ? image.flatten(VImage::option()->set("background", Bands(background, false))) : image;
}

VImage Padded(const VImage& image, const Placement& placement, Colour background) {
  if (placement.canvas == placement.scaled) return image;
  const VImage inner = background.alpha < 255 ? WithAlpha(image) : image;
  return inner.embed(
      placement.left, placement.top, placement.canvas.width, placement.canvas.height,
      VImage::option()->set("extend", VIPS_EXTEND_BACKGROUND)->set("background", Bands(background, inner.has_alpha())));
}

}  // namespace manx::media::encoder
