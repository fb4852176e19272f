// Failures are values: a function that can fail returns Result<T>, or Status when it has no value.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <tl/expected.hpp>
#include <utility>

namespace manx {

enum class ErrorCode {
  kInvalidArgument,
  kUnauthenticated,
  kForbidden,
  kNotFound,
  kConflict,     // The request is well formed, but the present state rules it out.
  kTooLarge,     // A stated limit on size was passed.
  kOverloaded,   // A queue is full; the caller may try again.
  kUnavailable,  // Starting, stopping or rebuilding; the caller may try again.
  kNoSpace,
  kIo,
  kCorrupt,
  kWouldBlock,  // The answer needs a wait, and the caller passed Blocking::kNever. Clients never see this.
};

// Whether a call may wait for a disk or do long work. Event loops pass kNever, and on kWouldBlock repeat the call
// from a pool with kAllowed.
enum class Blocking { kNever, kAllowed };

struct Error {
  ErrorCode code;
  std::string message;  // Names the cause and, where there is one, the remedy. Lower case, no final stop.
};

template <typename T>
using Result = tl::expected<T, Error>;
using Status = Result<void>;
using Failure = tl::unexpected<Error>;

template <typename... Args>
Failure Fail(ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
  return Failure(Error{code, fmt::format(format, std::forward<Args>(args)...)});
}

template <typename... Args>
Failure InvalidArgument(fmt::format_string<Args...> format, Args&&... args) {
  return Fail(ErrorCode::kInvalidArgument, format, std::forward<Args>(args)...);
}

// The same error, as "context: message".
inline Failure Within(std::string_view context, const Error& error) {
  return Fail(error.code, "{}: {}", context, error.message);
}

}  // namespace manx

// Returns the error of a failed Result, or of any tl::expected, from the calling function.
#define MANX_TRY(expression)                                                                                 \
  do {                                                                                                       \
    if (auto manx_tried = (expression); !manx_tried) return ::tl::unexpected(std::move(manx_tried.error())); \
  } while (false)

// MANX_ASSIGN(const auto size, file.Size()) declares or assigns the value, or returns the error.
#define MANX_ASSIGN(target, expression) MANX_ASSIGN_AT(MANX_JOIN(manx_result_, __LINE__), target, expression)
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations.
#define MANX_ASSIGN_AT(result, target, expression)                 \
  auto result = (expression);                                      \
  if (!result) return ::tl::unexpected(std::move(result.error())); \
  target = std::move(*result)
// NOLINTEND(bugprone-macro-parentheses)
#define MANX_JOIN(a, b) MANX_JOIN_EXPANDED(a, b)
#define MANX_JOIN_EXPANDED(a, b) a##b
