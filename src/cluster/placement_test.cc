#include "cluster/placement.h"

#include <numeric>

#include "base/testing.h"

namespace manx::cluster {
namespace {

constexpr std::size_t kKeys = 40'000;

Column Ids() {
  std::vector<std::int64_t> ids(kKeys);
  std::iota(ids.begin(), ids.end(), -5);
  return Column(std::move(ids));
}

std::vector<std::string> Owners(const Placement& placement, const Column& column, std::uint64_t salt = 0) {
  const Column* key = &column;
  const auto rows = placement.Split({&key, 1}, salt);
  std::vector<std::string> owners(column.size());
  for (std::size_t node = 0; node < rows.size(); ++node) {
    for (const std::uint32_t row : rows[node]) owners[row] += placement.nodes()[node].address;
  }
  return owners;
}

TEST(Placement, ANewNodeTakesItsShareAndNothingElseMoves) {
  const auto before = Owners(Placement({{"a"}, {"b"}, {"c"}}, 1), Ids());
  const auto after = Owners(Placement({{"d"}, {"c", true}, {"a"}, {"b"}}, 1), Ids());
  for (std::size_t row = 0; row < kKeys; ++row) ASSERT_THAT(after[row], testing::AnyOf("d", before[row]));
  for (const char* node : {"a", "b", "c", "d"})
    EXPECT_NEAR(static_cast<double>(std::ranges::count(after, node)) / kKeys, 0.25, 0.01);
}

TEST(Placement, AKeyFallsToOneNodeHoweverItIsTyped) {
  const Column ints = Ids();
  Column floats(ValueType::kFloat);
  Column texts(ValueType::kString);
  for (const std::int64_t id : ints.ints()) {
    floats.AppendFloat(static_cast<double>(id));
    texts.AppendText(std::to_string(id));
  }
  const Placement placement({{"a"}, {"b"}, {"c"}}, 1);
  EXPECT_EQ(Owners(placement, floats), Owners(placement, ints));
  EXPECT_EQ(Owners(placement, texts), Owners(placement, ints));
}

TEST(Placement, ReplicasTakeTurnsUnlessThisNodeIsOne) {
  const Placement outside({{"a"}, {"b"}, {"c"}}, 2);
  const auto first = Owners(outside, Ids(), 0);
  const auto second = Owners(outside, Ids(), 1);
  const auto seen_by_a = Owners(Placement({{"a", true}, {"b"}, {"c"}}, 2), Ids());
  for (std::size_t row = 0; row < kKeys; ++row) {
    ASSERT_NE(first[row], second[row]);
    ASSERT_EQ(seen_by_a[row], second[row] == "a" ? "a" : first[row]);
  }
}

}  // namespace
}  // namespace manx::cluster
