// The messages of CQL's native protocol, version 4. Nothing here knows of sockets.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace manx::cql {

// A value is its bytes: text and blobs as they are, and numbers by the functions below. Null is read as empty.
using Values = std::vector<std::string>;

std::string Int(std::int32_t value);
std::string BigInt(std::int64_t value);
// Of any width up to eight bytes; 0 for null.
std::int64_t NumberOf(std::string_view bytes);
// Of a list or a set.
Values ItemsOf(std::string_view bytes);

enum class Opcode : std::uint8_t {
  kError = 0x00,
  kStartup = 0x01,
  kReady = 0x02,
  kAuthenticate = 0x03,
  kQuery = 0x07,
  kResult = 0x08,
  kPrepare = 0x09,
  kExecute = 0x0A,
  kAuthResponse = 0x0F,
  kAuthSuccess = 0x10,
};

struct Frame {
  static constexpr std::size_t kBodyBytesMax = std::size_t{256} << 20;

  // Takes a reply off the front of `bytes`. Nothing while it is not whole.
  static Result<std::optional<Frame>> Take(std::string_view& bytes);
  void AppendTo(std::string& out) const;

  Opcode opcode = Opcode::kError;
  std::string body;
  std::int16_t stream = 0;
};

Frame Startup();
Frame PasswordResponse(std::string_view user, std::string_view password);
Frame Prepare(std::string_view statement);
// Both ask for LOCAL_QUORUM, and LOCAL_SERIAL for conditions.
Frame Query(std::string_view statement, std::string_view paging_state);
Frame Execute(std::string_view id, const Values& values, std::string_view paging_state);

struct Prepared {
  std::string id;
  std::vector<std::size_t> key_values;  // Which values make the partition key. Empty unless all of it is bound.
};

struct Page {
  std::vector<Values> rows;
  std::string paging_state;  // Empty on the last.
};

// For an error's frame each fails: with kNotFound when the statement must be prepared again, kUnavailable when another
// try or another host may succeed, and otherwise kConflict.
Result<Prepared> ReadPrepared(const Frame& frame);
Result<Page> ReadPage(const Frame& frame);
Failure UnexpectedReply(const Frame& frame);

}  // namespace manx::cql
