#include "experiments/eval/forcing.h"

#include <charconv>
#include <cmath>

#include "base/text.h"
#include "experiments/eval/javascript.h"
#include "experiments/eval/rule.h"
#include "net/syntax.h"

namespace manx::experiments {
namespace {

using net::TakeUntil;

// JavaScript's parseInt(), for what can be an index.
std::optional<std::size_t> LeadingIndex(std::string_view text) {
  text = Trim(text);
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  if (hexadecimal) text.remove_prefix(2);
  std::size_t index = 0;
  if (std::from_chars(text.begin(), text.end(), index, hexadecimal ? 16 : 10).ec != std::errc()) return std::nullopt;
  if (negative && index != 0) return std::nullopt;
  return index;
}

std::optional<std::size_t> IndexInQuery(std::string_view url, std::string_view key) {
  TakeUntil(url, '?');
  url = TakeUntil(url, '?');
  for (std::string_view query = TakeUntil(url, '#'); !query.empty();) {
    std::string_view pair = TakeUntil(query, '&');
    if (TakeUntil(pair, '=') == key) return LeadingIndex(pair);
  }
  return std::nullopt;
}

}  // namespace

const Value* ForcedFeature(const User& user, std::string_view key, WorkBudget& budget) {
  if (user.forced_features == nullptr || !budget.Spend(ItemsOf(*user.forced_features).size())) return nullptr;
  const Value* last = nullptr;
  for (const Value& item : ItemsOf(*user.forced_features)) {
    const Value::Array& pair = ItemsOf(item);
    if (!pair.empty() && pair[0].is_string() && pair[0].string() == key)
      last = pair.size() > 1 ? &pair[1] : &Value::Null();
  }
  return last;
}

std::optional<std::size_t> ForcedVariation(const User& user, const Experiment& experiment, WorkBudget& budget) {
  const std::size_t count = experiment.variations.size();
  if (!user.url.empty() && budget.Spend(user.url.size() / 8)) {
    if (const auto index = IndexInQuery(user.url, experiment.key); index && *index < count) return index;
  }
  if (user.forced_variations == nullptr || !user.forced_variations->is_object()) return std::nullopt;
  if (!budget.Spend(user.forced_variations->object().size() / 4)) return std::nullopt;
  const Value* forced = user.forced_variations->Find(experiment.key);
  if (forced == nullptr) return std::nullopt;
  if (forced->is_string()) return ArrayIndex(forced->string()).value_or(count);
  const double index = forced->is_number() ? forced->number() : -1;
  return index >= 0 && index < static_cast<double>(count) && index == std::trunc(index)
             ? static_cast<std::size_t>(index)
             : count;
}

}  // namespace manx::experiments
