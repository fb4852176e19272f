#include "media/encoder/image/swatch.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace manx::media::encoder {
namespace {

constexpr int kSide = 64;
constexpr std::size_t kDominantMax = 8;

// Pixels count by their opacity.
struct Mean {
  void Add(const std::array<int, 4>& pixel) {
    for (std::size_t band = 0; band < 3; ++band) sums[band] += pixel[band] * pixel[3];
    weight += pixel[3];
  }

  [[nodiscard]] std::string Text() const {
    const auto level = [&](std::size_t band) { return weight == 0 ? 255 : (sums[band] + weight / 2) / weight; };
    return fmt::format("#{:02x}{:02x}{:02x}", level(0), level(1), level(2));
  }

  std::array<std::int64_t, 3> sums{};
  std::int64_t weight = 0;
};

double Linear(double level) { return level <= 0.04045 ? level / 12.92 : std::pow((level + 0.055) / 1.055, 2.4); }

int Level(double linear) {
  linear = std::clamp(linear, 0.0, 1.0);
  return static_cast<int>(
      std::lround(255 * (linear <= 0.0031308 ? linear * 12.92 : 1.055 * std::pow(linear, 1 / 2.4) - 0.055)));
}

std::string Base83(int value, std::size_t digits) {
  constexpr std::string_view kDigits =
      "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz#$%*+,-.:;=?@[]^_{|}~";
  std::string text(digits, '0');
  for (; digits > 0; value /= 83) text[--digits] = kDigits[value % 83];
  return text;
}

}  // namespace

Size Swatch::SizeFor(Size picture) { return {std::min(picture.width, kSide), std::min(picture.height, kSide)}; }

Swatch::Swatch(const VImage& image) : size_(SizeOf(image)) {
  const VImage held = image.copy_memory();
  const auto* bytes = static_cast<const std::uint8_t*>(held.data());
  const int bands = held.bands();
  for (std::int64_t i = 0; i < size_.pixels(); ++i, bytes += bands)
    pixels_.push_back({bytes[0], bytes[1], bytes[2], bands > 3 ? bytes[3] : 255});
}

Json Swatch::Describe(const Task& task) const {
  Mean mean;
  for (const Pixel& pixel : pixels_) mean.Add(pixel);
  Json meta{{"average_color", mean.Text()}};
  if (task.Wishes("dominant_colors")) meta["dominant_colors"] = DominantColours();
  if (task.Wishes("blurhash")) meta["blurhash"] = BlurHash({});
  return meta;
}

std::vector<std::string> Swatch::DominantColours() const {
  std::array<Mean, 64> cells;
  for (const Pixel& pixel : pixels_) cells[pixel[0] / 64 * 16 + pixel[1] / 64 * 4 + pixel[2] / 64].Add(pixel);
  std::ranges::stable_sort(cells, std::greater(), &Mean::weight);
  std::vector<std::string> colours;
  for (std::size_t i = 0; i < kDominantMax && cells[i].weight * 50 > cells[0].weight; ++i)
    colours.push_back(cells[i].Text());
  return colours;
}

std::string Swatch::BlurHash(PlaceholderSpec spec) const {
  using Rgb = std::array<double, 3>;
  std::vector<Rgb> light;
  for (const Pixel& pixel : pixels_) {
    const auto on_white = [&](int level) { return Linear(1 - (255 - level) * pixel[3] / (255.0 * 255)); };
    light.push_back({on_white(pixel[0]), on_white(pixel[1]), on_white(pixel[2])});
  }
  std::vector<Rgb> waves;
  double strongest = 0;
  for (int down = 0; down < spec.components_y; ++down) {
    for (int across = 0; across < spec.components_x; ++across) {
      Rgb wave{};
      for (int y = 0; y < size_.height; ++y) {
        const double row = (waves.empty() ? 1 : 2) * std::cos(std::numbers::pi * down * (y + 0.5) / size_.height) /
                           static_cast<double>(light.size());
        for (int x = 0; x < size_.width; ++x) {
          const double weight = row * std::cos(std::numbers::pi * across * (x + 0.5) / size_.width);
          for (std::size_t band = 0; band < 3; ++band) wave[band] += weight * light[y * size_.width + x][band];
        }
      }
      if (!waves.empty()) strongest = std::max({strongest, std::abs(wave[0]), std::abs(wave[1]), std::abs(wave[2])});
      waves.push_back(wave);
    }
  }
  const int range = std::clamp(static_cast<int>(std::floor(strongest * 166 - 0.5)), 0, 82);
  std::string hash = Base83(spec.components_x - 1 + (spec.components_y - 1) * 9, 1) + Base83(range, 1) +
                     Base83(Level(waves[0][0]) << 16 | Level(waves[0][1]) << 8 | Level(waves[0][2]), 4);
  const auto digit = [&](double value) {
    const double root = std::copysign(std::sqrt(std::abs(value) * 166 / (range + 1)), value);
    return std::clamp(static_cast<int>(std::floor(root * 9 + 9.5)), 0, 18);
  };
  for (std::size_t i = 1; i < waves.size(); ++i)
    hash += Base83((digit(waves[i][0]) * 19 + digit(waves[i][1])) * 19 + digit(waves[i][2]), 2);
  return hash;
}

}  // namespace manx::media::encoder
