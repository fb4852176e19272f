#include "search/mapping/values.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/number.h"
#include "base/text.h"
#include "search/fault.h"

namespace manx::search {
namespace {

constexpr std::int64_t kLeast = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();
constexpr NumberRange kNothing{1, 0};
constexpr std::size_t kNumberBytesMax = 1000;

// It holds every int64 exactly.
using Wide = long double;
static_assert(std::numeric_limits<Wide>::digits >= 64);

std::string_view Bare(std::string_view text) {
  text = Trim(text);
  return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

Result<Wide> ReadWide(const Field& field, std::string_view text) {
  if (const auto whole = ParseNumber<std::int64_t>(text)) return static_cast<Wide>(*whole);
  const Wide number = text.size() > kNumberBytesMax ? NAN : ParseNumber<Wide>(Bare(text)).value_or(NAN);
  if (!std::isfinite(number)) {
    return Refuse(kSearchPhase, "{} is not a number, which field [{}] needs", Quote(text), field.name);
  }
  return number;
}

Failure OutOfRange(const Field& field, std::string_view text) {
  return Refuse(kSearchPhase, "value {} is out of range for field [{}] of type [{}]", Quote(text), field.name,
                field.type_name);
}

Result<Wide> ReadWithinRange(const Field& field, std::string_view text, int bits) {
  MANX_ASSIGN(const Wide number, ReadWide(field, text));
  const auto limit = static_cast<Wide>(std::uint64_t{1} << (bits - 1));
  if (number < -limit || number > limit - 1) return OutOfRange(field, text);
  return number;
}

template <typename Real>
Result<std::int64_t> ReadReal(const Field& field, std::string_view text) {
  Real number = ParseNumber<Real>(Bare(text)).value_or(NAN);
  if (!std::isfinite(number)) {
    // A number too near 0 becomes 0.
    MANX_ASSIGN(const Wide wide, ReadWide(field, text));
    if (std::abs(wide) > 1) return OutOfRange(field, text);
    number = static_cast<Real>(wide);
  }
  return SortableBits(number);
}

bool IsWhole(const Field& field) { return field.type == FieldType::kInteger || field.type == FieldType::kLong; }

std::optional<DateUnit> UnitOf(char letter) {
  constexpr std::string_view kLetters = "smhdwM y";
  const std::size_t index = kLetters.find(letter == 'H' ? 'h' : letter);
  if (index == std::string_view::npos || letter == ' ') return {};
  return static_cast<DateUnit>(index);
}

// The stored value at which a bound falls, and whether that value itself is inside.
Result<std::pair<std::int64_t, bool>> Place(const Field& field, const Bound& bound, bool is_low,
                                            const DateContext& context) {
  if (field.type == FieldType::kDate) {
    MANX_ASSIGN(const std::int64_t instant, ReadDateMath(bound.text, field.format, context, is_low != bound.included));
    return std::pair(instant, bound.included);
  }
  if (!IsWhole(field)) {
    MANX_ASSIGN(const std::int64_t stored, StoredNumber(field, bound.text));
    return std::pair(stored, bound.included);
  }
  // A query may ask a byte or a short about any integer.
  MANX_ASSIGN(const Wide number, ReadWithinRange(field, bound.text, std::max<int>(field.bits, 32)));
  const Wide whole = is_low ? std::ceil(number) : std::floor(number);
  return std::pair(static_cast<std::int64_t>(whole), bound.included || whole != number);
}

}  // namespace

std::string TermOf(const Field& field, std::string_view text) {
  if (field.type != FieldType::kKeyword || !field.analyzer) return std::string(text);
  Buffer term;
  field.analyzer->Normalize(text, term);
  return std::string(term.view());
}

Result<std::int64_t> ReadDateMath(std::string_view text, const DateFormat& format, const DateContext& context,
                                  bool round_up) {
  std::int64_t instant = context.now;
  std::string_view math;
  if (text.starts_with("now")) {
    math = text.substr(3);
  } else {
    const DateFormat& used = context.format ? *context.format : format;
    const std::size_t bars = text.find("||");
    const auto read = used.Read(text.substr(0, bars), context.zone, round_up && bars == std::string_view::npos);
    if (!read) return Refuse(kSearchPhase, "failed to parse date field {} with format [{}]", Quote(text), used.name());
    instant = *read;
    if (bars != std::string_view::npos) math = text.substr(bars + 2);
  }
  while (!math.empty()) {
    const char sign = math.front();
    const std::size_t unit_at = math.find_first_not_of("0123456789", 1);
    const auto unit = UnitOf(unit_at == std::string_view::npos ? ' ' : math[unit_at]);
    const std::int32_t count = unit_at > 1 ? ParseNumber<std::int32_t>(math.substr(1, unit_at - 1)).value_or(-1) : 1;
    if (!unit || count < 0 || (sign != '+' && sign != '-' && (sign != '/' || count != 1))) {
      return Refuse(kSearchPhase, "invalid date math in {}; its steps are such as +1d, -2h and /d, of y M w d h m s",
                    Quote(text));
    }
    if (sign == '/') {
      instant = RoundDown(instant, *unit, context.zone);
      if (round_up) instant = AddUnits(instant, *unit, 1, context.zone) - 1;
    } else {
      instant = AddUnits(instant, *unit, sign == '-' ? -count : count, context.zone);
    }
    math.remove_prefix(unit_at + 1);
  }
  return instant;
}

Result<NumberRange> ValuesEqualTo(const Field& field, std::string_view text, const DateContext& context) {
  if (IsWhole(field)) {
    MANX_ASSIGN(const Wide number, ReadWide(field, text));
    if (number != std::trunc(number)) return kNothing;
  }
  const Bound bound{std::string(text)};
  return ValuesBetween(field, bound, bound, context);
}

Result<NumberRange> ValuesBetween(const Field& field, const std::optional<Bound>& low, const std::optional<Bound>& high,
                                  const DateContext& context) {
  std::pair from(kLeast, true);
  std::pair to(kMost, true);
  if (low) {
    MANX_ASSIGN(from, Place(field, *low, true, context));
  }
  if (high) {
    MANX_ASSIGN(to, Place(field, *high, false, context));
  }
  if (from == std::pair(kMost, false) || to == std::pair(kLeast, false)) return kNothing;
  return NumberRange{from.first + (from.second ? 0 : 1), to.first - (to.second ? 0 : 1)};
}

Result<std::int64_t> StoredNumber(const Field& field, std::string_view text) {
  switch (field.type) {
    case FieldType::kBoolean:
      if (text == "true" || text == "false") return text == "true" ? 1 : 0;
      return Refuse(kSearchPhase, "{} is not true or false, which field [{}] needs", Quote(text), field.name);
    case FieldType::kDate:
      if (const auto instant = field.format.Read(text)) return *instant;
      return Refuse(kSearchPhase, "failed to parse date field {} with format [{}]", Quote(text), field.format.name());
    case FieldType::kFloat:
      return ReadReal<float>(field, text);
    case FieldType::kDouble:
      return ReadReal<double>(field, text);
    default:
      return ReadWithinRange(field, text, field.bits).map([](Wide number) {
        return static_cast<std::int64_t>(number);
      });
  }
}

}  // namespace manx::search
