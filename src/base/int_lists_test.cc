#include "base/int_lists.h"

#include <random>
#include <set>
#include <string>
#include <vector>

#include "base/every_target.h"
#include "base/json_reader.h"
#include "base/json_writer.h"

namespace manx {
namespace {

std::string ShowInts(const Result<Column>& column) {
  if (!column) return column.error().message;
  Buffer cells;
  JsonWriter json(cells);
  for (std::size_t row = 0; row < column->size(); ++row) json.Cell(*column, row);
  return fmt::format("{} {}", TypeName(column->type()), cells.view());
}

// The columns under "m", with or without the short cut.
std::string ShowColumns(const Buffer& text, std::string_view lifted_member) {
  IntLists lifted(text, lifted_member, 6);
  const Result<Json> root = ParseJson(lifted.rest(), 8);
  simdjson::dom::object columns;
  if (!root || (*root)["m"].get(columns) != simdjson::SUCCESS) return "refused";
  std::string shown;
  std::set<std::string_view> names;
  for (const auto [name, values] : columns) {
    if (!names.insert(name).second) return "refused";
    std::optional<Column> ids = lifted.Take(name);
    shown += fmt::format("{}: {}; ", name, ShowInts(ids ? std::move(*ids) : ReadColumn(values, 6)));
  }
  return shown;
}

TEST(IntLists, LiftsOnlyTheMembersPlainLists) {
  const Buffer text(R"({"x": {"a": [1]}, "s": "[\"{", "m": {"a": [0, 12345678,9223372036854775807 ], "b": [-1]}})");
  IntLists lifted(text, "m", 3);
  EXPECT_EQ(lifted.rest().view(), R"({"x": {"a": [1]}, "s": "[\"{", "m": {"a": [], "b": [-1]}})");
  EXPECT_EQ(ShowInts(lifted.Take("a").value()), "int 0,12345678,9223372036854775807");
  EXPECT_FALSE(lifted.Take("b").has_value());
}

class IntListsOnTarget : public EveryTarget {};
MANX_TEST_EVERY_TARGET(IntListsOnTarget);

TEST_P(IntListsOnTarget, LongListsAreLiftedWhole) {
  std::mt19937_64 random(1);
  for (const std::size_t count : {1, 255, 256, 257, 300, 2000}) {
    for (const std::uint64_t end : {10UL, 100'000UL, 1'000'000'000UL, 1UL << 63}) {
      std::vector<std::int64_t> ids;
      std::string list;
      while (ids.size() < count) {
        ids.push_back(static_cast<std::int64_t>(random() % end));
        list += (list.empty() ? "" : count % 2 == 0 ? "," : ", ") + std::to_string(ids.back());
      }
      const Buffer text(R"({"m": {"a": [)" + list + "]}}");
      EXPECT_EQ(ShowInts(IntLists(text, "m", count).Take("a").value()), ShowInts(Column(ids)));
      EXPECT_FALSE(IntLists(text, "m", count - 1).Take("a").has_value());
    }
  }
}

TEST_P(IntListsOnTarget, NoAnswerChangesOnGoodOrDamagedText) {
  constexpr std::string_view kDamage = "0019,,  \n\t[]{}\"\\:-.e/\xB1\xFF";
  for (std::uint64_t seed = 1; seed <= 10'000; ++seed) {
    std::mt19937_64 random(seed);
    const auto list = [&] {
      std::string items;
      for (std::uint64_t left = random() % 8; left > 0; --left) {
        items += std::to_string(random() >> (seed % 2 == 0 ? random() % 64 : 36 + random() % 28));
        if (left > 1) items += std::vector{",", ", ", ",\n  "}[random() % 3];
      }
      return "[" + items + "]";
    };
    std::string text = fmt::format(R"({{"x": {{"a": {}}}, "m": {{"a": {},"b":{}}}}})", list(), list(), list());
    for (std::uint64_t left = random() % 3; left > 0; --left) {
      const std::size_t at = random() % text.size();
      const std::size_t removed = random() % 2;
      text.replace(at, removed, 1, kDamage[random() % kDamage.size()]);
    }
    ASSERT_EQ(ShowColumns(Buffer(text), "m"), ShowColumns(Buffer(text), "no member"))
        << "seed " << seed << ": " << text;
  }
}

}  // namespace
}  // namespace manx
