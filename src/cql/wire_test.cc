// Real servers judge the rest, in tests/cluster. These are the replies that none of them sends.
#include "cql/wire.h"

#include "base/testing.h"

namespace manx::cql {
namespace {

using namespace std::string_literals;  // NOLINT(google-build-using-namespace)

// Rows of one blob column, with more pages: "ab", and null.
std::string RowsBody() {
  return Int(2) + Int(3) + Int(1) + Int(2) + "ps" + "\0\1k\0\1t\0\1c\0\3"s + Int(2) + Int(2) + "ab" + Int(-1);
}

TEST(CqlWire, AFrameIsTakenOnlyOnceItIsWhole) {
  const std::string body = "\0\1\0\4warn"s + RowsBody();
  const std::string bytes = "\x84\x08\1\2\x08" + Int(static_cast<std::int32_t>(body.size())) + body + "\x84";
  for (std::size_t size = 0; size < bytes.size() - 1; ++size) {
    std::string_view part = std::string_view(bytes).substr(0, size);
    ASSERT_FALSE(Must(Frame::Take(part)));
    ASSERT_EQ(part.size(), size);
  }
  std::string_view rest = bytes;
  const Frame frame = *Must(Frame::Take(rest));
  EXPECT_EQ(rest, "\x84");
  EXPECT_EQ(frame.stream, 0x102);
  const Page page = Must(ReadPage(frame));
  EXPECT_EQ(page.paging_state, "ps");
  EXPECT_EQ(page.rows, (std::vector<Values>{{"ab"}, {""}}));
}

TEST(CqlWire, RowsThatAreCutShortAreAnErrorAndNeverFewerRows) {
  const std::string body = RowsBody();
  for (std::size_t size = 0; size < body.size(); ++size)
    EXPECT_FALSE(ReadPage({Opcode::kResult, body.substr(0, size)})) << size;
}

TEST(CqlWire, AnotherProtocolOrAHugeFrameIsRefusedAtOnce) {
  for (const std::string& bytes : {"HTTP"s, "\x84\0\0\0\x08"s + Int(1 << 30), "\x84\0\0\0\x08"s + Int(-1)}) {
    std::string_view rest = bytes;
    EXPECT_FALSE(Frame::Take(rest));
  }
}

TEST(CqlWire, AnErrorSaysWhetherToTryAgain) {
  const auto code_of = [](std::int32_t code) { return ReadPage({Opcode::kError, Int(code) + "\0\2no"s}).error().code; };
  EXPECT_EQ(code_of(0x1100), ErrorCode::kUnavailable);
  EXPECT_EQ(code_of(0x2500), ErrorCode::kNotFound);
  EXPECT_EQ(code_of(0x2200), ErrorCode::kConflict);
}

}  // namespace
}  // namespace manx::cql
