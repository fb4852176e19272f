#include "media/encoder/image/optimize.h"

#include "media/common/formats.h"
#include "media/common/protocol.h"
#include "media/encoder/image/containers.h"
#include "media/encoder/image/image_tasks.h"
#include "media/encoder/image/metadata.h"

namespace manx::media::encoder {
namespace {

std::string SmallerJpeg(const std::string& file, const Source& source, const OptimizeSpec& spec) {
  std::vector<JpegMarker> markers;
  // Without its orientation the picture would lie on its side.
  if (const int orientation = OrientationOf(source.header()); !spec.keep_metadata && orientation != 1) {
    markers.push_back(OrientationMarker(orientation));
  }
  return RecodeJpeg(file, spec.progressive, spec.keep_metadata, markers);
}

std::string SmallerPng(const std::string& file, const Source& source, const OptimizeSpec& spec) {
  const int orientation = OrientationOf(source.header());
  const std::string exif =
      spec.keep_metadata || orientation == 1 ? "" : OrientationMarker(orientation).bytes.substr(sizeof "Exif" + 1);
  std::string best = PngWithChunksOf(file, file, spec.keep_metadata, exif);
  // libvips would keep only the first frame.
  if (IsAnimatedPng(file)) return best;
  VImage image = source.header().copy_memory();
  const bool palette = spec.lossy && image.bands() >= 3;
  if (palette) image = ToSrgb(image, false);
  if (spec.progressive) best.clear();
  for (const VipsForeignPngFilter filter : {VIPS_FOREIGN_PNG_FILTER_ALL, VIPS_FOREIGN_PNG_FILTER_NONE}) {
    VipsBlob* blob = image.pngsave_buffer(VImage::option()
                                              ->set("compression", spec.thorough ? 9 : 6)
                                              ->set("filter", filter)
                                              ->set("palette", palette)
                                              ->set("interlace", spec.progressive)
                                              ->set("strip", true));
    std::string made =
        PngWithChunksOf(file, {static_cast<const char*>(blob->area.data), blob->area.length}, spec.keep_metadata, exif);
    vips_area_unref(&blob->area);
    if (best.empty() || made.size() < best.size()) best = std::move(made);
  }
  return best;
}

}  // namespace

Outputs Optimize(const Context& context, const Task& task) {
  const Path& path = task.inputs.front().path;
  const Format* format = Sniff(ReadFile(path, kSniffedBytes));
  if (format == nullptr || (format->extension != "jpg" && format->extension != "png")) return {Output()};
  const auto spec = task.Read(OptimizeSpec::Read);
  const Source source(context, path);
  context.CheckSize(source.size(false));
  const std::string file = ReadFile(path);
  const std::string smaller =
      format->extension == "jpg" ? SmallerJpeg(file, source, spec) : SmallerPng(file, source, spec);
  if (smaller.size() >= file.size() && spec.keep_metadata && !spec.progressive) return {Output()};

  Output output{context.NewBlob(), std::string(format->extension), std::string(format->mime)};
  WriteFile(output.path, smaller);
  const Task probe{std::string(kProbeRobot), nullptr, task.wishes, {{output.path}}};
  if (!task.Wishes("nothing")) output.meta = ImageTasks(context, {&probe, 1}).Describe(probe);
  return {output};
}

}  // namespace manx::media::encoder
