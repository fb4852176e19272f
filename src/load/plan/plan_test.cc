#include <cmath>
#include <map>

#include "base/json_reader.h"
#include "base/testing.h"
#include "load/plan/workload.h"

namespace manx::load {
namespace {

using std::chrono::seconds;

TEST(Schedule, PlansEachSecondsShareOfARamp) {
  const Schedule schedule = Must(Schedule::Of(
      {.warm_up = seconds(1), .stages = {{0, 100, seconds(2)}, {0, 0, seconds(1)}, {100, 0, seconds(2)}}}));
  std::map<std::int64_t, int> counts;
  for (std::uint64_t number = 0; number < schedule.size(); ++number) {
    ++counts[std::chrono::floor<seconds>(schedule.TimeOf(number)).count()];
    ASSERT_TRUE(number == 0 || schedule.TimeOf(number - 1) < schedule.TimeOf(number));
  }
  EXPECT_EQ(counts, (std::map<std::int64_t, int>{{-1, 100}, {0, 25}, {1, 75}, {3, 75}, {4, 25}}));
}

TEST(Schedule, CountsWholeRequests) {
  EXPECT_EQ(Must(Schedule::Of({.stages = {{100, 100, std::chrono::milliseconds(70)}}})).size(), 7);
  EXPECT_EQ(Must(Schedule::Of({.stages = {{0.5, 0.5, seconds(3)}, {0.5, 0.5, seconds(3)}}})).size(), 3);
}

TEST(Zipf, FollowsItsLaw) {
  constexpr int kDraws = 200'000;
  for (const double exponent : {0.3, 1.0, 1.1, 3.0}) {
    for (const int count : {1, 2, 30}) {
      SplitMix random(1);
      const Zipf zipf(count, exponent);
      std::vector<int> drawn(count + 1);
      for (int i = 0; i < kDraws; ++i) ++drawn.at(zipf.Draw(random));
      double sum = 0;
      for (int rank = 1; rank <= count; ++rank) sum += std::pow(rank, -exponent);
      for (int rank = 1; rank <= count; ++rank) {
        const double expected = kDraws * std::pow(rank, -exponent) / sum;
        EXPECT_NEAR(drawn[rank], expected, 4.5 * std::sqrt(expected)) << exponent << " " << count << " " << rank;
      }
    }
  }
}

TEST(Workload, AnyValueStaysAValueInJson) {
  for (const std::string value : {"a\"b\\", "", "007", "1.", "-", "1e", "}, {", "größe\n", "true"}) {
    const auto workload = Must(Workload::Compile({.url = "http://localhost",
                                                  .requests = {{.body = R"({"a\"": "<{{v}}>", "b":{{v}}})"}},
                                                  .variables = {{.name = "v", .columns = {{"", {value}}}}},
                                                  .stages = {{1, 1, seconds(1)}}}));
    Buffer room;
    const std::string_view request = workload->Render(0, 0, room);
    const Json body = Must(ParseJson(Buffer(request.substr(request.find("\r\n\r\n") + 4)), 4));
    EXPECT_EQ(body["a\""].get_string().value(), "<" + value + ">");
    EXPECT_EQ(body["b"].get_string().value(), value);
  }
}

}  // namespace
}  // namespace manx::load
