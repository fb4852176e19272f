// One read of the protected index `posts`, as SearchNode::Ask() takes it. A user's answer must equal the answer from an
// index that holds only that user's documents.
#include "fuzz/search_node.h"
#include "fuzz/support.h"

namespace manx::fuzz {
namespace {

constexpr std::string_view kPostsIndex = R"(PUT /posts
{"mappings": {"_meta": {"manx": {"container_field": "folder"}}, "properties": {
  "title": {"type": "text", "fields": {"raw": {"type": "keyword"}}}, "body": {"type": "text", "analyzer": "english"},
  "folder": {"type": "keyword"}, "tag": {"type": "keyword"}, "n": {"type": "long"}, "price": {"type": "float"},
  "created": {"type": "date"}, "live": {"type": "boolean"}, "owner": {"properties": {"age": {"type": "integer"}}}}}})";

std::string PostNumber(std::size_t n, bool is_shared) {
  constexpr std::array<std::string_view, 7> kWords{"red", "fox", "jumps", "quickly", "foxes", "café", "the"};
  const auto word = [&](std::size_t step) { return kWords[n / step % kWords.size()]; };
  const std::string rare = n % 3 == 0 ? "" : fmt::format(R"("price": {}.25, "owner": {{"age": {}}},)", n % 40, n % 9);
  return fmt::format(R"({{"title": "{} {}", "body": ["fox {} {}. A {}!", "w{}"], "tag": ["t{}", "{}"], "n": {}, {})"
                     R"("created": "2024-0{}-1{}T03:00:00Z", "live": {}, "folder": "{}"}})",
                     word(1), word(7), word(2), word(3), word(5), n, n % 5, word(11), n * n, rare, 1 + n % 5, n % 10,
                     n % 2 == 0, is_shared ? "shared" : "hidden");
}

// Two segments. With the hidden documents, the first has postings of several blocks, and deletions.
struct Posts {
  explicit Posts(bool with_hidden) {
    MANX_CHECK(node.Ask(kPostsIndex).status == 200);
    std::string bulk;
    for (std::size_t n = 0; n < 200; ++n) {
      const bool is_deleted = n % 17 == 0;
      if (with_hidden || (n % 4 != 1 && !is_deleted)) {
        bulk += fmt::format("{{\"index\": {{\"_id\": \"{}\"}}}}\n{}\n", n, PostNumber(n, n % 4 != 1));
        if (is_deleted) bulk += fmt::format("{{\"delete\": {{\"_id\": \"{}\"}}}}\n", n);
      }
      if (n != 179 && n != 199) continue;
      MANX_CHECK(node.Ask("POST /posts/_bulk?refresh=true\n" + std::exchange(bulk, "")).status == 200);
      MANX_CHECK(node.Ask("POST /posts/_flush").status == 200);
    }
  }

  storage::FaultyFileSystem files;
  SearchNode node{files};
};

std::string WithoutTook(std::string_view reply) {
  std::string text(reply);
  for (std::size_t at = 0; (at = text.find("\"took\"", at)) != std::string::npos;) {
    text.erase(at, text.find_first_of(",}", at) - at);
  }
  return text;
}

}  // namespace

bool FuzzSearchReads(std::string_view input) {
  static Posts all(true);
  static Posts visible(false);
  const net::Response answer = all.node.Ask(input, net::Scope::kRead, "ann");
  // Ids of scrolls and indexes are random, and a profile has times.
  const auto shows = [&](std::string_view word) { return answer.body.view().find(word) != std::string_view::npos; };
  if (answer.status == 200 && !shows("_scroll_id") && !shows("uuid") && !shows("time_in_nanos")) {
    ExpectSame(WithoutTook(answer.body.view()),
               WithoutTook(visible.node.Ask(input, net::Scope::kRead, "ann").body.view()));
  }
  return answer.status == 200;
}

}  // namespace manx::fuzz
