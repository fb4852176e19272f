#include "rank/ranker.h"

#include <algorithm>
#include <cmath>
#include <future>
#include <numeric>
#include <random>

#include "base/every_target.h"
#include "rank/api/routes.h"
#include "rank/top.h"

namespace manx::rank {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// An entity's number is the sum of its key's parts, and its features follow from that.
class FakeRows : public EntityRows {
 public:
  explicit FakeRows(std::span<const Column* const> key) : numbers_(key[0]->size()), cells_(numbers_.size() * 32) {
    for (std::size_t row = 0; row < numbers_.size(); ++row) {
      for (const Column* part : key) numbers_[row] += part->ints()[row];
      cells_[row * 32] = static_cast<float>(numbers_[row]);
      cells_[row * 32 + 1] = static_cast<float>(static_cast<double>(numbers_[row]) / 10);
      rows_.push_back(&cells_[row * 32]);
    }
  }

  [[nodiscard]] std::span<const float* const> rows() const override { return rows_; }
  [[nodiscard]] Column Exact(std::size_t feature) const override {
    if (feature == 0) return Column(numbers_);
    Column names(ValueType::kString);
    for (const std::int64_t number : numbers_) names.AppendText(fmt::format("n{}", number));
    return names;
  }

 private:
  std::vector<std::int64_t> numbers_;
  std::vector<float> cells_;
  std::vector<const float*> rows_;
};

class FakeSource : public FeatureSource {
 public:
  static std::vector<ViewShape> Shapes() {
    const std::vector<FeatureShape> features{{"id", ValueType::kInt, 0, true},
                                             {"tenth", ValueType::kFloat, 1},
                                             {"name", ValueType::kString},
                                             {"tags", ValueType::kIntList}};
    return {{"post", {{"postId"}}, features},
            {"user", {{"userId"}}, features},
            {"pair", {{"userId"}, {"postId"}}, features}};
  }

  [[nodiscard]] Result<std::unique_ptr<EntityRows>> Read(std::size_t view, std::span<const Column* const> key,
                                                         std::span<const std::size_t> /*features*/, Time /*now*/,
                                                         Blocking blocking) const override {
    if (is_cold && blocking == Blocking::kNever) return Fail(ErrorCode::kWouldBlock, "cold");
    reads.push_back(
        fmt::format("{} x{}{}", Shapes()[view].name, key[0]->size(), blocking == Blocking::kNever ? "" : " pooled"));
    return std::make_unique<FakeRows>(key);
  }

  bool is_cold = false;
  mutable std::vector<std::string> reads;
};

class FakeExchange : public net::Exchange {
 public:
  explicit FakeExchange(std::string_view body) : request_{.method = "POST", .path = "/rank", .body = Buffer(body)} {}

  [[nodiscard]] const net::Request& request() const override { return request_; }
  std::string RequestId() override { return ""; }
  void EndPhase(std::string_view /*name*/) override {}
  void Reply(net::Response response) override { answer.set_value(std::string(response.body.view())); }
  void Fail(const Error& error) override { answer.set_value(error.message); }

  std::promise<std::string> answer;

 private:
  net::Request request_;
};

class Ranking : public testing::Test {
 protected:
  // `members` are the request's, but for the ranker's name.
  std::string Post(std::string_view score, std::string_view members) {
    const ConfigNode config = Must(ConfigNode::Parse(fmt::format("r:\n  score: \"{}\"", score), "manx.yaml"));
    Result<Rankers> rankers = Rankers::Parse(config, FakeSource::Shapes());
    if (!rankers) return rankers.error().message;
    const Serving serving{std::make_shared<const Rankers>(std::move(*rankers)), source};
    net::Router router;
    AddRoutes(router, [&] { return Serving(serving); }, clock, Limits{}, pool);
    net::Request head{.method = "POST", .path = "/rank"};
    const auto exchange = std::make_shared<FakeExchange>(fmt::format(R"({{"ranker": "r", {}}})", members));
    auto answer = exchange->answer.get_future();
    source->reads.clear();
    router.Match(head)->handler(exchange);
    return answer.get();
  }

  // The score of one post, or the error.
  std::string ScoreOf(std::string_view score, std::int64_t post, std::string_view context = "") {
    std::string reply =
        Post(score, fmt::format(R"("context": {{{}}}, "candidates": {{"postId": [{}]}})", context, post));
    if (!reply.starts_with('{')) return reply;
    const std::size_t start = reply.rfind(':') + 1;
    return reply.substr(start, reply.size() - start - 3);
  }

  std::shared_ptr<FakeSource> source = std::make_shared<FakeSource>();
  Clock clock{TimeFromMicros(1'577'836'900'000'000)};
  Metrics metrics;
  WorkPool pool{"rank", 1, 8, metrics};
};

TEST_F(Ranking, ReadsOnlyTheViewsItUsesAndTheContextsOnce) {
  const std::string members = R"("context": {"userId": "100"}, "candidates": {"postId": [1, 3, 2]}, "top": 1)";
  EXPECT_EQ(Post("user.id + pair.id + user.id", members),
            R"({"items":[{"index":1,"key":{"postId":3},"score":303.0}]})");
  EXPECT_THAT(source->reads, ElementsAre("user x1", "pair x3"));
  EXPECT_EQ(Post("post.id", R"("candidates": {"postId": []})"), R"({"items":[]})");
  EXPECT_THAT(source->reads, IsEmpty());
}

TEST_F(Ranking, LeavesTheLoopOnlyForColdRowsOrMuchWork) {
  const auto many = [](std::size_t count) {
    std::string ids = "7";
    while (--count > 0) ids += ",1";
    return R"("top": 1, "candidates": {"postId": [)" + ids + "]}";
  };
  const std::string best = R"({"items":[{"index":0,"key":{"postId":7},"score":7.0}]})";
  EXPECT_EQ(Post("post.id", many(2000)), best);
  EXPECT_THAT(source->reads, ElementsAre("post x2000"));
  EXPECT_EQ(Post("post.id", many(100'000)), best);
  EXPECT_THAT(source->reads, ElementsAre("post x100000 pooled"));
  EXPECT_EQ(Post("post.id", many(2) + std::string(1'000'000, ' ')), best);
  EXPECT_THAT(source->reads, ElementsAre("post x2 pooled"));
  source->is_cold = true;
  EXPECT_EQ(Post("post.id", many(2)), best);
  EXPECT_THAT(source->reads, ElementsAre("post x2 pooled"));
}

TEST_F(Ranking, RoundingToFloat32DoesNotDecideAComparison) {
  EXPECT_EQ(ScoreOf("post.tenth >= 4.1 and post.tenth <= 4.1 and coalesce(post.tenth, 0) in [4.1]", 41), "1.0");
  EXPECT_EQ(ScoreOf("post.tenth == context.least", 41, R"("least": 4.1)"), "1.0");
  EXPECT_EQ(ScoreOf("post.tenth < 1e300", 41), "1.0");
  EXPECT_EQ(ScoreOf("post.id == 16777216", 16'777'217), "0.0");
  EXPECT_EQ(ScoreOf("post.id > 16777215", 16'777'217), "1.0");
  EXPECT_EQ(ScoreOf("post.id == context.me", 9'007'199'254'740'993, R"("me": 9007199254740992)"), "0.0");
  EXPECT_EQ(ScoreOf("post.id == candidate.postId", 9'007'199'254'740'993), "1.0");
  EXPECT_EQ(ScoreOf("age(post.id)", 1'577'836'801), "99.0");
}

TEST_F(Ranking, ChecksTheTypesOfWhatTheRequestSends) {
  EXPECT_EQ(ScoreOf("post.name == context.x", 5, R"("x": "n5")"), "1.0");
  EXPECT_EQ(ScoreOf("post.name == context.x", 5, R"("x": null)"), "null");
  EXPECT_EQ(ScoreOf("if(context.x, 2, 3)", 5, R"("x": 1)"), "2.0");
  EXPECT_THAT(ScoreOf("post.name == context.x", 5, R"("x": 5)"),
              HasSubstr("post.name is text and context.x is a number"));
  EXPECT_THAT(ScoreOf("context.x * 2", 5, R"("x": "2")"), HasSubstr("context.x is text, but"));
  EXPECT_THAT(ScoreOf("context.x == 'a'", 5, R"("x": 2)"), HasSubstr("context.x is a number, but"));
  EXPECT_THAT(ScoreOf("context.x in [1, 2, 3, 4, 5]", 5, R"("x": "a")"), HasSubstr("context.x is text, but"));
  EXPECT_THAT(ScoreOf("if(context.x, 2, 3)", 5, R"("x": 7)"), HasSubstr("context.x is used as a condition"));
  EXPECT_THAT(ScoreOf("age(context.x)", 5, R"("x": "soon")"), HasSubstr("age(context.x): "));
}

TEST_F(Ranking, AnAbsentValueNeedsAFallback) {
  EXPECT_EQ(ScoreOf("coalesce(context.x * 2, candidate.y, 3)", 5), "3.0");
  EXPECT_EQ(ScoreOf("coalesce(context.x, 'en') == 'en'", 5), "1.0");
  EXPECT_EQ(ScoreOf("if(context.x is null, 4, context.x)", 5), "4.0");
  EXPECT_THAT(ScoreOf("coalesce(post.id, context.x)", 5), HasSubstr("the ranker needs context.x"));
  EXPECT_THAT(ScoreOf("coalesce(user.id, 0)", 5), HasSubstr("view 'user' needs the key 'userId'"));
}

TEST_F(Ranking, ABadScoreIsReportedWhereItStands) {
  EXPECT_THAT(ScoreOf("1 + post.tenht", 1),
              testing::AllOf(HasSubstr("manx.yaml:2: r.score: at position 5"), HasSubstr("did you mean 'tenth'?")));
  EXPECT_THAT(ScoreOf("psot.id", 1), HasSubstr("did you mean 'post'?"));
  EXPECT_THAT(ScoreOf("tenth", 1), HasSubstr("did you mean 'post.tenth'?"));
  EXPECT_THAT(ScoreOf("post.name", 1), HasSubstr("a score needs a number"));
  for (const char* score : {"post.tags", "1 in [post.tags]", "post.tags is null", "age(post.tags)"}) {
    EXPECT_THAT(ScoreOf(score, 1), HasSubstr("'post.tags' is a list<int>; an expression cannot use a list"));
  }
}

class TopOnTarget : public EveryTarget {};
MANX_TEST_EVERY_TARGET(TopOnTarget);

TEST_P(TopOnTarget, EqualsAStableSortWithNullsLast) {
  for (std::uint64_t seed = 1; seed <= 500; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    std::vector<double> scores(random() % 300);
    const std::uint64_t distinct = 1 + random() % 400;
    const std::uint64_t null_share = random() % 5;
    for (double& score : scores) score = random() % 4 < null_share ? NAN : static_cast<double>(random() % distinct) - 9;
    const std::size_t count = random() % (seed % 2 == 0 ? 12 : 350);

    std::vector<std::size_t> expected(scores.size());
    std::iota(expected.begin(), expected.end(), 0);
    const auto order = [&](std::size_t index) {
      return std::pair(std::isnan(scores[index]), -std::fmax(scores[index], -99));
    };
    std::ranges::sort(expected, {}, [&](std::size_t index) { return std::pair(order(index), index); });
    expected.resize(std::min(count, expected.size()));
    std::vector<std::size_t> found;
    for (const Ranked& item : Top(scores, count)) found.push_back(item.index);
    ASSERT_EQ(found, expected);
  }
}

}  // namespace
}  // namespace manx::rank
