// The chunks of PNG files and the blocks of GIF files, where libvips shows too little of them.
#pragma once

#include <string>
#include <string_view>

namespace manx::media::encoder {

// The pixels of one PNG, under what `original` says of colour and, with `keep_metadata`, of all else. A nonempty `exif`
// is added.
std::string PngWithChunksOf(std::string_view original, std::string_view pixels, bool keep_metadata,
                            std::string_view exif);
bool IsAnimatedPng(std::string_view file);

// Whether it ends within a block. Its decoder would give the frames before that, and no word.
bool IsCutGif(std::string_view file);

}  // namespace manx::media::encoder
