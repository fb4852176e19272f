#include "expr/parser.h"

#include <array>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/number.h"
#include "base/text.h"
#include "expr/exact.h"
#include "expr/lexer.h"
#include "expr/typing.h"

namespace manx::expr {
namespace {

// From the loosest binding to the tightest.
enum class Level { kOr, kAnd, kNot, kComparison, kSum, kProduct, kSign };

constexpr Level Tighter(Level level) { return static_cast<Level>(static_cast<int>(level) + 1); }

struct Operator {
  std::string_view symbol;
  Level level;
  Op op;
  bool swaps_operands = false;
};

constexpr std::array<Operator, 12> kOperators{{
    {"or", Level::kOr, Op::kOr},
    {"and", Level::kAnd, Op::kAnd},
    {"==", Level::kComparison, Op::kEqual},
    {"!=", Level::kComparison, Op::kNotEqual},
    {"<", Level::kComparison, Op::kLess},
    {"<=", Level::kComparison, Op::kLessOrEqual},
    {">", Level::kComparison, Op::kLess, true},
    {">=", Level::kComparison, Op::kLessOrEqual, true},
    {"+", Level::kSum, Op::kAdd},
    {"-", Level::kSum, Op::kSubtract},
    {"*", Level::kProduct, Op::kMultiply},
    {"/", Level::kProduct, Op::kDivide},
}};

class Parser {
 public:
  Parser(std::string_view source, std::vector<Token> tokens, Purpose purpose, const Resolver& resolve, Graph& graph)
      : source_(source), tokens_(std::move(tokens)), purpose_(purpose), resolve_(resolve), graph_(graph) {}

  Result<NodeId> Whole() {
    MANX_ASSIGN(const NodeId root, Expression(Level::kOr));
    if (Peek().kind != Token::Kind::kEnd) return Expected("an operator");
    if (graph_.too_large()) {
      return InvalidArgument("the expression needs over {} operations; make it smaller", Graph::kAdditionsMax);
    }
    const std::string_view user = purpose_ == Purpose::kInput ? "a model's input" : "a score";
    MANX_TRY(At(tokens_[0], purpose_ == Purpose::kCondition ? RequireCondition(graph_, root, "a condition")
                                                            : RequireNumber(graph_, root, user)));
    return root;
  }

 private:
  [[nodiscard]] const Token& Peek() const { return tokens_[next_]; }
  [[nodiscard]] bool Sees(std::string_view symbol) const {
    return Peek().kind == Token::Kind::kSymbol && Peek().value == symbol;
  }
  bool Take(std::string_view symbol) {
    if (!Sees(symbol)) return false;
    ++next_;
    return true;
  }
  const Operator* TakeOperator(Level level) {
    for (const Operator& candidate : kOperators) {
      if (candidate.level == level && Take(candidate.symbol)) return &candidate;
    }
    return nullptr;
  }

  [[nodiscard]] Failure Expected(std::string_view wanted) const {
    const std::string found = Peek().kind == Token::Kind::kEnd ? "the end" : Quote(Peek().value);
    return ErrorAt(source_, Peek().offset, fmt::format("expected {}, found {}", wanted, found));
  }
  template <typename T>
  Result<T> At(const Token& token, Result<T> result) const {
    if (!result) return ErrorAt(source_, token.offset, result.error().message);
    return result;
  }

  Result<NodeId> Expression(Level level) {
    if (level == Level::kNot || level == Level::kSign) return Prefixed(level);
    if (level == Level::kComparison) return Comparison();
    MANX_ASSIGN(NodeId left, Expression(Tighter(level)));
    while (const Operator* found = TakeOperator(level)) {
      const Token& token = tokens_[next_ - 1];
      MANX_ASSIGN(const NodeId right, Expression(Tighter(level)));
      MANX_ASSIGN(const Type type, CheckOperand(token, level, left));
      MANX_TRY(CheckOperand(token, level, right));
      left = graph_.Make(found->op, type, left, right);
    }
    return left;
  }

  // Every path of the recursion passes through here.
  Result<NodeId> Nested(Level level) {
    if (depth_ == kDepthMax) {
      return ErrorAt(source_, Peek().offset, fmt::format("the expression is nested more than {} deep", kDepthMax));
    }
    ++depth_;
    Result<NodeId> result = Expression(level);
    --depth_;
    return result;
  }

  // Gives the type that the operator yields.
  Result<Type> CheckOperand(const Token& token, Level level, NodeId operand) {
    const bool is_logic = level <= Level::kNot;
    const std::string user = Quote(token.value);
    MANX_TRY(At(token, is_logic ? RequireCondition(graph_, operand, user) : RequireNumber(graph_, operand, user)));
    return is_logic ? Type::kBool : Type::kNumber;
  }

  Result<NodeId> Prefixed(Level level) {
    const Token& token = Peek();
    if (level == Level::kNot && !Take("not")) return Expression(Level::kComparison);
    if (level == Level::kSign && !Take("-") && !Take("+")) return Primary();
    MANX_ASSIGN(const NodeId operand, Nested(level));
    MANX_ASSIGN(const Type type, CheckOperand(token, level, operand));
    return token.value == "+" ? operand : graph_.Make(level == Level::kNot ? Op::kNot : Op::kNegate, type, operand);
  }

  Result<NodeId> Comparison() {
    const std::size_t first_mention = mentions_.size();
    MANX_ASSIGN(const NodeId left, Expression(Level::kSum));
    if (Take("is")) {
      const bool negated = Take("not");
      if (!Take("null")) return Expected("'null'");
      GiveFallback(first_mention);
      const NodeId present = MakeIsNotNull(graph_, left);
      return negated ? present : graph_.Make(Op::kNot, Type::kBool, present);
    }
    if (Sees("in") || Sees("not")) return Membership(left);

    const Token& token = Peek();
    const Operator* found = TakeOperator(Level::kComparison);
    if (found == nullptr) return left;
    MANX_ASSIGN(const NodeId right, Expression(Level::kSum));
    if (const Token& extra = Peek(); TakeOperator(Level::kComparison) != nullptr) {
      return ErrorAt(source_, extra.offset, "comparisons do not chain; join them with 'and'");
    }
    MANX_TRY(At(token, CommonType(graph_, std::array{left, right}, Quote(token.value))));
    return found->swaps_operands ? MakeComparison(graph_, found->op, right, left)
                                 : MakeComparison(graph_, found->op, left, right);
  }

  Result<NodeId> Membership(NodeId subject) {
    const Token& token = Peek();
    const bool negated = Take("not");
    if (!Take("in")) return Expected("'in'");
    if (!Take("[")) return Expected("a list such as [1, 2]");
    MANX_ASSIGN(std::vector<NodeId> items, List("]", false));
    items.push_back(subject);
    MANX_TRY(At(token, CommonType(graph_, items, "'in'")));
    items.pop_back();
    const NodeId found = MakeIn(graph_, subject, items);
    return negated ? graph_.Make(Op::kNot, Type::kBool, found) : found;
  }

  // With `are_fallbacks`, each item stands in for a null before it.
  Result<std::vector<NodeId>> List(std::string_view closer, bool are_fallbacks) {
    std::vector<NodeId> items;
    if (Take(closer)) return items;
    while (true) {
      const std::size_t first_mention = mentions_.size();
      MANX_ASSIGN(items.emplace_back(), Nested(Level::kOr));
      if (Take(closer)) return items;
      if (!Take(",")) return Expected(fmt::format("',' or '{}'", closer));
      if (are_fallbacks) GiveFallback(first_mention);
    }
  }

  void GiveFallback(std::size_t first_mention) {
    for (const std::size_t variable : std::span(mentions_).subspan(first_mention)) {
      graph_.variables[variable].has_fallback = true;
    }
  }

  Result<NodeId> Primary() {
    if (Take("(")) {
      MANX_ASSIGN(const NodeId inner, Nested(Level::kOr));
      if (!Take(")")) return Expected("')'");
      return inner;
    }
    if (Take("true")) return graph_.Bool(true);
    if (Take("false")) return graph_.Bool(false);
    if (Take("null")) return graph_.Null();
    if (Peek().kind == Token::Kind::kSymbol || Peek().kind == Token::Kind::kEnd) return Expected("a value");

    const Token& token = tokens_[next_++];
    if (token.kind == Token::Kind::kText) return graph_.Text(token.value);
    if (token.kind == Token::Kind::kNumber) return At(token, Number(token.value));
    if (!Take("(")) return At(token, Name(token.path));
    if (purpose_ == Purpose::kCondition && EqualsIgnoringCase(token.value, "age")) {
      return ErrorAt(source_, token.offset, "age() is not allowed here, since its answer for a stored event changes");
    }
    MANX_ASSIGN(const std::vector<NodeId> arguments, List(")", EqualsIgnoringCase(token.value, "coalesce")));
    return At(token, MakeCall(graph_, token.value, arguments));
  }

  Result<NodeId> Number(std::string_view text) {
    if (const auto whole = ParseNumber<std::int64_t>(text)) return graph_.Int(*whole);
    if (const auto number = ParseNumber<double>(text)) return graph_.Number(*number);
    return InvalidArgument("{} is not a number that a double can hold", Quote(text));
  }

  Result<NodeId> Name(const std::vector<std::string>& path) {
    auto known = node_by_path_.find(path);
    if (known == node_by_path_.end()) {
      MANX_ASSIGN(const Variable variable, resolve_(path));
      std::string name = path[0];
      for (const std::string& part : std::span(path).subspan(1)) name.append(".").append(part);
      if (variable.type && IsList(*variable.type)) {
        return InvalidArgument("{} is a {}; an expression cannot use a list", Quote(name), TypeName(*variable.type));
      }
      known = node_by_path_.emplace(path, graph_.AddVariable(std::move(name), variable)).first;
    }
    mentions_.push_back(graph_[known->second].index);
    return known->second;
  }

  const std::string_view source_;
  const std::vector<Token> tokens_;
  const Purpose purpose_;
  const Resolver& resolve_;
  Graph& graph_;
  std::size_t next_ = 0;
  std::size_t depth_ = 0;
  std::map<std::vector<std::string>, NodeId> node_by_path_;
  std::vector<std::size_t> mentions_;  // The variables named so far, in order.
};

}  // namespace

Result<NodeId> Parse(std::string_view source, Purpose purpose, const Resolver& resolve, Graph& graph) {
  if (source.size() > kSourceBytesMax) {
    return InvalidArgument("the expression has {} bytes; the limit is {}", source.size(), kSourceBytesMax);
  }
  MANX_ASSIGN(std::vector<Token> tokens, Tokenize(source));
  return Parser(source, std::move(tokens), purpose, resolve, graph).Whole();
}

}  // namespace manx::expr
