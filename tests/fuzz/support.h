// What the fuzz targets share.
#pragma once

#include <chrono>
#include <initializer_list>
#include <string>
#include <string_view>

#include "base/check.h"
#include "base/column.h"
#include "base/config_node.h"
#include "base/limits.h"
#include "base/testing.h"
#include "fuzz/targets.h"

namespace manx::fuzz {

inline constexpr Time kNow = std::chrono::sys_days(std::chrono::year(2024) / 6 / 1);

// Removes and returns the first line.
std::string_view TakeLine(std::string_view& input);

// Gives the rest of `input` to the parser that its first line names.
bool RunNamed(std::string_view input, std::initializer_list<Target> parsers);

ConfigNode Yaml(std::string_view text);

// Its type and values, exactly.
std::string Spell(const Column& column);

// These end the process unless their claim holds.
void ExpectSame(std::string_view a, std::string_view b);
void ExpectJson(std::string_view text);

}  // namespace manx::fuzz
