#include "events/read/column_names.h"

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>

#include <algorithm>
#include <cstdint>

#include "base/text.h"

namespace manx::events {
namespace {

constexpr std::size_t kLooseNameBytesMax = 1024;

std::string Loosen(std::string_view name) {
  if (name.size() > kLooseNameBytesMax) return {};
  std::string loose;
  if (std::ranges::all_of(name, [](char c) { return static_cast<unsigned char>(c) < 0x80; })) {
    loose = Lowered(name);
  } else {
    UErrorCode status = U_ZERO_ERROR;
    const icu::Normalizer2* folder = icu::Normalizer2::getNFKCCasefoldInstance(status);
    if (U_FAILURE(status)) return {};
    icu::StringByteSink<std::string> sink(&loose);
    folder->normalizeUTF8(0, {name.data(), static_cast<std::int32_t>(name.size())}, sink, nullptr, status);
  }
  std::erase_if(loose, [](char c) { return c == ' ' || c == '_' || c == '-' || c == '\t' || c == '\n'; });
  return loose;
}

}  // namespace

ColumnNames::ColumnNames(std::vector<std::string> names, std::optional<std::size_t> optional)
    : names_(std::move(names)), optional_(optional) {
  for (const std::string& name : names_) loose_names_.push_back(Loosen(name));
}

std::optional<ColumnNames::Match> ColumnNames::Find(std::string_view written) const {
  if (const auto exact = std::ranges::find(names_, written); exact != names_.end()) {
    return Match{static_cast<std::size_t>(exact - names_.begin()), true};
  }
  const std::string loose = Loosen(written);
  if (loose.empty() || std::ranges::count(loose_names_, loose) != 1) return std::nullopt;
  return Match{static_cast<std::size_t>(std::ranges::find(loose_names_, loose) - loose_names_.begin()), false};
}

}  // namespace manx::events
