// Calls to OpenSearch, over connections that are kept. Safe to call from any thread, but not for an event loop.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/metrics.h"
#include "base/result.h"
#include "net/http_client.h"
#include "search/analysis/setting.h"
#include "search/fault.h"
#include "search/opensearch/config.h"

namespace manx::search::opensearch {

// An index was addressed by a token that it no longer has. See remote_catalog.h.
inline constexpr Fault kChanged{ErrorCode::kUnavailable, "index_changed_exception"};
inline constexpr Fault kIncomplete{ErrorCode::kUnavailable, "incomplete_answer_exception"};

inline bool IsChanged(const Error& error) { return Describe(error).type == kChanged.type; }

Failure Unreadable();

// The member at a path of keys, or an empty object.
const Setting& At(const Setting& root, std::initializer_list<std::string_view> path);
// The whole number there, or 0.
std::int64_t IntAt(const Setting& root, std::initializer_list<std::string_view> path);

struct Call {
  std::string_view method;
  std::string path;  // With its query, percent-encoded.
  std::string_view body = {};
  std::chrono::milliseconds timeout = {};  // Unless it is 0, in place of the configured one.
  std::function<bool()> cancelled = {};
};

class Client {
 public:
  Client(Config config, Metrics& metrics);

  // The body of a 2xx reply. No reply in time, a 5xx or a refused login is kUnavailable.
  Result<std::string> Send(const Call& call);
  // The same, parsed.
  Result<Setting> Ask(const Call& call);

  // From what stands under "error" in a reply or in an item of one. It does not show the prefix.
  [[nodiscard]] Failure ErrorOf(std::int64_t status, const Setting& error) const;
  // From what stands under "_shards". Fails with kIncomplete if one has failed.
  [[nodiscard]] Status CheckShards(const Setting& shards) const;

  [[nodiscard]] const Config& config() const { return config_; }

 private:
  Result<std::unique_ptr<net::HttpClient>> TakeConnection();
  [[nodiscard]] std::string WithoutPrefix(std::string_view text) const;

  const Config config_;
  std::vector<std::pair<std::string, std::string>> headers_;
  Counter& calls_;
  Counter& failures_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<net::HttpClient>> idle_;  // The last one was used last.
  std::size_t made_ = 0;
};

}  // namespace manx::search::opensearch
