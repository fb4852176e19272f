#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/metrics.h"
#include "cql/connection.h"

namespace manx::cql {

// One node of the database, and its idle connections. Safe to call from any thread.
class Host {
 public:
  // `name` is what the address was looked up by. The references must outlive it.
  Host(net::Address address, std::string name, const Config& config, TlsContext tls, Metrics& metrics);

  [[nodiscard]] const net::Address& address() const { return address_; }
  // False for a second after a failure to connect, or a silence.
  [[nodiscard]] bool is_up() const { return std::chrono::steady_clock::now() >= down_until_.load(); }

  Result<std::unique_ptr<Connection>> Take();
  void GiveBack(std::unique_ptr<Connection> connection);
  // A restart has ended the idle connections too.
  void NoteBreak();
  void NoteSilence();
  void CountRequests(std::size_t count) { requests_.Add(count); }

  // The error, as this host's.
  [[nodiscard]] Failure Blame(const Error& error) const;

 private:
  const net::Address address_;
  const std::string name_;
  const Config& config_;
  const TlsContext tls_;
  Counter& requests_;
  std::atomic<Deadline> down_until_{};
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
};

}  // namespace manx::cql
