// What an index is asked to write, and what came of it.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace manx::search {

inline constexpr std::size_t kIdBytesMax = 512;
// There is one copy of an embedded index, so it never changes hands.
inline constexpr std::int64_t kPrimaryTerm = 1;

enum class WriteKind : std::uint8_t { kIndex, kCreate, kUpdate, kDelete };
// As the actions of `_bulk`.
inline constexpr std::array<std::string_view, 4> kWriteKindNames{"index", "create", "update", "delete"};

// A condition on the stored document.
struct WriteGuard {
  enum class Kind : std::uint8_t { kNone, kSeqNo, kExternal, kExternalOrEqual };

  Kind kind = Kind::kNone;
  std::int64_t number = 0;  // The `_seq_no` that it must have, or the version to give it.
  std::int64_t primary_term = kPrimaryTerm;
};

// Its views must stay valid until the write is done.
struct Write {
  WriteKind kind = WriteKind::kIndex;
  std::string_view id;
  std::string_view source;       // Of kUpdate, the fields to merge in: a valid JSON object.
  std::string_view upsert = {};  // Of kUpdate, what to store when the id is absent; empty to fail then.
  bool detects_noop = true;
  WriteGuard guard = {};
};

enum class WriteEffect : std::uint8_t { kCreated, kUpdated, kDeleted, kNotFound, kNoop };

struct Written {
  WriteEffect effect = WriteEffect::kNoop;
  std::int64_t version = 0;
  std::int64_t seq_no = 0;
  std::int64_t primary_term = kPrimaryTerm;
};

// When searches are to see a write.
enum class RefreshPolicy : std::uint8_t {
  kLater,
  kNow,
  kWait,  // The answer waits for the next refresh, which is brought forward.
};

// One for each write, in order.
using WriteResults = std::vector<Result<Written>>;
using WritesDone = std::function<void(WriteResults)>;

}  // namespace manx::search
