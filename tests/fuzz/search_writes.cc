// Requests to an empty service, as SearchNode::Ask() takes them, with a line of "---" between them: settings,
// analyzers, mappings, documents, and reads of those. After a restart the mappings and the documents must be the same.
#include "fuzz/search_node.h"
#include "fuzz/support.h"

namespace manx::fuzz {
namespace {

std::string SpellIndexes(SearchNode& node) {
  node.Ask("POST /_refresh");
  return fmt::format("{}\n{}", node.Ask("GET /_mapping").body.view(),
                     node.Ask("GET /_search?size=1000&sort=_id&filter_path=hits.hits").body.view());
}

bool AskEach(SearchNode& node, std::string_view input) {
  bool parsed = true;
  constexpr std::string_view kSeparator = "---\n";
  for (std::size_t start = 0; start < input.size();) {
    const std::string_view request = input.substr(start, input.find(kSeparator, start) - start);
    parsed &= node.Ask(request).status < 300;
    start += request.size() + kSeparator.size();
  }
  return parsed;
}

}  // namespace

bool FuzzSearchWrites(std::string_view input) {
  // Such a write rightly waits for as long as the index's refresh_interval says.
  if (input.find("wait_for") != std::string_view::npos) return false;
  // To start a service takes far longer than the requests do, so most inputs share one.
  if (input.size() % 8 != 0) {
    static storage::FaultyFileSystem shared_files;
    static SearchNode shared(shared_files);
    const bool parsed = AskEach(shared, input);
    MANX_CHECK(shared.Ask("DELETE /*").status == 200);
    return parsed;
  }
  storage::FaultyFileSystem files;
  std::optional<SearchNode> node(files);
  const bool parsed = AskEach(*node, input);
  const std::string before = SpellIndexes(*node);
  ExpectSame(before, SpellIndexes(node.emplace(files)));
  return parsed;
}

}  // namespace manx::fuzz
