#include "fuzz/search_node.h"

#include <openssl/crypto.h>

#include <future>

#include "fuzz/support.h"
#include "net/syntax.h"

namespace manx::fuzz {
namespace {

// To drop it unanswered breaks the promise, which ends the process.
struct AwaitedExchange final : net::Exchange {
  [[nodiscard]] const net::Request& request() const override { return asked; }
  [[nodiscard]] std::string RequestId() override { return "fuzz"; }
  void EndPhase(std::string_view) override {}
  void Reply(net::Response response) override { answer.set_value(std::move(response)); }
  void Fail(const Error& error) override { Reply(net::ErrorResponse(net::HttpStatus(error.code), error.message)); }

  net::Request asked;
  std::promise<net::Response> answer;
};

}  // namespace

SearchNode::SearchNode(storage::FaultyFileSystem& files)
    : clock_(kNow),
      service_(Must(search::Service::Create({.slow_query = std::chrono::hours(1)},
                                            {files, clock_, limits_, pool_, metrics_, *this}, "/data"))) {
  // So that at exit OpenSSL outlasts a static node, whose threads use it.
  OPENSSL_init_crypto(OPENSSL_INIT_LOAD_CONFIG, nullptr);
  service_->AddRoutes(router_);
  Must(service_->Open());
}

// The service is not closed, so the next one on these files replays the logs.
SearchNode::~SearchNode() { pool_.Stop(); }

Result<std::shared_ptr<const Bitmap>> SearchNode::ContainersOf(std::string_view, Blocking) const { return visible_; }

net::Response SearchNode::Ask(std::string_view text, net::Scope scope_max, std::string_view user) {
  auto exchange = std::make_shared<AwaitedExchange>();
  net::Request& request = exchange->asked;
  std::string_view line = TakeLine(text);
  if (!net::HasValidEscapes(line)) return {400};
  request.method = net::TakeUntil(line, ' ');
  request.path = fmt::format("/search{}", net::TakeUntil(line, '?'));
  request.query = net::ParseQuery(line);
  request.headers = {{"Content-Type", "application/json"}};
  request.headers.emplace_back(user.empty() ? "Manx-Unrestricted" : "Manx-User", user.empty() ? "true" : user);
  request.body.Append(text);
  request.scopes = ~0U;
  request.started = std::chrono::steady_clock::now();
  const net::Route* route = router_.Match(request);
  if (route == nullptr || route->scope > scope_max) return {404};
  std::future<net::Response> answer = exchange->answer.get_future();
  route->handler(std::exchange(exchange, nullptr));
  net::Response response = answer.get();
  if (response.status >= 500) ExpectSame(response.body.view(), "an answer below 500");
  if (response.content_type == "application/json" && !response.body.empty()) ExpectJson(response.body.view());
  return response;
}

}  // namespace manx::fuzz
