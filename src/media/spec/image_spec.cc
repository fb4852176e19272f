#include "media/spec/image_spec.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.h"
#include "media/common/crypto.h"

namespace manx::media {
namespace {

constexpr std::size_t kCaptionsMax = 32;
constexpr std::size_t kCaptionBytesMax = 4096;
constexpr double kSigmaMax = 200;

std::optional<Colour> ColourOf(std::string text) {
  static const std::map<std::string, std::string> kNames{
      {"none", "00000000"}, {"transparent", "00000000"}, {"black", "000000"},  {"white", "ffffff"},
      {"red", "ff0000"},    {"green", "008000"},         {"blue", "0000ff"},   {"yellow", "ffff00"},
      {"cyan", "00ffff"},   {"magenta", "ff00ff"},       {"gray", "808080"},   {"grey", "808080"},
      {"silver", "c0c0c0"}, {"maroon", "800000"},        {"olive", "808000"},  {"lime", "00ff00"},
      {"teal", "008080"},   {"navy", "000080"},          {"purple", "800080"}, {"orange", "ffa500"},
      {"pink", "ffc0cb"},   {"brown", "a52a2a"},         {"aqua", "00ffff"},   {"fuchsia", "ff00ff"}};
  if (const auto named = kNames.find(text); named != kNames.end()) text = named->second;
  if (text.starts_with('#')) text.erase(0, 1);
  if (text.size() == 3) text = {text[0], text[0], text[1], text[1], text[2], text[2]};
  if (text.size() == 6) text += "ff";
  if (!IsHex(text, 8)) return std::nullopt;
  const std::string bytes = FromHex(text);
  const auto byte = [&](std::size_t i) { return static_cast<std::uint8_t>(bytes[i]); };
  return Colour{byte(0), byte(1), byte(2), byte(3)};
}

Gravity GravityOf(Parameters& parameters, std::string_view key, const std::string& name) {
  const auto gravity = Gravity::Named(name);
  if (!gravity)
    parameters.Reject(key, fmt::format("is {}, and must be center, top, bottom-left or the like", Quote(name)));
  return gravity.value_or(Gravity());
}

std::optional<std::array<Measure, 4>> ReadCrop(Parameters& parameters) {
  Json crop = parameters.Take("crop");
  if (crop.is_null()) return std::nullopt;
  if (crop.is_string()) crop = ReadJson(PlainText(crop)).value_or(crop);
  return parameters.Within("crop", crop, [](Parameters& corners) {
    const auto read = [&](std::string_view key, double default_percent) {
      const Json& value = corners.Take(key);
      const auto measure = value.is_null() ? Measure{default_percent, true} : MeasureOf(value);
      if (!measure) corners.Reject(key, "must be a number of pixels or a percentage");
      return measure.value_or(Measure());
    };
    return std::array{read("x1", 0), read("y1", 0), read("x2", 100), read("y2", 100)};
  });
}

Caption ReadCaption(Parameters& parameters) {
  const auto share = [](const std::string& side) {
    return side == "center" ? 0.5 : side == "left" || side == "top" ? 0 : 1;
  };
  Caption caption{parameters.Text("text"),
                  parameters.Text("font", "Arial"),
                  parameters.Int("size", 1, 2000, 12),
                  parameters.Int("rotate", -360, 360, 0),
                  ReadColour(parameters, "color", "black"),
                  ReadColour(parameters, "background_color", "none"),
                  parameters.Int("stroke_width", 0, 20, 0),
                  ReadColour(parameters, "stroke_color", "none"),
                  {share(parameters.Choice("align", {"center", "left", "right"})),
                   share(parameters.Choice("valign", {"center", "top", "bottom"}))},
                  parameters.Int("x_offset", -kSideMax, kSideMax, 0),
                  parameters.Int("y_offset", -kSideMax, kSideMax, 0)};
  if (caption.text.size() > kCaptionBytesMax)
    parameters.Reject("text", fmt::format("is over {} bytes", kCaptionBytesMax));
  return caption;
}

std::vector<Caption> ReadCaptions(Parameters& parameters) {
  const Json& text = parameters.Take("text");
  if (text.is_null()) return {};
  if (!text.is_array()) return {parameters.Within("text", text, ReadCaption)};
  if (text.size() > kCaptionsMax) parameters.Reject("text", fmt::format("has over {} entries", kCaptionsMax));
  std::vector<Caption> captions;
  for (const Json& each : text) captions.push_back(parameters.Within("text", each, ReadCaption));
  return captions;
}

double ReadBlur(Parameters& parameters) {
  const std::string text = parameters.Text("blur", "0x0");
  const std::size_t cross = text.find('x');
  const auto sigma = NumberOf(text.substr(cross + 1));
  if (cross != std::string::npos && NumberOf(text.substr(0, cross)) && sigma && *sigma >= 0 && *sigma <= kSigmaMax)
    return *sigma;
  parameters.Reject("blur", fmt::format("must be RADIUSxSIGMA, such as 0x4, with a sigma of at most {}", kSigmaMax));
  return 0;
}

}  // namespace

Colour ReadColour(Parameters& parameters, std::string_view key, std::string_view fallback) {
  const std::string text = parameters.Text(key, fallback);
  const auto colour = ColourOf(Lowered(text));
  if (!colour)
    parameters.Reject(key,
                      fmt::format("is {}, and must be #rrggbb, #rrggbbaa, none or a basic colour's name", Quote(text)));
  return colour.value_or(Colour());
}

std::optional<Measure> MeasureOf(const Json& value) {
  std::string text = PlainText(value);
  const bool percent = text.ends_with('%');
  if (percent) text.pop_back();
  const auto number = NumberOf(text);
  if (!number || *number < 0) return std::nullopt;
  return Measure{*number, percent};
}

Framing ReadFraming(Parameters& parameters, std::string_view default_strategy) {
  using enum Strategy;
  static const std::map<std::string, Strategy> kStrategies{{"fit", kFit},           {"min_fit", kMinFit},
                                                           {"fillcrop", kFillCrop}, {"pad", kPad},
                                                           {"stretch", kStretch},   {"crop", kCrop}};
  const std::string strategy =
      parameters.Choice("resize_strategy", {"", "fit", "min_fit", "fillcrop", "pad", "stretch", "crop"});
  return {{parameters.Int("width", 1, kSideMax, 0), parameters.Int("height", 1, kSideMax, 0)},
          kStrategies.at(strategy.empty() ? std::string(default_strategy) : strategy),
          parameters.Flag("zoom", true),
          GravityOf(parameters, "gravity", parameters.Text("gravity", "center")),
          ReadCrop(parameters)};
}

Watermark Watermark::Read(Parameters& parameters) {
  Watermark mark{.url = parameters.Text("watermark_url")};
  for (const std::string& name : parameters.Texts("watermark_position")) {
    mark.places.push_back(GravityOf(parameters, "watermark_position", name));
  }
  if (const Json& size = parameters.Take("watermark_size"); !size.is_null()) {
    const Measure share = MeasureOf(size).value_or(Measure());
    if (!share.percent || share.value == 0 || share.value > 100)
      parameters.Reject("watermark_size", "must be a percentage, such as 25%");
    mark.share = share.Of(1);
  }
  mark.x_offset = parameters.Int("watermark_x_offset", -kSideMax, kSideMax, 0);
  mark.y_offset = parameters.Int("watermark_y_offset", -kSideMax, kSideMax, 0);
  mark.opacity = parameters.Number("watermark_opacity", 0, 1, 1);
  return mark;
}

Size Watermark::SizeOn(Size canvas, Size own) const {
  if (share == 0) return own;
  const double scale = std::min(share * canvas.width / own.width, share * canvas.height / own.height);
  return Rounded(own.width * scale, own.height * scale);
}

Gravity Watermark::PickPlace() const {
  return places.empty() ? Gravity() : places[static_cast<unsigned char>(RandomBytes(1)[0]) % places.size()];
}

ResizeSpec ResizeSpec::Read(Parameters& parameters) {
  ResizeSpec spec{.framing = ReadFraming(parameters, "fit")};
  spec.format = parameters.Choice("format", {"", "jpg", "jpeg", "png", "webp", "gif", "avif"});
  spec.quality = parameters.Int("quality", 1, 100, spec.quality);
  spec.strip = parameters.Flag("strip", false);
  const std::string rotation = parameters.Text("rotation", "true");
  spec.obey_exif = rotation != "false";
  if (rotation != "true" && rotation != "false" && rotation != "auto") {
    spec.degrees = std::fmod(parameters.Number("rotation", -360, 360, 0) + 360, 360);
  }
  spec.background = ReadColour(parameters, "background", "white");
  spec.flatten = parameters.Flag("flatten", true);
  spec.frame = parameters.Int("frame", 1, 1'000'000, 0);
  spec.progressive = parameters.Flag("progressive", false);
  spec.blur_sigma = ReadBlur(parameters);
  spec.captions = ReadCaptions(parameters);
  spec.watermark = Watermark::Read(parameters);
  parameters.Text("imagemagick_stack");  // Most instructions name one, and there is only one here.
  return spec;
}

OptimizeSpec OptimizeSpec::Read(Parameters& parameters) {
  return {parameters.Choice("priority", {"conversion-speed", "compression-ratio"}) == "compression-ratio",
          parameters.Flag("progressive", false), parameters.Flag("preserve_meta_data", true),
          parameters.Flag("lossy", false)};
}

PlaceholderSpec PlaceholderSpec::Read(Parameters& parameters) {
  return {parameters.Int("components_x", 1, 9, 4), parameters.Int("components_y", 1, 9, 3)};
}

}  // namespace manx::media
