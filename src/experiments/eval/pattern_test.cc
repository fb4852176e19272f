#include "experiments/eval/pattern.h"

#include <vector>

#include "base/testing.h"

namespace manx::experiments {
namespace {

TEST(PatternCompiler, SharesEqualPatterns) {
  PatternCompiler compiler;
  const auto first = compiler.Compile("^a+$", false);
  const std::size_t bytes = compiler.bytes();
  EXPECT_EQ(compiler.Compile("^a+$", false), first);
  EXPECT_EQ(compiler.bytes(), bytes);
  EXPECT_NE(compiler.Compile("^a+$", true), first);
}

TEST(PatternCompiler, PatternsPastTheBoundGiveTheSameAnswersOnThePool) {
  constexpr std::size_t kBytes = 16 << 10;
  PatternCompiler compiler(kBytes);
  std::vector<std::shared_ptr<const Pattern>> patterns(500);
  for (std::size_t i = 0; i < patterns.size(); ++i) patterns[i] = compiler.Compile(fmt::format(R"(^u{}\s)", i), true);
  EXPECT_LT(compiler.bytes(), 2 * kBytes);

  WorkBudget pool(Blocking::kAllowed);
  for (std::size_t i = 0; i < patterns.size(); ++i) {
    EXPECT_TRUE(patterns[i]->Search(fmt::format("U{} x", i), pool));
    EXPECT_FALSE(patterns[i]->Search(fmt::format("U{}x", i), pool));
  }
  EXPECT_FALSE(compiler.Compile("(", false)->Search("(", pool));
  EXPECT_FALSE(pool.spent());

  WorkBudget loop(Blocking::kNever);
  EXPECT_TRUE(patterns.front()->Search("u0 ", loop));
  EXPECT_FALSE(patterns.back()->Search("u499 ", loop));
  EXPECT_TRUE(loop.spent());
}

}  // namespace
}  // namespace manx::experiments
