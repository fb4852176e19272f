// The bytes that a database sends.
#include "cql/wire.h"
#include "fuzz/support.h"

namespace manx::fuzz {
namespace {

bool UseFrame(const cql::Frame& frame) {
  std::ignore = cql::UnexpectedReply(frame);
  const auto page = cql::ReadPage(frame);
  if (!page) return cql::ReadPrepared(frame).has_value() || frame.opcode == cql::Opcode::kError;
  for (const cql::Values& row : page->rows) {
    for (const std::string& value : row) {
      cql::NumberOf(value);
      cql::ItemsOf(value);
    }
  }
  return true;
}

}  // namespace

bool FuzzCql(std::string_view input) {
  // Most changes of a body make its stated length wrong, and it is read all the same.
  constexpr std::size_t kHeadBytes = 9;
  if (input.size() >= kHeadBytes) UseFrame({cql::Opcode::kResult, std::string(input.substr(kHeadBytes))});
  bool parsed = false;
  for (auto frame = cql::Frame::Take(input); frame && *frame; frame = cql::Frame::Take(input)) {
    parsed = UseFrame(**frame);
  }
  return parsed;
}

}  // namespace manx::fuzz
