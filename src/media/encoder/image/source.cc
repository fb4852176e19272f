#include "media/encoder/image/source.h"

#include <algorithm>

#include "media/common/formats.h"
#include "media/encoder/image/containers.h"
#include "media/encoder/image/metadata.h"

namespace manx::media::encoder {

void StartVips() {
  g_log_set_default_handler([](const gchar*, GLogLevelFlags, const gchar*, gpointer) {}, nullptr);
  if (VIPS_INIT("manx-encoder") != 0) throw vips::VError();
  // The server runs a process for each core, and no file is read twice.
  vips_concurrency_set(1);
  vips_cache_set_max(0);
  vips_operation_block_set("VipsForeignLoad", TRUE);
  for (const char* format : {"Jpeg", "Png", "Webp", "Nsgif", "Heif"}) {
    vips_operation_block_set(fmt::format("VipsForeignLoad{}", format).c_str(), FALSE);
  }
}

bool IsReadablePicture(std::string_view mime) {
  return KindOf(mime) == "image" && FormatOfExtension(ExtensionOfMime(mime)) != nullptr;
}

Source::Source(const Context& context, const Path& path) : context_(context), path_(path) {
  const Format* format = Sniff(ReadFile(path, kSniffedBytes));
  if (format == nullptr || !IsReadablePicture(format->mime)) {
    throw TaskError("it is not a picture in JPEG, PNG, WebP, GIF, AVIF or HEIC", "INVALID_INPUT_ERROR");
  }
  extension_ = format->extension;
  header_ = Load(1, 1);
  // The other pictures of a HEIF file are no animation, and its decoder has already turned it.
  if (extension_ == "gif" || extension_ == "webp") frames_ = vips_image_get_n_pages(header_.get_image());
  if (extension_ != "heic" && extension_ != "avif") orientation_ = OrientationOf(header_);
}

VImage Source::Load(int frames, int reduction) const {
  vips::VOption* options = VImage::option()->set("access", VIPS_ACCESS_SEQUENTIAL)->set("fail_on", VIPS_FAIL_ON_ERROR);
  if (extension_ == "jpg") return VImage::jpegload(path_.c_str(), options->set("shrink", reduction));
  if (extension_ == "png") return VImage::pngload(path_.c_str(), options);
  if (extension_ == "gif") return VImage::gifload(path_.c_str(), options->set("n", frames));
  if (extension_ == "webp") return VImage::webpload(path_.c_str(), options->set("n", frames));
  return VImage::heifload(path_.c_str(), options);
}

Size Source::size(bool upright) const {
  return upright && orientation_ >= 5 ? Size{header_.height(), header_.width()} : SizeOf(header_);
}

void Source::Need(bool upright, Window window, Size size, int frames) {
  double across = std::min(size.width / window.width, 1.0);
  double down = std::min(size.height / window.height, 1.0);
  if (upright && orientation_ >= 5) std::swap(across, down);
  scale_x_ = std::max(scale_x_, across);
  scale_y_ = std::max(scale_y_, down);
  frames_needed_ = std::max(frames_needed_, frames);
}

void Source::Decode() {
  if (failure_) std::rethrow_exception(failure_);
  if (!planes_.empty() || !decoded_.empty()) return;
  try {
    context_.CheckSize(size(false), frames_needed_);
    int reduction = 1;
    if (extension_ == "jpg") {
      // The decoder's own reduction is coarser than Lanczos, which shows unless some detail is left to filter away.
      constexpr double kSpareDetail = 1.1;
      const double scale = std::max(scale_x_, scale_y_) * kSpareDetail;
      while (reduction < 8 && scale * reduction * 2 <= 1 &&
             std::min(header_.width(), header_.height()) >= reduction * 2)
        reduction *= 2;
      planes_ = DecodeJpeg(ReadFile(path_), reduction);
    }
    if (extension_ == "gif" && IsCutGif(ReadFile(path_))) throw TaskError("the GIF is truncated");
    if (planes_.empty()) DecodeWithVips(reduction);
  } catch (const vips::VError& error) {
    const std::string words = error.what();
    const bool lacks_memory = words.find("memory") != std::string::npos;
    failure_ = std::make_exception_ptr(TaskError(lacks_memory ? words : "it is damaged or cut short: " + words));
    vips_error_clear();
    std::rethrow_exception(failure_);
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

void Source::DecodeWithVips(int reduction) {
  const VImage strip = ToSrgb(Load(frames_needed_, reduction), HasForeignProfile(header_));
  const int height = strip.height() / frames_needed_;
  const Size kept = Rounded(header_.width() * scale_x_, header_.height() * scale_y_);
  for (int frame = 0; frame < frames_needed_; ++frame) {
    const VImage page =
        frames_needed_ == 1 ? strip : strip.crop(0, frame * height, strip.width(), height).copy_memory();
    decoded_.push_back(Scaled(page, kept).copy_memory());
  }
}

Pyramid& Source::PyramidFor(bool upright) {
  const int orientation = upright ? orientation_ : 1;
  if (const auto found = pyramids_.find(orientation); found != pyramids_.end()) return found->second;
  Planes planes = planes_;
  if (orientation != 1) {
    for (auto& plane : planes)
      plane = std::make_shared<Plane>(Oriented(*plane, orientation, header_.width(), header_.height()));
  }
  return pyramids_.emplace(orientation, planes).first->second;
}

Planes Source::JpegPlanes(bool upright, Window window, Size size, bool halve_colour) {
  Decode();
  if (planes_.empty() || HasForeignProfile(header_)) return {};
  return PyramidFor(upright).Scaled(window, size, halve_colour);
}

VImage Source::Pixels(bool upright, int frame, Window window, Size size) {
  Decode();
  if (planes_.empty())
    return Scaled(Oriented(decoded_.at(frame), upright ? orientation_ : 1), this->size(upright), window, size);
  VImage image = FromRgb(ToRgb(PyramidFor(upright).Scaled(window, size, false)), size);
  if (!HasForeignProfile(header_)) return image;
  if (planes_.size() == 1) image = image[0].copy(VImage::option()->set("interpretation", VIPS_INTERPRETATION_B_W));
  std::size_t bytes = 0;
  const void* profile = header_.get_blob(VIPS_META_ICC_NAME, &bytes);
  vips_image_set_blob_copy(image.get_image(), VIPS_META_ICC_NAME, profile, bytes);
  return ToSrgb(image, true);
}

}  // namespace manx::media::encoder
