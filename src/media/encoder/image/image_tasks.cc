#include "media/encoder/image/image_tasks.h"

#include <algorithm>
#include <numeric>

#include "media/common/protocol.h"
#include "media/encoder/image/metadata.h"
#include "media/encoder/image/rendition.h"

namespace manx::media::encoder {
namespace {

// From this quality on, colour keeps its full resolution, as in libvips and ImageMagick.
constexpr int kFullColourQuality = 90;

std::string ColourSpaceOf(const VImage& header) {
  const VipsInterpretation space = header.interpretation();
  if (space == VIPS_INTERPRETATION_CMYK) return "CMYK";
  return space == VIPS_INTERPRETATION_B_W || space == VIPS_INTERPRETATION_GREY16 ? "Gray" : "sRGB";
}

}  // namespace

ImageTasks::ImageTasks(const Context& context, std::span<const Task> tasks)
    : context_(context), tasks_(tasks), scales_(tasks.size()) {
  for (const Task& task : tasks) {
    try {
      Announce(task);
    } catch (const std::exception&) {
      vips_error_clear();  // The task meets the same failure when it runs, and reports it then.
    }
  }
}

Source& ImageTasks::source() {
  if (!source_) source_.emplace(context_, tasks_.front().inputs.front().path);
  return *source_;
}

void ImageTasks::Announce(const Task& task) {
  if (task.robot == "/image/resize") {
    const Recipe recipe = Plan(task);
    source().Need(recipe.spec.obey_exif, recipe.window, recipe.size, recipe.first_frame + recipe.frames);
    scales_[&task - tasks_.data()] = recipe.size.width / recipe.window.width;
  } else if (task.robot == "/image/placeholder" || task.robot == kProbeRobot) {
    const Size size = source().size(true);
    const bool exact = task.Wishes("has_transparency") && source().header().has_alpha();
    source().Need(true, Window::Over(size), exact ? size : Swatch::SizeFor(size), 1);
  }
}

std::vector<std::size_t> ImageTasks::BestOrder() const {
  std::vector<std::size_t> order(tasks_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return scales_[i]; });
  return order;
}

ImageTasks::Recipe ImageTasks::Plan(const Task& task) {
  Recipe recipe{task.Read(ResizeSpec::Read)};
  ResizeSpec& spec = recipe.spec;
  const Source& input = source();
  if (spec.format.empty()) spec.format = input.extension() == "heic" ? "jpg" : input.extension();
  if (spec.frame > input.frames())
    throw TaskError(fmt::format("frame {} is asked for, and it has {}", spec.frame, input.frames()));
  recipe.first_frame = std::max(spec.frame - 1, 0);
  if (spec.frame == 0 && (spec.format == "gif" || spec.format == "webp")) recipe.frames = input.frames();

  const Size size = input.size(spec.obey_exif);
  context_.CheckSize(size, recipe.first_frame + recipe.frames);
  recipe.turned = TurnedSize(size, spec.degrees);
  const Placement& placement = recipe.placement = OrThrow(Place(recipe.turned, spec.framing));
  context_.CheckSize(placement.canvas, recipe.frames);
  recipe.window = placement.window;
  recipe.size = placement.scaled;
  if (spec.degrees != 0) {
    const double scale = std::min(1.0, std::max(placement.scaled.width / placement.window.width,
                                                placement.scaled.height / placement.window.height));
    recipe.window = Window::Over(size);
    recipe.size = Rounded(size.width * scale, size.height * scale);
  }
  return recipe;
}

std::optional<Output> ImageTasks::ResizeAsPlanes(const Task& task, const Recipe& recipe) {
  const ResizeSpec& spec = recipe.spec;
  const bool plain = spec.degrees == 0 && spec.blur_sigma == 0 && spec.captions.empty() && task.inputs.size() == 1 &&
                     recipe.placement.canvas == recipe.size;
  if (!plain || (spec.format != "jpg" && spec.format != "jpeg")) return std::nullopt;
  const Planes planes =
      source().JpegPlanes(spec.obey_exif, recipe.window, recipe.size, spec.quality < kFullColourQuality);
  if (planes.empty()) return std::nullopt;
  Output output{context_.NewBlob(), spec.format, "image/jpeg"};
  const auto markers = spec.strip ? std::vector<JpegMarker>() : MarkersForCopy(source().header(), recipe.size);
  WriteFile(output.path, EncodeJpeg(planes, spec.quality, spec.progressive, markers));
  if (task.Wishes("nothing")) return output;
  output.meta = DescribeRendition(recipe.size, 1, spec.strip ? VImage() : source().header());
  output.meta.update(
      Swatch(source().Pixels(spec.obey_exif, 0, recipe.window, Swatch::SizeFor(recipe.size))).Describe(task));
  if (planes.size() == 1) output.meta["colorspace"] = "Gray";
  if (task.Wishes("has_transparency")) output.meta["has_transparency"] = false;
  return output;
}

Outputs ImageTasks::Resize(const Task& task) {
  const Recipe recipe = Plan(task);
  if (auto output = ResizeAsPlanes(task, recipe)) return {std::move(*output)};
  const auto& [spec, turned, placement, window, size, first_frame, count] = recipe;
  std::vector<VImage> frames;
  for (int frame = first_frame; frame < first_frame + count; ++frame) {
    const VImage pixels = source().Pixels(spec.obey_exif, frame, window, size);
    frames.push_back(spec.degrees == 0 ? pixels
                                       : Scaled(Turned(pixels.copy_memory(), spec.degrees), turned, placement.window,
                                                placement.scaled));
  }
  return {Render(context_, task, spec, placement, std::move(frames), source().header())};
}

Swatch ImageTasks::WholeSwatch() {
  const Size size = source().size(true);
  return Swatch(source().Pixels(true, 0, Window::Over(size), Swatch::SizeFor(size)));
}

Outputs ImageTasks::Placeholder(const Task& task) {
  return {{.meta = {{"blurhash", WholeSwatch().BlurHash(task.Read(PlaceholderSpec::Read))}}}};
}

Json ImageTasks::Describe(const Task& task) {
  const Size size = source().size(true);
  const VImage& header = source().header();
  Json meta = DescribeRendition(size, source().frames(), header);
  meta.update({{"colorspace", ColourSpaceOf(header)}, {"orientation", OrientationOf(header)}});
  // A picture that is too large to decode can still be measured, filtered and stored.
  if (size.pixels() > context_.pixels_max) return meta;
  meta.update(WholeSwatch().Describe(task));
  if (task.Wishes("has_transparency")) {
    meta["has_transparency"] = header.has_alpha() && source().Pixels(true, 0, Window::Over(size), size)[3].min() < 255;
  }
  return meta;
}

}  // namespace manx::media::encoder
