#include "net/http.h"

#include <exception>

#include "base/json_writer.h"
#include "base/text.h"

namespace manx::net {
namespace {

std::string_view CodeName(int status) {
  switch (status) {
    case 401:
      return "unauthenticated";
    case 403:
      return "forbidden";
    case 404:
      return "not_found";
    case 405:
      return "method_not_allowed";
    case 408:
      return "timeout";
    case 409:
      return "conflict";
    case 412:
      return "precondition_failed";
    case 413:
    case 431:
      return "too_large";
    case 415:
    case 417:
    case 501:
    case 505:
      return "unsupported";
    case 429:
      return "rate_limited";
    case 503:
      return "unavailable";
    case 507:
      return "no_space";
    default:
      return status < 500 ? "invalid_argument" : "internal";
  }
}

}  // namespace

std::string_view FindHeader(const Pairs& headers, std::string_view name) {
  for (const auto& [key, value] : headers) {
    if (key.size() == name.size() && EqualsIgnoringCase(key, name)) return value;
  }
  return {};
}

std::string_view Request::Header(std::string_view name) const { return FindHeader(headers, name); }

std::string_view Request::Parameter(std::string_view name) const {
  for (const auto& [key, value] : parameters) {
    if (key == name) return value;
  }
  return {};
}

std::optional<std::string_view> Request::Query(std::string_view name) const {
  for (const auto& [key, value] : query) {
    if (key == name) return value;
  }
  return std::nullopt;
}

int HttpStatus(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalidArgument:
      return 400;
    case ErrorCode::kUnauthenticated:
      return 401;
    case ErrorCode::kForbidden:
      return 403;
    case ErrorCode::kNotFound:
      return 404;
    case ErrorCode::kConflict:
      return 409;
    case ErrorCode::kTooLarge:
      return 413;
    case ErrorCode::kOverloaded:
    case ErrorCode::kUnavailable:
      return 503;
    case ErrorCode::kNoSpace:
      return 507;
    case ErrorCode::kIo:
    case ErrorCode::kCorrupt:
    case ErrorCode::kWouldBlock:
      break;
  }
  return 500;
}

Response ErrorResponse(int status, std::string_view message) {
  Response response{.status = status};
  JsonWriter json(response.body);
  json.BeginObject().Key("error").BeginObject();
  json.Key("code").String(CodeName(status)).Key("message").String(message);
  json.EndObject().EndObject();
  return response;
}

void Offload(WorkPool& pool, const ExchangePtr& exchange, std::function<void()> work) {
  const Status queued = pool.Submit([exchange, work = std::move(work)] {
    exchange->EndPhase("queue");
    try {
      work();
    } catch (const std::exception& exception) {
      exchange->Fail({ErrorCode::kIo, fmt::format("internal error: {}", exception.what())});
    }
  });
  if (!queued) exchange->Fail(queued.error());
}

}  // namespace manx::net
