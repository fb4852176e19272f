// What the routes for one document share with _bulk.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/json_writer.h"
#include "base/limits.h"
#include "net/http.h"
#include "search/index/catalog.h"
#include "search/index/write.h"

namespace manx::search {

// The options of one write, from a URL's parameters or from a line of _bulk.
struct WriteOptions {
  // Returns whether `name` is one of them.
  Result<bool> Set(std::string_view name, std::string_view value);
  // Gives `write` its guard, and the kind that `op_type` asks for.
  Status ApplyTo(Write& write) const;

  std::optional<std::int64_t> version;
  WriteGuard::Kind version_kind = WriteGuard::Kind::kNone;
  std::optional<std::int64_t> if_seq_no;
  std::optional<std::int64_t> if_primary_term;
  bool only_creates = false;
  bool requires_alias = false;
};

Result<RefreshPolicy> RefreshPolicyOf(const net::Request& request);

// Fills in an update's `source`, `upsert` and `detects_noop`; they point into `body`. Uses ParseJson().
Status ReadUpdate(std::string_view body, const Limits& limits, Write& update);

// Without a byte order mark and the white space around it.
std::string_view JsonText(std::string_view body);

// Twenty random characters. A serial id would tell a user how many hidden documents came between two of theirs.
std::string NewDocumentId();

// Only a write that can add a document creates a missing index. Writes are not checked against the access graph, so a
// protected index refuses a request that names a user.
Result<IndexPtr> TargetOf(Catalog& catalog, const net::Request& request, std::string_view name, const Write& write,
                          bool requires_alias);

int StatusOf(const Written& written);
// The members from "_version" to "_primary_term".
void WriteOutcome(const Written& written, RefreshPolicy refresh, JsonWriter& out);

}  // namespace manx::search
