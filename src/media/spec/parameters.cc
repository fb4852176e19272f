#include "media/spec/parameters.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/number.h"
#include "base/text.h"

namespace manx::media {

std::optional<double> NumberOf(const Json& value) {
  if (value.is_number()) return value.get<double>();
  if (!value.is_string()) return std::nullopt;
  const auto number = ParseNumber<double>(Trim(value.get_ref<const std::string&>()));
  return number && std::isfinite(*number) ? number : std::nullopt;
}

Parameters::Parameters(const Json& object, Variables variables, std::string prefix)
    : object_(object), variables_(variables), prefix_(std::move(prefix)) {}

bool Parameters::IsPending(const Json& value) const {
  return variables_ == Variables::kPending && value.is_string() &&
         value.get_ref<const std::string&>().find("${") != std::string::npos;
}

bool Parameters::Has(std::string_view key) {
  if (std::ranges::find(known_, key) == known_.end()) known_.emplace_back(key);
  const Json& value = Member(object_, key);
  return !value.is_null() && !IsEmptyText(value);
}

const Json& Parameters::Take(std::string_view key) {
  static const Json kNull;
  return Has(key) && !IsPending(Member(object_, key)) ? Member(object_, key) : kNull;
}

std::string Parameters::Text(std::string_view key, std::string_view fallback) {
  const Json& value = Take(key);
  if (value.is_structured()) Reject(key, "must be text");
  std::string text = value.is_null() || value.is_structured() ? std::string(fallback) : PlainText(value);
  if (text.find('\0') != std::string::npos) Reject(key, "cannot hold a zero byte");
  return text;
}

std::vector<std::string> Parameters::Texts(std::string_view key) {
  const Json& value = Take(key);
  std::vector<std::string> texts;
  // A single value iterates as itself.
  for (const Json& item : value) {
    if (value.is_object() || item.is_structured() || item.is_null()) {
      Reject(key, "must be text, or a list of texts");
    } else if (!IsPending(item)) {
      texts.push_back(PlainText(item));
    }
  }
  return texts;
}

std::string Parameters::Choice(std::string_view key, std::initializer_list<std::string_view> choices) {
  std::string text = Lowered(Text(key, *choices.begin()));
  if (std::ranges::find(choices, text) != choices.end()) return text;
  std::vector<std::string_view> named(choices);
  std::erase(named, "");
  Reject(key, fmt::format("is {}, and must be one of {}", Quote(text), fmt::join(named, ", ")));
  return std::string(*choices.begin());
}

bool Parameters::Flag(std::string_view key, bool fallback) {
  const std::string text = PlainText(Take(key));
  if (text == "true" || text == "1") return true;
  if (text == "false" || text == "0") return false;
  if (!text.empty()) Reject(key, fmt::format("is {}, and must be true or false", Quote(text)));
  return fallback;
}

double Parameters::Number(std::string_view key, double min, double max, double fallback) {
  const Json& value = Take(key);
  if (value.is_null()) return fallback;
  if (const auto number = NumberOf(value); number && *number >= min && *number <= max) return *number;
  Reject(key, fmt::format("is {}, and must be a number from {} to {}", Quote(PlainText(value)), min, max));
  return fallback;
}

int Parameters::Int(std::string_view key, int min, int max, int fallback) {
  const double number = Number(key, min, max, fallback);
  if (number != std::floor(number)) Reject(key, fmt::format("is {}, and must be a whole number", number));
  return static_cast<int>(number);
}

void Parameters::Require(std::string_view key) {
  if (!Has(key)) Reject(key, "is required");
}

void Parameters::Reject(std::string_view key, std::string_view why, std::string_view code) {
  if (!fault_)
    fault_.emplace(std::string(code), fmt::format("the parameter {} {}", Quote(prefix_ + std::string(key)), why));
}

Outcome<> Parameters::Finish() const {
  if (object_.is_object()) {
    for (const auto& [key, value] : object_.items()) {
      if (std::ranges::find(known_, key) != known_.end()) continue;
      return Refuse("", "unknown parameter {}{}", Quote(prefix_ + key), Suggest(key, known_));
    }
  }
  if (fault_) return Refusal(*fault_);
  return {};
}

}  // namespace manx::media
