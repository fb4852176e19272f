#include "base/config_node.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "base/limits.h"
#include "base/testing.h"

namespace manx {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

ConfigNode ConfigOf(std::string_view yaml) { return ConfigNode::Parse(yaml, "etc/manx.yaml").value(); }

std::string ParseComplaint(std::string_view yaml) { return MessageOf(ConfigNode::Parse(yaml, "manx.yaml")); }

TEST(ConfigNode, ReadsEachType) {
  const ConfigNode root =
      ConfigOf("{n: 1_000, x: -2.5, on: yes, span: 1h30m, size: 1.5 GiB, kb: 64KB, file: a/b, abs: /c}");
  EXPECT_EQ(root["n"].Int(0, 1000), 1000);
  EXPECT_EQ(root["x"].Number(), -2.5);
  EXPECT_EQ(root["on"].Bool(), true);
  EXPECT_EQ(root["span"].Span(), Duration(std::chrono::minutes(90)));
  EXPECT_EQ(root["size"].Bytes(), 3U << 29);
  EXPECT_EQ(root["kb"].Bytes(), 64'000U);
  EXPECT_EQ(root["file"].Path().value(), "etc/a/b");
  EXPECT_EQ(root["abs"].Path().value(), "/c");
}

TEST(ConfigNode, ErrorsNameFileLineAndPlace) {
  const ConfigNode root = ConfigOf("views:\n  movie:\n    key:\n      - a\n      - [b]\n    strem: x\n");
  const ConfigNode movie = root["views"]["movie"];
  EXPECT_EQ(MessageOf(movie.AllowKeys({"key", "stream"})),
            "etc/manx.yaml:6: views.movie.strem: unknown key 'strem'; did you mean 'stream'?");
  EXPECT_EQ(MessageOf(movie["stream"].Text()), "etc/manx.yaml:2: views.movie.stream: a value is required");
  EXPECT_THAT(MessageOf(movie["key"].Items()->at(1).Text()), StartsWith("etc/manx.yaml:5: views.movie.key[1]: "));
  EXPECT_THAT(MessageOf(movie["key"].Entries()), HasSubstr("expected a map"));
  EXPECT_THAT(MessageOf(movie["strem"].Items()), HasSubstr("expected a list"));
}

TEST(ConfigNode, RefusesWrongValues) {
  const ConfigNode root = ConfigOf("{word: many, big: 11, half: 1.5, nan: nan, minus: -1KB, huge: 99999999TiB}");
  for (const char* key : {"word", "big", "half"}) EXPECT_THAT(MessageOf(root[key].Int(0, 10)), HasSubstr("0 to 10"));
  for (const char* key : {"word", "nan"}) EXPECT_FALSE(root[key].Number());
  for (const char* key : {"word", "minus", "huge"}) EXPECT_FALSE(root[key].Bytes());
  EXPECT_FALSE(root["big"].Bool());
  EXPECT_FALSE(root["big"].Span());
}

TEST(ConfigNode, ReadsTheEnvironmentAsTextAndNotAsYaml) {
  setenv("MANX_TEST_VALUE", "a: ${b}", 1);  // NOLINT(concurrency-mt-unsafe): no other thread runs.
  EXPECT_EQ(ConfigOf("v: <${MANX_TEST_VALUE}> $${x} $5")["v"].Text(), "<a: ${b}> ${x} $5");
  EXPECT_EQ(ParseComplaint("\nv: ${MANX_TEST_UNSET}"),
            "manx.yaml:2: v: the environment variable MANX_TEST_UNSET is not set");
  EXPECT_THAT(ParseComplaint("v: ${OPEN"), HasSubstr("write ${NAME}"));
}

TEST(ConfigNode, FollowsAnchorsAndMerges) {
  const ConfigNode root = ConfigOf("a: &base {x: 1, y: 2}\nb: {<<: *base, y: 3}\nc: *base\n");
  EXPECT_EQ(root["b"]["x"].Text(), "1");
  EXPECT_EQ(root["b"]["y"].Text(), "3");
  EXPECT_EQ(root["b"].Entries()->size(), 2U);
  EXPECT_EQ(root["c"]["y"].Text(), "2");
}

TEST(ConfigNode, RefusesFilesThatWouldMisleadOrNeverEnd) {
  EXPECT_EQ(ParseComplaint("a: 1\nb: 2\na: 3"), "manx.yaml:3: a: this key is written twice; the first is on line 1");
  EXPECT_THAT(ParseComplaint("a: 1\n---\nb: 2"), HasSubstr("manx.yaml:3: a second YAML document"));
  EXPECT_EQ(ParseComplaint("\n{a: 1},"), "manx.yaml:2: this is not valid YAML: a stray character in column 7");
  EXPECT_THAT(ParseComplaint(","), HasSubstr("a stray character"));
  EXPECT_THAT(ParseComplaint("a: &a [*a]"), HasSubstr("anchors"));
  EXPECT_THAT(ParseComplaint("a:\n\tb: 1"), HasSubstr("spaces, not tabs"));
  EXPECT_THAT(ParseComplaint("a: {b: ${C}, d: 1}"), HasSubstr("in quotes"));
  std::string laughs = "l0: &l0 [x]\n";
  for (int i = 1; i < 40; ++i) laughs += fmt::format("l{0}: &l{0} [*l{1}, *l{1}]\n", i, i - 1);
  EXPECT_THAT(ParseComplaint(laughs), HasSubstr("anchors"));
}

TEST(Limits, KeepDefaultsAndMustAgree) {
  const auto limits = ParseLimits(ConfigOf("{rows_max: 5, body_bytes_max: 1KiB, idle_timeout: 2s}")).value();
  EXPECT_EQ(limits.rows_max, 5U);
  EXPECT_EQ(limits.body_bytes_max, 1024U);
  EXPECT_EQ(limits.idle_timeout, std::chrono::seconds(2));
  EXPECT_EQ(limits.cells_max, Limits().cells_max);
  EXPECT_THAT(MessageOf(ParseLimits(ConfigOf("bodies_bytes_max: 1MB"))), HasSubstr("cannot hold one body"));
  for (const char* yaml : {"rows_max: 0", "body_bytes_max: 0", "body_timeout: 0s"})
    EXPECT_FALSE(ParseLimits(ConfigOf(yaml)));
}

}  // namespace
}  // namespace manx
