#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "media/encoder/av/av_input.h"

namespace manx::media::encoder {

// The first on the PATH; empty when there is none.
const std::filesystem::path& FfmpegProgram();

using Words = std::vector<std::string>;

inline void Add(Words& words, std::initializer_list<std::string> more) { words.insert(words.end(), more); }
// Lets it read that one file, with only the listed containers and codecs.
void AddInput(Words& words, const Context& context, const Path& path, const char* demuxers = kDemuxers);

// Filters that bring HLG or PQ into the range of ordinary screens.
inline constexpr std::string_view kToneMap =
    "zscale=t=linear:npl=203,format=gbrpf32le,zscale=p=bt709,tonemap=mobius:desat=0,zscale=t=bt709:m=bt709:r=tv,format="
    "yuv420p";

// Runs it to its end, and throws with its last words if it fails. Otherwise it gives its last complaint, which is of
// damage that it went past. `report` gets the seconds that have been written.
std::string RunFfmpeg(const Words& arguments, const std::function<void(double seconds)>& report);

}  // namespace manx::media::encoder
