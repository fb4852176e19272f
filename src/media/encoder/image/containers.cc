#include "media/encoder/image/containers.h"

#include <zlib.h>

#include <algorithm>
#include <vector>

#include "base/bytes.h"

namespace manx::media::encoder {
namespace {

constexpr std::size_t kPngSignatureBytes = 8;
// A length and a type before, and a checksum after.
constexpr std::size_t kChunkFrameBytes = 12;

std::vector<std::string_view> ChunksOf(std::string_view file) {
  std::vector<std::string_view> chunks;
  for (file.remove_prefix(kPngSignatureBytes); file.size() >= kChunkFrameBytes;
       file.remove_prefix(chunks.back().size())) {
    if (chunks
            .emplace_back(file.substr(0, kChunkFrameBytes + __builtin_bswap32(LoadBytes<std::uint32_t>(&file.front()))))
            .substr(4, 4) == "IEND")
      break;
  }
  return chunks;
}

bool IsAmong(std::string_view types, std::string_view chunk) {
  return types.find(chunk.substr(4, 4)) != std::string_view::npos;
}

std::string Chunk(const std::string& type_and_data) {
  const auto size = static_cast<std::uint32_t>(type_and_data.size());
  const auto sum = static_cast<std::uint32_t>(crc32(0, reinterpret_cast<const Bytef*>(type_and_data.data()), size));
  return std::string(BytesOf(__builtin_bswap32(size - 4)))
      .append(type_and_data)
      .append(BytesOf(__builtin_bswap32(sum)));
}

}  // namespace

std::string PngWithChunksOf(std::string_view original, std::string_view pixels, bool keep_metadata,
                            std::string_view exif) {
  const std::vector<std::string_view> own = ChunksOf(pixels);
  std::string file = std::string(pixels.substr(0, kPngSignatureBytes)).append(own.front());
  for (const std::string_view chunk : ChunksOf(original)) {
    if (IsAmong("iCCP sRGB gAMA cHRM cICP", chunk) ||
        (keep_metadata && IsAmong("tEXt zTXt iTXt eXIf pHYs tIME", chunk)))
      file += chunk;
  }
  if (!exif.empty()) file += Chunk("eXIf" + std::string(exif));
  for (const std::string_view chunk : own) {
    if (IsAmong("PLTE tRNS IDAT acTL fcTL fdAT", chunk)) file += chunk;
  }
  return file + Chunk("IEND");
}

bool IsAnimatedPng(std::string_view file) {
  return std::ranges::any_of(ChunksOf(file), [](std::string_view chunk) { return IsAmong("acTL", chunk); });
}

bool IsCutGif(std::string_view file) {
  ByteReader in(file);
  const auto byte = [&] { return in.Fixed<std::uint8_t>(); };
  const auto skip_palette = [&](std::uint8_t flags) {
    in.Bytes((flags & 0x80) == 0 ? 0 : std::size_t{6} << (flags & 7));
  };
  in.Bytes(10);
  const std::uint8_t flags = byte();
  in.Bytes(2);
  skip_palette(flags);
  while (in.rest().starts_with('!') || in.rest().starts_with(',')) {
    if (byte() == ',') {
      in.Bytes(8);
      skip_palette(byte());
    }
    byte();  // An extension's label, or a picture's code size.
    while (const std::uint8_t size = byte()) in.Bytes(size);
  }
  return !in.ok();
}

}  // namespace manx::media::encoder
