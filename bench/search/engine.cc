// Manx's search engine without HTTP. It reads one query of the DSL from each line of standard input, and prints for
// each the nanoseconds of CPU time to find the top 10, those to fetch their ids and sources, and the ids.
#include <ctime>
#include <exception>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "search/dsl/query_parser.h"
#include "search/index/catalog.h"
#include "search/query/searcher.h"
#include "search/segment/segment.h"
#include "search/service.h"

namespace manx::search {
namespace {

template <typename T>
T Required(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

std::int64_t CpuNanos() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

// The caller is unrestricted, so nobody asks.
class NoPermissions final : public Permissions {
 public:
  [[nodiscard]] Result<std::shared_ptr<const Bitmap>> ContainersOf(std::string_view /*user*/,
                                                                   Blocking /*blocking*/) const override {
    return std::make_shared<const Bitmap>();
  }
  [[nodiscard]] std::uint32_t NumberOf(std::string_view /*container*/) const override { return 0; }
  [[nodiscard]] std::string_view NameOf(std::uint32_t /*container*/) const override { return {}; }
};

void Measure(const View& view, const Query& query, Buffer& ids, Buffer& sources) {
  ids.Clear();
  sources.Clear();
  const std::int64_t started = CpuNanos();
  const TopHits top = Required(Required(Searcher::Prepare(view, query, Blocking::kAllowed)).Top({.total_max = 0}));
  const std::int64_t searched = CpuNanos();
  for (const Hit& hit : top.hits) view.segments()[hit.segment].segment->Prefetch(hit.doc);
  for (const Hit& hit : top.hits) {
    const Segment& segment = *view.segments()[hit.segment].segment;
    ids.Append(' ');
    segment.AppendId(hit.doc, ids);
    Required(segment.AppendSource(hit.doc, sources));
  }
  const std::int64_t fetched = CpuNanos();
  std::cout << searched - started << ' ' << fetched - searched << ids.view() << '\n';
}

void Run(const std::vector<std::string>& arguments) {
  if (arguments.size() != 2) throw std::runtime_error("usage: search_engine DATA INDEX <QUERIES");
  const Clock clock;
  const Limits limits;
  const Config config;
  const NoPermissions permissions;
  Metrics metrics;
  WorkPool pool("work", 1, limits.queued_max, metrics);
  const auto service = Required(
      Service::Create(config, {storage::MachineFiles(), clock, limits, pool, metrics, permissions}, arguments[0]));
  Required(service->Open());
  const auto snapshot = Required(service->catalog().FindOne(arguments[1]))->snapshot();
  const View view = Required(service->views().Make(snapshot, {Caller::Kind::kUnrestricted}, Blocking::kAllowed));

  std::vector<Query> queries;
  for (std::string line; std::getline(std::cin, line);) {
    queries.push_back(Required(ParseQueryText(line, *snapshot->mapping, Clock::MachineTime())));
  }
  Buffer ids;
  Buffer sources;
  for (const Query& query : queries) Measure(view, query, ids, sources);
  service->BeginStop();
  pool.Stop();
  Required(service->Close());
}

}  // namespace
}  // namespace manx::search

int main(int argc, char** argv) {
  try {
    manx::search::Run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "search_engine: " << error.what() << '\n';
    return 1;
  }
}
