#include "cql/host.h"

#include <utility>

namespace manx::cql {
namespace {

constexpr auto kDownTime = std::chrono::seconds(1);
constexpr std::size_t kIdleMax = 32;

}  // namespace

Host::Host(net::Address address, std::string name, const Config& config, TlsContext tls, Metrics& metrics)
    : address_(std::move(address)),
      name_(std::move(name)),
      config_(config),
      tls_(std::move(tls)),
      requests_(metrics.GetCounter("manx_cql_requests_total", "Statements sent to the database.",
                                   {{"host", address_.Text()}})) {}

Result<std::unique_ptr<Connection>> Host::Take() {
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    auto connection = std::move(idle_.back());
    idle_.pop_back();
    return connection;
  }
  auto opened = Connection::Open(address_, name_, config_, tls_);
  if (!opened) NoteSilence();
  return opened;
}

void Host::GiveBack(std::unique_ptr<Connection> connection) {
  const std::lock_guard lock(mutex_);
  if (idle_.size() < kIdleMax) idle_.push_back(std::move(connection));
}

void Host::NoteBreak() {
  const std::lock_guard lock(mutex_);
  idle_.clear();
}

void Host::NoteSilence() {
  down_until_ = std::chrono::steady_clock::now() + kDownTime;
  NoteBreak();
}

Failure Host::Blame(const Error& error) const { return Within("the database at " + address_.Text(), error); }

}  // namespace manx::cql
