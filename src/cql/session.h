// A client of ScyllaDB and Cassandra, for threads that may wait.
//
// A statement is prepared on each connection that carries it, and goes to the host that owns its partition. One that
// fails is tried again, on another host if need be, so it must be safe to repeat. Safe to call from any thread.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "cql/pipeline.h"
#include "cql/ring.h"

namespace manx::cql {

using Rows = std::vector<Values>;

// Failures are kUnavailable, or kConflict when the database refuses the credentials or the statement.
class Session {
 public:
  // It connects at its first call.
  static Result<std::unique_ptr<Session>> Create(Config config, Metrics& metrics);

  // Each call's first page.
  Result<std::vector<Rows>> ExecuteAll(const std::string& statement, std::span<const Values> calls);
  // Every page.
  Result<Rows> Execute(const std::string& statement, const Values& values = {});
  Status ForEachPage(const std::string& statement, const Values& values, const std::function<Status(Rows&)>& visit);

  // Changes the schema. All nodes that have the same `hosts` use one coordinator, since tables that are made on two
  // at once can clash. It waits a while for the other hosts to agree.
  Status Define(const std::string& statement);

  // The local data centre's name, and how many hosts it has.
  Result<std::pair<std::string, std::size_t>> DataCentre();

 private:
  Session(Config config, TlsContext tls, Metrics& metrics)
      : config_(std::move(config)), tls_(std::move(tls)), metrics_(metrics) {}

  Result<std::shared_ptr<const Ring>> CurrentRing();
  Result<Ring> LearnRing(const Ring* old);
  Result<std::vector<std::size_t>> KeyValuesOf(const std::string& statement, const Ring& ring);
  Status Attempt(const std::string& statement, std::span<Call> calls);
  Status Run(const std::string& statement, std::span<Call> calls);

  const Config config_;
  const TlsContext tls_;
  Metrics& metrics_;

  std::mutex learning_;  // Held while the ring is being learnt.
  std::mutex mutex_;
  std::shared_ptr<const Ring> ring_;
  Deadline ring_due_;
  Error last_failure_{ErrorCode::kUnavailable, "the database cannot be reached"};
  std::map<std::string, std::vector<std::size_t>> key_values_;
};

}  // namespace manx::cql
