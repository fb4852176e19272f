// Figures as people read them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "load/plan/plan.h"

namespace manx::load {

// Three digits and a unit, such as "1.25 ms".
std::string SpellTime(Nanos time);
// "12,345".
std::string SpellCount(std::uint64_t count);
// "1.5k", "12.3M" or "0.25".
std::string SpellAmount(double amount);
std::string SpellShare(std::uint64_t part, std::uint64_t whole);
// 0 when `whole` is.
double Ratio(std::uint64_t part, std::uint64_t whole);

// The first row is the heading.
using Table = std::vector<std::vector<std::string>>;
// The first column is set left, and the others right.
std::string SpellTable(const Table& table);

}  // namespace manx::load
