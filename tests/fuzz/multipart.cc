// A Content-Type on the first line, and then a form. Where it is cut into pieces must change nothing.
#include "net/multipart.h"

#include "fuzz/support.h"

namespace manx::fuzz {
namespace {

// Empty unless the form is whole.
std::string ReadForm(net::MultipartParser parser, std::string_view body, std::size_t piece_bytes) {
  using Kind = net::MultipartParser::Item::Kind;
  std::string transcript;
  for (std::size_t at = 0; at < body.size(); at += piece_bytes) {
    parser.Feed(body.substr(at, piece_bytes));
    for (auto next = parser.Next(); !next || *next; next = parser.Next()) {
      if (!next) return "";
      const net::MultipartParser::Item& item = **next;
      if (item.kind == Kind::kBegin) transcript += fmt::format("<{} {}>", item.name, item.filename.value_or("-"));
      transcript += item.kind == Kind::kEnd ? "</>" : item.data;
    }
  }
  return parser.done() ? transcript : "";
}

}  // namespace

bool FuzzMultipart(std::string_view input) {
  const auto parser = net::MultipartParser::For(TakeLine(input));
  if (!parser) return false;
  const std::string whole = ReadForm(*parser, input, input.size());
  ExpectSame(whole, ReadForm(*parser, input, 1 + input.size() % 23));
  return !whole.empty();
}

}  // namespace manx::fuzz
