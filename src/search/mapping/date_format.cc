#include "search/mapping/date_format.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "base/number.h"
#include "base/text.h"
#include "search/fault.h"
#include "search/mapping/date_pattern.h"

namespace manx::search {
namespace {

constexpr std::size_t kAlternativesMax = 32;

struct NamedFormat {
  std::string_view name;
  std::string_view pattern;
};

// Each also has a "strict_" form, which insists on leading zeros. The "basic" ones always do.
constexpr NamedFormat kNamedFormats[] = {
    {"date_optional_time", "yyyy[-MM[-dd]]['T'[HH[:mm[:ss[f]]][z]]]"},
    {"date_optional_time_nanos", "yyyy[-MM[-dd]]['T'HH:mm:ss[f][z]]"},
    {"date", "yyyy[-MM[-dd]]"},
    {"strict_date", "yyyy-MM-dd"},
    {"date_time", "yyyy-MM-dd'T'HH:mm[:ss[f]]z"},
    {"strict_date_time", "yyyy-MM-dd'T'HH:mm:ss[f]z"},
    {"date_time_no_millis", "yyyy-MM-dd'T'HH:mm:ssz"},
    {"date_hour", "yyyy-MM-dd'T'HH"},
    {"date_hour_minute", "yyyy-MM-dd'T'HH:mm"},
    {"date_hour_minute_second", "yyyy-MM-dd'T'HH:mm:ss"},
    {"date_hour_minute_second_millis", "yyyy-MM-dd'T'HH:mm:ssf"},
    {"date_hour_minute_second_fraction", "yyyy-MM-dd'T'HH:mm:ssf"},
    {"year", "yyyy"},
    {"year_month", "yyyy-MM"},
    {"year_month_day", "yyyy[-MM[-dd]]"},
    {"hour_minute", "HH:mm"},
    {"hour_minute_second", "HH:mm:ss"},
    {"basic_date", "yyyyMMdd"},
    {"basic_date_time", "yyyyMMdd'T'HHmmssfz"},
    {"basic_date_time_no_millis", "yyyyMMdd'T'HHmmssz"},
};

struct Alternative {
  std::int64_t epoch_unit = 0;  // In milliseconds. 0 for a pattern.
  DatePattern pattern;
};

Result<Alternative> Compile(std::string_view name) {
  if (name == "epoch_millis" || name == "epoch_second") return Alternative{name == "epoch_millis" ? 1 : 1000};
  const bool strict = name.starts_with("strict_");
  const auto* named = std::ranges::find(kNamedFormats, name, &NamedFormat::name);
  if (strict && named == std::end(kNamedFormats))
    named = std::ranges::find(kNamedFormats, name.substr(7), &NamedFormat::name);
  auto dialect = DatePattern::Dialect::kJava;
  if (named != std::end(kNamedFormats)) {
    const bool padded = strict || name.starts_with("basic_");
    dialect = padded ? DatePattern::Dialect::kStrictNames : DatePattern::Dialect::kLenientNames;
    name = named->pattern;
  }
  MANX_ASSIGN(DatePattern pattern, DatePattern::Compile(name, dialect));
  return Alternative{0, std::move(pattern)};
}

std::optional<std::int64_t> ReadEpoch(std::string_view text, std::int64_t unit, bool round_up) {
  const std::size_t point = std::min(text.find('.'), text.size());
  const auto whole = ParseNumber<std::int64_t>(text.substr(0, point));
  if (!whole) return {};
  std::int64_t millis = 0;
  if (__builtin_mul_overflow(*whole, unit, &millis) || (unit > 1 && std::abs(millis) > kInstantMax)) return {};
  if (point == text.size()) return millis + (round_up ? unit - 1 : 0);

  std::string fraction(text.substr(point + 1));
  if (fraction.size() > (unit == 1 ? 6 : 9) || fraction.find_first_not_of("0123456789") != fraction.npos) return {};
  fraction.resize(9, '0');
  const std::int64_t billionths = std::stoll(fraction) * unit;
  if (!text.starts_with('-')) return millis + billionths / 1'000'000'000;
  return std::max(millis, -kInstantMax) - (billionths + 999'999'999) / 1'000'000'000;
}

std::string WriteEpoch(std::int64_t instant, std::int64_t unit) {
  if (instant % unit == 0) return std::to_string(instant / unit);
  std::string text =
      fmt::format("{}{}.{:03}", instant < 0 ? "-" : "", std::abs(instant / unit), std::abs(instant % unit));
  return text.erase(text.find_last_not_of('0') + 1);
}

}  // namespace

struct DateFormat::Alternatives {
  std::string name;
  std::vector<Alternative> list;
};

DateFormat::DateFormat() {
  static const DateFormat standard = *Parse("strict_date_optional_time||epoch_millis");
  // Without a count of owners, copies on many threads share no memory that changes.
  alternatives_ = {std::shared_ptr<const Alternatives>(), standard.alternatives_.get()};
}

DateFormat::DateFormat(std::shared_ptr<const Alternatives> alternatives) : alternatives_(std::move(alternatives)) {}

Result<DateFormat> DateFormat::Parse(std::string_view format) {
  auto alternatives = std::make_shared<Alternatives>();
  alternatives->name = format;
  for (std::size_t at = 0; at <= format.size();) {
    const std::size_t end = std::min(format.find("||", at), format.size());
    Result<Alternative> next = Compile(format.substr(at, end - at));
    if (alternatives->list.size() == kAlternativesMax) next = InvalidArgument("it has over {} parts", kAlternativesMax);
    if (!next) return Refuse(kIllegalArgument, "Invalid format: {}: {}", Quote(format), next.error().message);
    alternatives->list.push_back(std::move(*next));
    at = end + 2;
  }
  return DateFormat(std::move(alternatives));
}

std::string_view DateFormat::name() const { return alternatives_->name; }

std::optional<std::int64_t> DateFormat::Read(std::string_view text, const Zone& zone, bool round_up) const {
  for (const Alternative& alternative : alternatives_->list) {
    const auto instant = alternative.epoch_unit != 0 ? ReadEpoch(text, alternative.epoch_unit, round_up)
                                                     : alternative.pattern.Read(text, zone, round_up);
    if (instant) return instant;
  }
  return {};
}

std::string DateFormat::Write(std::int64_t instant, const Zone& zone) const {
  const Alternative& first = alternatives_->list.front();
  return first.epoch_unit != 0 ? WriteEpoch(instant, first.epoch_unit) : first.pattern.Write(instant, zone);
}

}  // namespace manx::search
