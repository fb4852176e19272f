#include "net/grpc/protocol.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/number.h"

namespace manx::net::grpc {
namespace {

constexpr std::array<std::string_view, 17> kStatusNames{
    "OK",        "CANCELLED",      "UNKNOWN",           "INVALID_ARGUMENT",   "DEADLINE_EXCEEDED",
    "NOT_FOUND", "ALREADY_EXISTS", "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION",
    "ABORTED",   "OUT_OF_RANGE",   "UNIMPLEMENTED",     "INTERNAL",           "UNAVAILABLE",
    "DATA_LOSS", "UNAUTHENTICATED"};

constexpr std::size_t kEncodedMessageBytesMax = 4096;

StatusCode CodeOf(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalidArgument:
      return StatusCode::kInvalidArgument;
    case ErrorCode::kUnauthenticated:
      return StatusCode::kUnauthenticated;
    case ErrorCode::kForbidden:
      return StatusCode::kPermissionDenied;
    case ErrorCode::kNotFound:
      return StatusCode::kNotFound;
    case ErrorCode::kConflict:
      return StatusCode::kFailedPrecondition;
    case ErrorCode::kTooLarge:
    case ErrorCode::kNoSpace:
      return StatusCode::kResourceExhausted;
    // This is the status that clients' retry policies act on.
    case ErrorCode::kOverloaded:
    case ErrorCode::kUnavailable:
      return StatusCode::kUnavailable;
    case ErrorCode::kCorrupt:
      return StatusCode::kDataLoss;
    default:
      return StatusCode::kInternal;
  }
}

}  // namespace

std::string_view StatusName(StatusCode code) { return kStatusNames[static_cast<std::size_t>(code)]; }

Outcome Outcome::Of(const Error& error) { return {CodeOf(error.code), error.message}; }

std::string PercentEncode(std::string_view message) {
  std::string encoded;
  for (std::size_t i = 0; i < message.size(); ++i) {
    const auto byte = static_cast<unsigned char>(message[i]);
    const bool starts_character = (byte & 0xC0) != 0x80;
    if (encoded.size() >= kEncodedMessageBytesMax && starts_character) return encoded + "...";
    // HTTP/2 forbids a space at either end of a value.
    const bool outer_space = byte == ' ' && (i == 0 || i + 1 == message.size());
    if (byte < ' ' || byte > '~' || byte == '%' || outer_space) {
      encoded += fmt::format("%{:02X}", byte);
    } else {
      encoded += message[i];
    }
  }
  return encoded;
}

std::optional<std::chrono::nanoseconds> ParseTimeout(std::string_view text) {
  constexpr std::string_view kUnits = "numSMH";
  constexpr std::array<std::uint64_t, 6> kUnitNanos{
      1, 1'000, 1'000'000, 1'000'000'000, 60'000'000'000, 3'600'000'000'000};
  constexpr std::uint64_t kNanosMax = std::chrono::nanoseconds(std::chrono::years(1)).count();
  const std::size_t unit = text.empty() ? std::string_view::npos : kUnits.find(text.back());
  if (unit == std::string_view::npos) return std::nullopt;
  const auto count = ParseNumber<std::uint64_t>(text.substr(0, text.size() - 1));
  if (!count) return std::nullopt;
  return std::chrono::nanoseconds(std::min(*count, kNanosMax / kUnitNanos[unit]) * kUnitNanos[unit]);
}

}  // namespace manx::net::grpc
