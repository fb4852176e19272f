#include "media/steps/graph.h"

#include <fmt/format.h>

#include <map>
#include <random>
#include <set>

#include "base/testing.h"
#include "media/robots/robots.h"

namespace manx::media {
namespace {

using Names = std::multiset<std::string>;

// Random steps, and what each gives: a file's name spells the steps that it has been through.
struct Case {
  Case(std::mt19937& random, int uploads) {
    Names& originals = given[":original"];
    for (int i = 0; i < uploads; ++i) originals.insert(fmt::format("{}", i));
    for (auto count = 1 + random() % 6; count > 0; --count) AddStep(fmt::format("s{}", count), random);
  }

  void AddStep(const std::string& name, std::mt19937& random) {
    std::set<std::string> sources;
    for (int i = 0; i < 2; ++i)
      sources.insert(std::next(given.begin(), static_cast<int>(random() % given.size()))->first);
    const bool bundles = random() % 3 == 0;
    const char* robot = bundles ? "/file/compress" : random() % 2 == 0 ? "/file/hash" : "/file/filter";
    steps[name] = {{"robot", robot}, {"use", {{"steps", sources}, {"bundle_steps", bundles}}}, {"result", true}};
    Names inputs;
    for (const std::string& source : sources) inputs.insert(given[source].begin(), given[source].end());
    Names& outputs = given[name];
    if (bundles && !inputs.empty()) outputs.insert(NameOf(name, inputs));
    if (bundles) return;
    for (const std::string& input : inputs) outputs.insert(NameOf(name, {input}));
  }

  static std::string NameOf(const std::string& step, const Names& inputs) {
    return fmt::format("{}({})", step, fmt::join(inputs, ","));
  }

  Json steps;
  std::map<std::string, Names> given;
};

File Product(const Job& job) {
  File file = job.inputs.front().file;
  Names inputs;
  for (const JobInput& input : job.inputs) inputs.insert(input.file.name);
  file.name = Case::NameOf(job.step->name, inputs);
  return file;
}

TEST(Graph, ListsEachResultOnceInWhateverOrderThingsHappen) {
  for (unsigned seed = 1; seed <= 500; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    int uploads = static_cast<int>(random() % 4);
    Case expected(random, uploads);
    const Plan plan = Plan::Read(expected.steps, AllRobots(), 100).value();
    Graph graph(plan);
    std::vector<std::string> jobs;
    std::map<std::string, Names> listed;
    while (uploads >= 0 || !jobs.empty()) {
      ASSERT_FALSE(graph.done());
      if (!jobs.empty() && (uploads < 0 || random() % 2 == 0)) {
        std::swap(jobs[random() % jobs.size()], jobs.back());
        graph.Finish(jobs.back(), {Product(graph.JobOf(jobs.back()))});
        jobs.pop_back();
      } else if (const std::string name = std::to_string(--uploads); uploads >= 0) {
        graph.AddUpload(File::Original(name, name, 1, "", random() % 2 == 0 ? "image/png" : ""));
      } else {
        graph.CloseUploads();
      }
      const Graph::News news = graph.TakeNews();
      jobs.insert(jobs.end(), news.jobs.begin(), news.jobs.end());
      for (const Listing& each : news.listings) listed[each.step].insert(each.file.name);
    }
    EXPECT_TRUE(graph.done());
    std::erase_if(expected.given, [](const auto& step) { return step.first == ":original" || step.second.empty(); });
    EXPECT_EQ(listed, expected.given);
  }
}

TEST(Graph, ProbesStoresAndResizesSideBySideButWaitsForMetadataThatIsRead) {
  const Json steps{{"keep", {{"robot", "/file/store"}}},
                   {"small", {{"robot", "/image/resize"}}},
                   {"square", {{"robot", "/image/resize"}, {"width", "${file.meta.height}"}}}};
  const Plan plan = Plan::Read(steps, AllRobots(), 100).value();
  Graph graph(plan);
  const auto started = [&] {
    std::map<std::string, std::string> keys;
    for (const std::string& key : graph.TakeNews().jobs) keys[graph.JobOf(key).step->name] = key;
    return keys;
  };
  using testing::Key;
  graph.AddUpload(File::Original("a.png", "blob", 1, "", "image/png"));
  const auto first = started();
  ASSERT_THAT(first, testing::ElementsAre(Key(":original"), Key("keep"), Key("small")));
  graph.Finish(first.at(":original"), {});
  EXPECT_THAT(started(), testing::ElementsAre(Key("square")));
}

}  // namespace
}  // namespace manx::media
