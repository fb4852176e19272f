#include "media/common/formats.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace manx::media {
namespace {

using std::string_view_literals::operator""sv;

// A type's first row has its usual extension.
constexpr auto kFormats = std::to_array<Format>({
    {"image/jpeg", "jpg"},       {"image/jpeg", "jpeg"},     {"image/png", "png"},       {"image/gif", "gif"},
    {"image/webp", "webp"},      {"image/avif", "avif"},     {"image/heif", "heic"},     {"image/heif", "heif"},
    {"video/mp4", "mp4"},        {"video/mp4", "m4v"},       {"video/quicktime", "mov"}, {"video/webm", "webm"},
    {"video/x-matroska", "mkv"}, {"video/x-msvideo", "avi"}, {"video/mp2t", "ts"},       {"video/ogg", "ogv"},
    {"audio/mpeg", "mp3"},       {"audio/mp4", "m4a"},       {"audio/aac", "aac"},       {"audio/ogg", "ogg"},
    {"audio/ogg", "opus"},       {"audio/flac", "flac"},     {"audio/wav", "wav"},       {"audio/webm", "weba"},
    {"audio/x-caf", "caf"},      {kPlaylistMime, "m3u8"},
});

constexpr auto kOtherFormats = std::to_array<Format>({{"application/pdf", "pdf"},
                                                      {"application/zip", "zip"},
                                                      {"application/gzip", "gz"},
                                                      {"application/x-tar", "tar"},
                                                      {"application/json", "json"},
                                                      {"text/plain", "txt"},
                                                      {"text/csv", "csv"},
                                                      {"text/html", "html"},
                                                      {"image/svg+xml", "svg"},
                                                      {"image/tiff", "tiff"},
                                                      {"image/bmp", "bmp"}});

std::string_view ExtensionOfBrands(std::string_view head) {
  const std::string_view brands = head.substr(8, std::max<std::size_t>(static_cast<unsigned char>(head[3]), 12) - 8);
  const auto has = [&](std::string_view brand) { return brands.find(brand) != std::string_view::npos; };
  if (has("avif") || has("avis")) return "avif";
  if (has("heic") || has("heix") || has("mif1") || has("msf1")) return "heic";
  if (brands.starts_with("M4A") || brands.starts_with("M4B")) return "m4a";
  if (brands.starts_with("qt")) return "mov";
  return brands.starts_with("crx") ? "" : "mp4";  // Canon's raw photos use the same boxes.
}

std::string_view ExtensionOfContent(std::string_view head) {
  const auto at = [&](std::size_t offset, std::string_view mark) {
    return head.size() >= offset && head.substr(offset).starts_with(mark);
  };
  const auto has = [&](std::string_view mark) { return head.find(mark) != std::string_view::npos; };
  if (at(0, "\xFF\xD8\xFF")) return "jpg";
  if (at(0, "\x89PNG\r\n\x1A\n")) return "png";
  if (at(0, "GIF87a") || at(0, "GIF89a")) return "gif";
  if (at(0, "RIFF")) return at(8, "WEBP") ? "webp" : at(8, "WAVE") ? "wav" : at(8, "AVI ") ? "avi" : "";
  if (at(0, "\0\0"sv) && at(4, "ftyp")) return ExtensionOfBrands(head);
  if (at(0, "\x1A\x45\xDF\xA3")) return has("webm") ? "webm" : "mkv";
  if (at(0, "OggS\0"sv)) return has("theora") || has("fishead") ? "ogv" : "ogg";
  if (at(0, "fLaC")) return "flac";
  if (at(0, "ID3\2") || at(0, "ID3\3") || at(0, "ID3\4") || at(0, "\xFF\xFB") || at(0, "\xFF\xF3")) return "mp3";
  if (at(0, "\xFF\xF1") || at(0, "\xFF\xF9")) return "aac";
  if (at(0, "G") && at(188, "G") && at(376, "G") && has("\0"sv)) return "ts";
  if (at(4, "G") && at(196, "G") && at(388, "G") && has("\0"sv)) return "ts";  // As camcorders pack it.
  if (at(0, "caff\0"sv)) return "caf";
  return at(0, "#EXTM3U") ? "m3u8" : "";
}

}  // namespace

const Format* Sniff(std::string_view head) {
  return FormatOfExtension(ExtensionOfContent(head.substr(0, kSniffedBytes)));
}

const Format* FormatOfExtension(std::string_view extension) {
  const auto* found = std::ranges::find(kFormats, Lowered(extension), &Format::extension);
  return found == kFormats.end() ? nullptr : found;
}

std::string_view ExtensionOfMime(std::string_view mime) {
  if (const auto* found = std::ranges::find(kFormats, mime, &Format::mime); found != kFormats.end())
    return found->extension;
  const auto* found = std::ranges::find(kOtherFormats, mime, &Format::mime);
  return found == kOtherFormats.end() ? "" : found->extension;
}

std::string_view KindOf(std::string_view mime) {
  const std::string_view family = mime.substr(0, mime.find('/'));
  for (const std::string_view kind : {"image", "video", "audio"}) {
    if (family == kind) return kind;
  }
  const auto has = [&](std::string_view word) { return mime.find(word) != std::string_view::npos; };
  if (mime == "application/pdf") return "pdf";
  if (has("officedocument") || has("opendocument") || has("msword") || has("ms-excel")) return "office";
  if (has("zip") || has("x-tar") || has("x-7z") || has("rar")) return "archive";
  return family == "text" ? "document" : "";
}

}  // namespace manx::media
