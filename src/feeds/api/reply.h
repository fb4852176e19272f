#pragma once

#include <span>
#include <string>

#include "base/buffer.h"
#include "feeds/page.h"

namespace manx::feeds {

// Fetches the items' sources. It leaves the object open for FinishPage(), since logging may yet bring a warning.
Result<Buffer> BeginPage(const Page& page, const Order& order, std::size_t bytes_max, Blocking blocking);
void FinishPage(std::span<const std::string> warnings, Buffer& body);

Buffer DescribeFeeds(const Config& config);

}  // namespace manx::feeds
