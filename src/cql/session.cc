#include "cql/session.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "cql/token.h"
#include "net/resolve.h"

namespace manx::cql {
namespace {

using Steady = std::chrono::steady_clock;

constexpr int kAttemptsMax = 4;
constexpr auto kRingLife = std::chrono::seconds(30);
constexpr auto kRingRetry = std::chrono::seconds(1);
constexpr auto kDefineWait = std::chrono::seconds(30);
constexpr auto kAgreementWait = std::chrono::seconds(10);

// Makes `use` of a connection, a second time if a kept one turns out to be dead.
template <typename Use>
auto WithConnection(Host& host, Use use) -> decltype(use(std::declval<Connection&>())) {
  for (bool is_first = true;; is_first = false) {
    auto connection = host.Take();
    if (!connection) return host.Blame(connection.error());
    auto result = use(**connection);
    if (result) {
      host.GiveBack(std::move(*connection));
      return result;
    }
    host.NoteBreak();
    if (!is_first || result.error().code != ErrorCode::kUnavailable) return host.Blame(result.error());
  }
}

// A host that is down never agrees, so this only waits.
Status AwaitAgreement(Connection& connection, Duration wait) {
  for (const auto deadline = Steady::now() + kAgreementWait; Steady::now() < deadline;) {
    MANX_ASSIGN(const Rows own, Ask(connection, "SELECT schema_version FROM system.local WHERE key = 'local'", wait));
    MANX_ASSIGN(const Rows others, Ask(connection, "SELECT schema_version FROM system.peers", wait));
    if (own.empty() || std::ranges::count(others, own.front()) == std::ssize(others)) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  return {};
}

}  // namespace

Result<std::unique_ptr<Session>> Session::Create(Config config, Metrics& metrics) {
  MANX_ASSIGN(TlsContext tls, config.tls ? MakeTlsContext(*config.tls) : TlsContext());
  return std::unique_ptr<Session>(new Session(std::move(config), std::move(tls), metrics));
}

Result<Ring> Session::LearnRing(const Ring* old) {
  const std::vector<std::shared_ptr<Host>> known = old != nullptr ? old->hosts : Ring().hosts;
  const auto host_named = [&](const net::Address& address, const std::string& name) {
    const auto found =
        std::ranges::find(known, address.Text(), [](const auto& host) { return host->address().Text(); });
    return found != known.end() ? *found : std::make_shared<Host>(address, name, config_, tls_, metrics_);
  };
  Result<Ring> ring = Fail(ErrorCode::kUnavailable, "the database's hosts have no address");
  std::vector<std::shared_ptr<Host>> informants;
  for (const net::Address& contact : config_.hosts) {
    const auto addresses = net::Resolve(contact);
    if (!addresses) ring = Failure(addresses.error());
    for (const net::Address& address : addresses.value_or(std::vector<net::Address>()))
      informants.push_back(host_named(address, contact.host));
  }
  informants.insert(informants.end(), known.begin(), known.end());
  const auto host_at = [&](const net::Address& address) {
    const auto contact =
        std::ranges::find(informants, address.Text(), [](const auto& host) { return host->address().Text(); });
    return contact != informants.end() ? *contact : host_named(address, address.host);
  };
  for (auto informant = informants.begin(); informant != informants.end() && !ring; ++informant) {
    if (std::find(informants.begin(), informant, *informant) != informant) continue;
    ring = WithConnection(**informant, [&](Connection& connection) {
      return Ring::Learn(*informant, connection, host_at, config_.timeout);
    });
  }
  return ring;
}

Result<std::shared_ptr<const Ring>> Session::CurrentRing() {
  std::unique_lock learning(learning_, std::defer_lock);
  std::unique_lock lock(mutex_);
  // Only the first ring is waited for.
  if (!ring_) {
    lock.unlock();
    learning.lock();
    lock.lock();
  }
  if (Steady::now() >= ring_due_ && (learning.owns_lock() || learning.try_lock())) {
    const std::shared_ptr<const Ring> old = ring_;
    lock.unlock();
    Result<Ring> ring = LearnRing(old.get());
    lock.lock();
    ring_due_ = Steady::now() + (ring ? kRingLife : kRingRetry);
    if (ring) ring_ = std::make_shared<const Ring>(std::move(*ring));
    if (!ring) last_failure_ = ring.error();
  }
  if (!ring_) return Failure(last_failure_);
  return ring_;
}

Result<std::vector<std::size_t>> Session::KeyValuesOf(const std::string& statement, const Ring& ring) {
  std::unique_lock lock(mutex_);
  if (const auto known = key_values_.find(statement); known != key_values_.end()) return known->second;
  Host* host = ring.HostFor(0);
  if (host == nullptr) return Failure(last_failure_);
  lock.unlock();
  MANX_ASSIGN(auto parts, WithConnection(*host, [&](Connection& connection) {
                return connection.PreparedFor(statement, config_.timeout).map([](const Prepared* prepared) {
                  return prepared->key_values;
                });
              }));
  lock.lock();
  return key_values_[statement] = std::move(parts);
}

Status Session::Attempt(const std::string& statement, std::span<Call> calls) {
  MANX_ASSIGN(const auto ring, CurrentRing());
  MANX_ASSIGN(const std::vector<std::size_t> parts, KeyValuesOf(statement, *ring));
  std::map<Host*, std::vector<Call*>> by_host;
  for (Call& call : calls) {
    if (call.page) continue;
    const bool has_key = !parts.empty() && std::ranges::max(parts) < call.values->size();
    by_host[ring->HostFor(has_key ? TokenOf(*call.values, parts) : 0)].push_back(&call);
  }
  if (!by_host.contains(nullptr)) return RunPipelines(statement, by_host, config_.timeout);
  const std::lock_guard lock(mutex_);
  // The hosts may have come back under other addresses.
  ring_due_ = std::min(ring_due_, Steady::now() + kRingRetry);
  return Failure(last_failure_);
}

Status Session::Run(const std::string& statement, std::span<Call> calls) {
  const auto give_up = Steady::now() + 2 * config_.timeout;
  for (int attempt = 1;; ++attempt) {
    Status outcome = calls.empty() ? Status() : Attempt(statement, calls);
    if (outcome) return outcome;
    if (outcome.error().code == ErrorCode::kNotFound) outcome.error().code = ErrorCode::kUnavailable;
    const std::lock_guard lock(mutex_);
    last_failure_ = outcome.error();
    if (attempt == kAttemptsMax || outcome.error().code == ErrorCode::kConflict || Steady::now() >= give_up)
      return outcome;
  }
}

Result<std::vector<Rows>> Session::ExecuteAll(const std::string& statement, std::span<const Values> calls) {
  std::vector<Call> made(calls.size());
  std::ranges::transform(calls, made.begin(), [](const Values& values) { return Call{&values}; });
  MANX_TRY(Run(statement, made));
  std::vector<Rows> results(calls.size());
  std::ranges::transform(made, results.begin(), [](Call& call) { return std::move(call.page->rows); });
  return results;
}

Status Session::ForEachPage(const std::string& statement, const Values& values,
                            const std::function<Status(Rows&)>& visit) {
  for (Call call{&values};; call = {&values, std::move(call.page->paging_state)}) {
    MANX_TRY(Run(statement, {&call, 1}));
    MANX_TRY(visit(call.page->rows));
    if (call.page->paging_state.empty()) return {};
  }
}

Result<Rows> Session::Execute(const std::string& statement, const Values& values) {
  Rows all;
  MANX_TRY(ForEachPage(statement, values, [&](Rows& rows) {
    std::ranges::move(rows, std::back_inserter(all));
    return Status();
  }));
  return all;
}

Status Session::Define(const std::string& statement) {
  MANX_ASSIGN(const auto ring, CurrentRing());
  return WithConnection(*ring->hosts.front(), [&](Connection& connection) -> Status {
    MANX_TRY(Ask(connection, statement, kDefineWait));
    return AwaitAgreement(connection, config_.timeout);
  });
}

Result<std::pair<std::string, std::size_t>> Session::DataCentre() {
  MANX_ASSIGN(const auto ring, CurrentRing());
  return std::pair(ring->data_centre, ring->hosts.size());
}

}  // namespace manx::cql
