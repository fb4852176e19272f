#include "media/encoder/image/rendition.h"

#include "base/text.h"
#include "media/common/formats.h"
#include "media/encoder/image/metadata.h"
#include "media/encoder/image/overlays.h"
#include "media/encoder/image/swatch.h"

namespace manx::media::encoder {
namespace {

std::vector<Overlay> OverlaysFor(const Context& context, const Task& task, const ResizeSpec& spec, Size canvas) {
  std::vector<Overlay> overlays;
  if (const Input* mark = task.InputAs("watermark"))
    overlays.push_back(WatermarkOn(canvas, context, mark->path, spec.watermark));
  for (const Caption& caption : spec.captions) {
    if (!Trim(caption.text).empty()) overlays.push_back(CaptionOn(canvas, context, caption));
  }
  return overlays;
}

void Save(const VImage& image, const ResizeSpec& spec, std::string_view format, const Path& path) {
  vips::VOption* options = VImage::option()->set("strip", spec.strip);
  if (format == "jpg") {
    image.jpegsave(path.c_str(),
                   options->set("Q", spec.quality)->set("interlace", spec.progressive)->set("optimize_coding", true));
  } else if (format == "png") {
    image.pngsave(path.c_str(),
                  options->set("interlace", spec.progressive)->set("filter", VIPS_FOREIGN_PNG_FILTER_ALL));
  } else if (format == "webp") {
    image.webpsave(path.c_str(), options->set("Q", spec.quality));
  } else if (format == "gif") {
    image.gifsave(path.c_str(), options);
  } else {
    image.heifsave(path.c_str(), options->set("Q", spec.quality)
                                     ->set("compression", VIPS_FOREIGN_HEIF_COMPRESSION_AV1)
                                     ->set("effort", 2)
                                     ->set("bitdepth", 8));
  }
}

}  // namespace

Json DescribeRendition(Size size, int frames, const VImage& header) {
  Json meta = header.is_null() ? Json::object() : CameraFacts(header);
  meta.update({{"width", size.width},
               {"height", size.height},
               {"aspect_ratio", static_cast<double>(size.width) / size.height},
               {"frame_count", frames},
               {"colorspace", "sRGB"},
               {"orientation", 1}});
  return meta;
}

Output Render(const Context& context, const Task& task, const ResizeSpec& spec, const Placement& placement,
              std::vector<VImage> frames, const VImage& header) {
  const std::string_view mime = FormatOfExtension(spec.format)->mime;
  const std::string_view format = ExtensionOfMime(mime);
  const bool opaque = format == "jpg" || (spec.flatten && spec.background.alpha == 255 && frames.size() == 1);
  const Colour ground = format == "jpg" && spec.background.alpha == 0 ? Colour{255, 255, 255} : spec.background;
  const auto overlays = OverlaysFor(context, task, spec, placement.canvas);
  for (VImage& frame : frames) {
    if (opaque) frame = Flattened(frame, ground);
    if (!opaque && spec.flatten && frames.size() == 1 && ground.alpha > 0 && frame.has_alpha()) {
      frame = Covered(
          frame.new_from_image({1.0 * ground.red, 1.0 * ground.green, 1.0 * ground.blue, 1.0 * ground.alpha}), {frame});
    }
    if (spec.blur_sigma > 0) frame = Blurred(frame, spec.blur_sigma);
    frame = Padded(frame, placement, opaque ? Colour{ground.red, ground.green, ground.blue} : ground);
    for (const Overlay& overlay : overlays) frame = Covered(frame, overlay);
    frame = frame.copy_memory();
  }

  const VImage kept = spec.strip ? VImage() : header;
  VImage image = frames.size() == 1 ? frames.front() : VImage::arrayjoin(frames, VImage::option()->set("across", 1));
  image = WithMetadataOf(kept, image, placement.canvas);
  image.set(VIPS_META_PAGE_HEIGHT, placement.canvas.height);
  if (frames.size() > 1) {
    if (header.get_typeof("delay") != 0) image.set("delay", header.get_array_int("delay"));
    if (header.get_typeof("loop") != 0) image.set("loop", header.get_int("loop"));
  }
  Output output{context.NewBlob(), spec.format, std::string(mime)};
  Save(image, spec, format, output.path);
  if (task.Wishes("nothing")) return output;
  output.meta = DescribeRendition(placement.canvas, static_cast<int>(frames.size()), format == "gif" ? VImage() : kept);
  output.meta.update(Swatch(Scaled(frames.front(), Swatch::SizeFor(placement.canvas))).Describe(task));
  if (task.Wishes("has_transparency")) output.meta["has_transparency"] = image.has_alpha() && image[3].min() < 255;
  return output;
}

}  // namespace manx::media::encoder
