#pragma once

#include <functional>
#include <string>
#include <vector>

#include "media/jobs/work.h"

namespace manx::media {

// What the import robots share. `fetch` brings in one of `sources`, with at most so many bytes, and its error names the
// source. `family` starts the codes of its failures, as in HTTP_IMPORT.
Product ImportEach(const Work& work, const std::vector<std::string>& sources, std::string_view family,
                   const std::function<Result<File>(const std::string& source, std::uint64_t bytes_max)>& fetch);

Refusal ImportFailure(std::string_view family, const Error& error);

}  // namespace manx::media
