#include "features/cluster/flink/cuts.h"

#include <algorithm>
#include <vector>

#include "expr/lexer.h"

namespace manx::features::flink {
namespace {

using expr::Token;

// A double holds such a number exactly if it is whole, so ints of any size compare with it as their doubles do.
constexpr std::size_t kNumberLettersMax = 15;

bool IsSymbol(const Token& token, std::initializer_list<std::string_view> symbols) {
  return token.kind == Token::Kind::kSymbol && std::ranges::count(symbols, token.value) > 0;
}

// The number of `name OP [-]number`, where nothing beside it binds more tightly.
std::optional<std::string> NumberComparedWith(const std::vector<Token>& tokens, std::size_t name) {
  if (name > 0 && !IsSymbol(tokens[name - 1], {"(", ",", "and", "or", "not"})) return std::nullopt;
  if (!IsSymbol(tokens[name + 1], {"==", "!=", "<", "<=", ">", ">="})) return std::nullopt;
  const bool is_negative = IsSymbol(tokens[name + 2], {"-"});
  const std::size_t place = name + (is_negative ? 3 : 2);
  const std::string& digits = tokens[place].value;
  if (tokens[place].kind != Token::Kind::kNumber || digits.size() > kNumberLettersMax ||
      digits.find_first_not_of("0123456789.") != std::string::npos)
    return std::nullopt;
  const Token& after = tokens[place + 1];
  if (after.kind != Token::Kind::kEnd && !IsSymbol(after, {")", ",", "and", "or"})) return std::nullopt;
  return (is_negative ? "-" : "") + digits;
}

}  // namespace

Cuts CutsOf(const ViewConfig& view, std::span<const Field> fields) {
  Cuts cuts;
  for (const AggregateConfig& aggregate : view.aggregates) {
    if (!aggregate.where) continue;
    const std::vector<Token> tokens = *expr::Tokenize(aggregate.where_text);
    for (const std::size_t field : aggregate.where->fields_read()) {
      auto& numbers = cuts.try_emplace(field, std::in_place).first->second;
      if (fields[field].type != ValueType::kInt && fields[field].type != ValueType::kFloat) numbers.reset();
      for (std::size_t place = 0; place < tokens.size() && numbers; ++place) {
        if (tokens[place].kind != Token::Kind::kName || tokens[place].path.front() != fields[field].name) continue;
        const auto number = NumberComparedWith(tokens, place);
        number ? void(numbers->insert(*number)) : numbers.reset();
      }
    }
  }
  return cuts;
}

}  // namespace manx::features::flink
