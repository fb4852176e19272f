// The raw options that a step may give to ffmpeg. None of them can name a file or a URL.
#pragma once

#include <map>
#include <string>

#include "media/spec/parameters.h"

namespace manx::media {

// By name, without the dash, and with one spelling for each. A switch such as "an" has an empty value.
using FfmpegOptions = std::map<std::string, std::string>;

// Puts the parameter `ffmpeg` over `options`. A value of null or false takes an option away.
void ReadFfmpegOptions(Parameters& parameters, FfmpegOptions& options);

// The extension of a container that `f` may name.
std::string_view ExtensionOfContainer(std::string_view container);

}  // namespace manx::media
