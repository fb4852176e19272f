// A request is the ranker's digest, the size of the top, the context and the candidates. Its answer is Ranked items.
#include "rank/api/shares.h"

#include <algorithm>
#include <utility>

#include "base/cell_codec.h"
#include "rank/ranker.h"

namespace manx::rank {
namespace {

constexpr const char* kSharePath = "/cluster/rank";

// The candidates that the ranker reads. The first column stays, since it gives their number.
Query Pick(const RankRequest& request, std::span<const std::uint32_t> rows) {
  Query share{request.query.context};
  for (const auto& [name, values] : request.query.candidates) {
    if (!share.candidates.empty() && !request.ranker->UsesCandidate(name)) continue;
    Column& picked = share.candidates.emplace_back(Input{name, Column(values.type())}).values;
    picked.Reserve(rows.size());
    for (const std::uint32_t row : rows) picked.AppendFrom(values, row);
  }
  return share;
}

void PutInputs(Buffer& out, const std::vector<Input>& inputs) {
  PutVarint(out, inputs.size());
  for (const auto& [name, values] : inputs) {
    PutText(out, name);
    PutFixed(out, values.type());
    for (std::size_t row = 0; row < values.size(); ++row) {
      out.Append(static_cast<char>(values.IsNull(row)));
      if (!values.IsNull(row)) PutCell(out, values, row);
    }
  }
}

bool ReadInputs(ByteReader& in, std::size_t rows, std::vector<Input>& inputs) {
  const std::uint64_t count = in.Varint();
  while (inputs.size() < std::min<std::uint64_t>(count, kCandidateColumnsMax) && in.ok()) {
    std::string name(in.Text());
    const auto type = in.Fixed<ValueType>();
    if (IsList(type) || std::ranges::count(inputs, name, &Input::name) > 0) return false;
    Column& values = inputs.emplace_back(Input{std::move(name), Column(type)}).values;
    while (values.size() < rows && in.ok()) in.Fixed<char>() != 0 ? values.AppendNull() : ReadCell(in, values);
    if (std::ranges::any_of(values.floats(), [](double value) { return std::isinf(value); })) return false;
  }
  return in.ok() && inputs.size() == count;
}

Result<std::vector<Ranked>> TopOf(const Ranker& ranker, const Query& query, std::size_t top, const Serving& serving,
                                  Time now) {
  MANX_ASSIGN(const Batch batch, ranker.Read(query, *serving.features, now, Blocking::kAllowed));
  MANX_ASSIGN(const std::vector<double> scores, ranker.Score(batch));
  return Top(scores, std::min(top, scores.size()));
}

Result<std::vector<Ranked>> ItemsIn(std::string_view answer, std::size_t rows) {
  std::vector<Ranked> items;
  for (ByteReader in(answer); !in.done();) {
    items.push_back(in.Fixed<Ranked>());
    if (!in.ok() || items.back().index >= rows) return Fail(ErrorCode::kUnavailable, "a peer's ranking cannot be read");
  }
  return items;
}

Result<Buffer> Answer(std::string_view body, const Serving& serving, Time now, const Limits& limits) {
  ByteReader in(body);
  const Ranker* ranker = serving.rankers->WithDigest(in.Fixed<std::uint64_t>());
  if (ranker == nullptr) return Fail(ErrorCode::kNotFound, "this node has no such ranker");
  const std::size_t top = in.Varint();
  const std::size_t rows = in.Varint();
  Query query;
  if (rows > limits.rows_max || !ReadInputs(in, 1, query.context) || !ReadInputs(in, rows, query.candidates) ||
      !in.done())
    return InvalidArgument("this is no share of up to {} candidates", limits.rows_max);
  MANX_ASSIGN(const std::vector<Ranked> items, TopOf(*ranker, query, top, serving, now));
  Buffer answer;
  for (const Ranked& item : items) PutFixed(answer, item);
  return answer;
}

}  // namespace

Result<Merged> RankOnPeers(const RankRequest& request, const Serving& serving, cluster::Peers& peers, Time now) {
  const Column* first = &request.query.candidates.front().values;
  auto shares = peers.Scatter(*peers.placement(), {&first, 1}, kSharePath, [&](std::span<const std::uint32_t> rows) {
    const Query share = Pick(request, rows);
    Buffer body;
    PutFixed(body, serving.rankers->DigestOf(*request.ranker));
    PutVarint(body, request.top);
    PutVarint(body, rows.size());
    PutInputs(body, share.context);
    PutInputs(body, share.candidates);
    return body;
  });
  Merged merged;
  std::vector<Ranked> best;
  for (cluster::Peers::Share& share : shares) {
    const std::optional<net::HttpReply> reply = peers.Gather(share);
    merged.is_stale |= reply && !reply->Header(net::kStaleHeader).empty();
    MANX_ASSIGN(const std::vector<Ranked> items,
                reply ? ItemsIn(reply->body, share.rows.size())
                      : TopOf(*request.ranker, Pick(request, share.rows), request.top, serving, now));
    for (const auto& [index, score] : items) best.push_back({share.rows[index], score});
  }
  std::ranges::sort(best, {}, &Ranked::index);
  std::vector<double> scores(best.size());
  std::ranges::transform(best, scores.begin(), &Ranked::score);
  merged.items = Top(scores, std::min(request.top, scores.size()));
  for (Ranked& item : merged.items) item.index = best[item.index].index;
  return merged;
}

void AddShareRoute(net::Router& router, std::function<Serving()> current, const Clock& clock, const Limits& limits,
                   WorkPool& pool) {
  const auto handler = [current = std::move(current), &clock, limits, &pool](const net::ExchangePtr& exchange) {
    net::Offload(pool, exchange, [exchange, serving = current(), &clock, limits] {
      Result<Buffer> body = Answer(exchange->request().body.view(), serving, clock.Now(), limits);
      if (!body) return exchange->Fail(body.error());
      exchange->Reply({.content_type = "application/octet-stream",
                       .body = std::move(*body),
                       .headers = net::StaleMark(serving.features->IsStale(exchange->request().started))});
    });
  };
  router.Add({"POST", kSharePath, net::Scope::kRead, handler});
}

}  // namespace manx::rank
