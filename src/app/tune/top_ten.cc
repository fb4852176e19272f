#include "app/tune/top_ten.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "load/plan/workload.h"
#include "net/syntax.h"

namespace manx::app::tune {
namespace {

using search::copy::RawValue;
using Ids = std::vector<std::string>;

constexpr std::size_t kSearches = 200;
constexpr std::uint64_t kDrawsMax = 1'000'000;
constexpr std::size_t kTop = 10;
constexpr std::size_t kReplyBytesMax = std::size_t{128} << 20;

bool IsSearch(const load::RequestKind& kind) {
  const std::string_view path = std::string_view(kind.path).substr(0, kind.path.find('?'));
  return path.ends_with("/_search") || path.ends_with("/_msearch");
}

// From the bytes that the generator would send.
net::HttpCall CallOf(std::string_view request, const std::string& origin) {
  net::HttpCall call{.method = std::string(net::TakeUntil(request, ' ')), .reply_bytes_max = kReplyBytesMax};
  call.url = origin + std::string(net::TakeUntil(request, ' '));
  net::TakeUntil(request, '\n');
  for (std::string_view line; !(line = Trim(net::TakeUntil(request, '\n'))).empty();) {
    const std::string_view name = net::TakeUntil(line, ':');
    // The client would not unpack the reply.
    if (!EqualsIgnoringCase(name, "Accept-Encoding")) call.headers.emplace_back(name, Trim(line));
  }
  call.body = request;
  return call;
}

Ids TopOf(RawValue answer) {
  Ids ids;
  for (const RawValue hit : answer["hits"]["hits"].Items()) {
    if (ids.size() < kTop) ids.push_back(hit["_id"].Text());
  }
  return ids;
}

void AddAnswer(RawValue reply, Answers& answers) {
  bool matched = false;
  for (const RawValue answer : reply["responses"].present() ? reply["responses"].Items() : std::vector{reply}) {
    answers.tops.back().push_back(TopOf(answer));
    matched = matched || !answers.tops.back().back().empty() || answer["hits"]["total"]["value"].Count() > 0U;
  }
  answers.empty += matched ? 0 : 1;
}

}  // namespace

Result<Answers> AskFirstSearches(const load::Plan& plan, const search::copy::Remote& manx,
                                 const Interruption& interruption) {
  MANX_ASSIGN(const auto workload, load::Workload::Compile(plan));
  net::HttpClient http;
  Answers answers;
  std::map<std::size_t, std::string> failures;
  std::set<std::size_t> answered;
  Buffer room;
  for (std::uint64_t number = 0; number < kDrawsMax && answers.tops.size() < kSearches; ++number) {
    const std::size_t kind = workload->KindOf(number);
    if (!IsSearch(plan.requests[kind])) continue;
    net::HttpCall call = CallOf(workload->Render(kind, number, room), plan.url);
    call.cancelled = [&] { return interruption.happened(); };
    const auto reply = http.Send(call);
    if (interruption.happened()) return Fail(ErrorCode::kUnavailable, "interrupted");
    if (!reply) return Fail(ErrorCode::kUnavailable, "no answer from the scratch Manx: {}", reply.error().message);
    answers.tops.emplace_back();
    if (reply->status == 200) {
      answered.insert(kind);
      AddAnswer(RawValue(reply->body), answers);
    } else if (std::ranges::count(plan.requests[kind].statuses, reply->status) == 0) {
      failures[kind] = fmt::format("the request {} gets {}: {}", Quote(plan.requests[kind].name), reply->status,
                                   manx.Reason(RawValue(reply->body)["error"]));
    }
  }
  for (const auto& [kind, failure] : failures) {
    if (!answered.contains(kind)) answers.kind_failure = failure;
  }
  return answers;
}

TopTenChange TopTenChange::Between(const Answers& first, const Answers& second) {
  TopTenChange change;
  for (std::size_t request = 0; request < std::min(first.tops.size(), second.tops.size()); ++request) {
    std::vector<Ids> before = first.tops[request];
    std::vector<Ids> after = second.tops[request];
    before.resize(std::max(before.size(), after.size()));
    after.resize(before.size());
    for (std::size_t i = 0; i < before.size(); ++i) {
      const std::size_t size = std::max(before[i].size(), after[i].size());
      if (size == 0) continue;
      const auto kept =
          std::ranges::count_if(before[i], [&](const auto& id) { return std::ranges::count(after[i], id) > 0; });
      ++change.searches;
      change.replaced += 1 - static_cast<double>(kept) / static_cast<double>(size);
      change.differing += before[i] == after[i] ? 0 : 1;
    }
  }
  const auto searches = static_cast<double>(std::max<std::uint64_t>(change.searches, 1));
  change.replaced /= searches;
  change.differing /= searches;
  return change;
}

}  // namespace manx::app::tune
