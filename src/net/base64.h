// The standard alphabet, with padding.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace manx::net {

std::string EncodeBase64(std::string_view bytes);
std::optional<std::string> DecodeBase64(std::string_view text);

}  // namespace manx::net
