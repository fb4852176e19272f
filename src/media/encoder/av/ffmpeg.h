#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace manx::media::encoder {

// The first on the PATH; empty when there is none.
const std::filesystem::path& FfmpegProgram();

// Runs it to its end, and throws with its last words if it fails. `report` gets the seconds that have been written.
void RunFfmpeg(const std::vector<std::string>& arguments, const std::function<void(double seconds)>& report);

}  // namespace manx::media::encoder
