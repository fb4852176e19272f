#include "fuzz/support.h"

#include <cstdio>
#include <cstdlib>

#include "base/json_reader.h"
#include "net/syntax.h"

namespace manx::fuzz {

std::string_view TakeLine(std::string_view& input) { return net::TakeUntil(input, '\n'); }

bool RunNamed(std::string_view input, std::initializer_list<Target> parsers) {
  const std::string_view wanted = TakeLine(input);
  for (const auto& [name, run] : parsers) {
    if (name == wanted) return run(input);
  }
  return false;
}

ConfigNode Yaml(std::string_view text) { return Must(ConfigNode::Parse(text, "fuzz.yaml")); }

std::string Spell(const Column& column) {
  std::string text(TypeName(column.type()));
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (column.IsNull(row)) {
      text += " null";
    } else if (column.holds_text()) {
      text += fmt::format(" '{}'", column.Text(row));
    } else if (column.type() == ValueType::kFloat) {
      text += fmt::format(" {}", column.floats()[row]);
    } else {
      text += fmt::format(" {}", column.ints()[row]);
    }
  }
  return text;
}

void ExpectSame(std::string_view a, std::string_view b) {
  if (a == b) return;
  fmt::print(stderr, "these two should be the same:\n{}\n{}\n", a, b);
  std::abort();
}

void ExpectJson(std::string_view text) {
  simdjson::dom::parser parser;
  const simdjson::error_code error = parser.parse(simdjson::padded_string(text)).error();
  if (error == simdjson::SUCCESS) return;
  fmt::print(stderr, "this should be JSON ({}):\n{}\n", simdjson::error_message(error), text);
  std::abort();
}

}  // namespace manx::fuzz
