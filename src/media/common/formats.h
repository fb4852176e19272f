// Tells picture, video and sound formats by their first bytes. It decodes nothing, so the server may call it.
#pragma once

#include <string>
#include <string_view>

namespace manx::media {

struct Format {
  std::string_view mime;  // None of these is content that a browser would run.
  std::string_view extension;
};

inline constexpr std::size_t kSniffedBytes = 512;
inline constexpr std::string_view kUnknownMime = "application/octet-stream";
inline constexpr std::string_view kPlaylistMime = "application/vnd.apple.mpegurl";

// Null for any other content.
const Format* Sniff(std::string_view head);
const Format* FormatOfExtension(std::string_view extension);
// Empty when the type has no usual one.
std::string_view ExtensionOfMime(std::string_view mime);

// "image", "video", "audio", "pdf", "archive", "office", "document" or nothing.
std::string_view KindOf(std::string_view mime);

}  // namespace manx::media
