#include "access/api/routes.h"

#include <algorithm>
#include <utility>

#include "access/api/wire.h"
#include "base/json_reader.h"
#include "base/json_writer.h"
#include "base/text.h"

namespace manx::access {
namespace {

constexpr std::size_t kLoopBodyBytesMax = std::size_t{16} << 10;
constexpr std::size_t kExplainedContainersMax = 1000;

struct Context {
  Store& store;
  const Limits& limits;
  WorkPool& pool;
};

// One that fails must not have replied.
using Handler = Status (*)(const Context&, const net::ExchangePtr&, Blocking);

Status ApplyChanges(const Context& context, const net::ExchangePtr& exchange, Blocking /*blocking*/) {
  MANX_ASSIGN(auto changes, ParseChanges(exchange->request().body, context.limits));
  exchange->EndPhase("parse");
  return context.store.Apply(std::move(changes), [exchange](const Result<std::uint64_t>& revision) {
    if (!revision) return exchange->Fail(revision.error());
    exchange->EndPhase("write");
    net::Response response;
    JsonWriter(response.body).BeginObject().Key("revision").Int(static_cast<std::int64_t>(*revision)).EndObject();
    exchange->Reply(std::move(response));
  });
}

Status Check(const Context& context, const net::ExchangePtr& exchange, Blocking blocking) {
  MANX_ASSIGN(const auto question, ParseQuestion(exchange->request().body, context.limits, context.limits.rows_max));
  MANX_ASSIGN(const auto visible, context.store.ContainersOf(question.user, blocking));
  exchange->EndPhase("permissions");
  net::Response response;
  JsonWriter out(response.body);
  out.BeginObject().Key("allowed").BeginArray();
  for (const std::string& container : question.containers) {
    const auto number = context.store.FindNumberOf(container);
    out.Bool(number && visible->Contains(*number));
  }
  out.EndArray().EndObject();
  exchange->Reply(std::move(response));
  return {};
}

Status Explain(const Context& context, const net::ExchangePtr& exchange, Blocking blocking) {
  if (blocking == Blocking::kNever) return Fail(ErrorCode::kWouldBlock, "paths may be long");
  MANX_ASSIGN(const auto question, ParseQuestion(exchange->request().body, context.limits, kExplainedContainersMax));
  MANX_ASSIGN(const auto explanations, context.store.Explain(question.user, question.containers));
  exchange->Reply({.body = WriteExplanations(explanations)});
  return {};
}

Status Export(const Context& context, const net::ExchangePtr& exchange, Blocking /*blocking*/) {
  return context.store.Export(
      [&pool = context.pool, exchange](const Result<std::uint64_t>& revision, std::vector<Change> changes) {
        if (!revision) return exchange->Fail(revision.error());
        // Changes wait while the writer is here, so the rest is the pool's.
        net::Offload(pool, exchange, [exchange, revision = *revision, list = std::move(changes)]() mutable {
          std::ranges::sort(list);
          exchange->Reply({.body = WriteChanges(list), .headers = {{"Manx-Revision", std::to_string(revision)}}});
        });
      });
}

void Serve(const Context& context, Handler handler, const net::ExchangePtr& exchange) {
  const net::Request& request = exchange->request();
  if (!request.query.empty()) {
    return exchange->Fail(InvalidArgument("unknown URL parameter {}", Quote(request.query.front().first)).value());
  }
  if (request.body.size() <= kLoopBodyBytesMax) {
    const Status done = handler(context, exchange, Blocking::kNever);
    if (done) return;
    if (done.error().code != ErrorCode::kWouldBlock) return exchange->Fail(done.error());
  }
  net::Offload(context.pool, exchange, [context, handler, exchange] {
    if (const Status done = handler(context, exchange, Blocking::kAllowed); !done) exchange->Fail(done.error());
    ReleaseJson();
  });
}

}  // namespace

void AddRoutes(net::Router& router, Store& store, const Limits& limits, WorkPool& pool) {
  const Context context{store, limits, pool};
  const auto add = [&](const char* method, const char* path, net::Scope scope, Handler handler) {
    router.Add({method, path, scope, std::bind_front(Serve, context, handler)});
  };
  add("POST", "/access/changes", net::Scope::kWrite, ApplyChanges);
  add("POST", "/access/check", net::Scope::kRead, Check);
  add("POST", "/access/explain", net::Scope::kRead, Explain);
  add("GET", "/access/export", net::Scope::kRead, Export);
}

}  // namespace manx::access
