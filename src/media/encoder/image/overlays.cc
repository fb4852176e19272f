#include "media/encoder/image/overlays.h"

#include "media/encoder/image/source.h"

namespace manx::media::encoder {
namespace {

Overlay Placed(const VImage& image, Size canvas, Gravity place, int x_offset, int y_offset) {
  return {image.copy_memory(), static_cast<int>((canvas.width - image.width()) * place.x) + x_offset,
          static_cast<int>((canvas.height - image.height()) * place.y) + y_offset};
}

VImage Painted(const VImage& mask, Colour colour) {
  const VImage paint = mask.new_from_image({1.0 * colour.red, 1.0 * colour.green, 1.0 * colour.blue});
  return paint.bandjoin((mask * (colour.alpha / 255.0)).cast(VIPS_FORMAT_UCHAR))
      .copy(VImage::option()->set("interpretation", VIPS_INTERPRETATION_sRGB));
}

}  // namespace

Overlay WatermarkOn(Size canvas, const Context& context, const Path& file, const Watermark& spec) {
  try {
    Source source(context, file);
    const Window whole = Window::Over(source.size(true));
    const Size size = spec.SizeOn(canvas, source.size(true));
    source.Need(true, whole, size, 1);
    const VImage mark = WithAlpha(source.Pixels(true, 0, whole, size)) * std::vector<double>{1, 1, 1, spec.opacity};
    return Placed(mark.cast(VIPS_FORMAT_UCHAR), canvas, spec.PickPlace(), spec.x_offset, spec.y_offset);
  } catch (const std::exception& exception) {
    throw TaskError(fmt::format("the watermark cannot be read: {}", exception.what()));
  }
}

Overlay CaptionOn(Size canvas, const Context& context, const Caption& caption) {
  // Pango reads markup.
  const std::unique_ptr<gchar, decltype(&g_free)> text(g_markup_escape_text(caption.text.c_str(), -1), g_free);
  const std::string font = fmt::format("{} {}px", caption.font, caption.size);
  VImage mask;
  try {
    mask = VImage::text(text.get(), VImage::option()->set("font", font.c_str())->set("width", canvas.width));
  } catch (const vips::VError& error) {
    if (std::string_view(error.what()).find("no text") == std::string_view::npos) throw;
    vips_error_clear();  // All its characters are invisible.
    return Placed(Painted(VImage::black(1, 1), {}), canvas, {}, 0, 0);
  }
  context.CheckSize(SizeOf(mask));
  const int margin = caption.stroke_width + (caption.background.alpha > 0 ? caption.size / 4 : 0);
  mask = mask.embed(margin, margin, mask.width() + 2 * margin, mask.height() + 2 * margin);
  VImage image = Painted(mask.new_from_image(255), caption.background);
  if (const int side = 2 * caption.stroke_width + 1; side > 1) {
    image = Covered(image, {Painted(mask.rank(side, 1, side - 1).rank(1, side, side - 1), caption.stroke)});
  }
  image = Covered(image, {Painted(mask, caption.colour)});
  return Placed(Turned(image, caption.rotate), canvas, caption.place, caption.x_offset, caption.y_offset);
}

VImage Covered(const VImage& image, const Overlay& overlay) {
  const VImage both = image.composite2(overlay.image, VIPS_BLEND_MODE_OVER,
                                       VImage::option()->set("x", overlay.left)->set("y", overlay.top));
  return image.has_alpha() ? both : both.extract_band(0, VImage::option()->set("n", 3));
}

}  // namespace manx::media::encoder
