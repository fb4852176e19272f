#include "search/api/errors.h"

#include "search/fault.h"

namespace manx::search {
namespace {

// For a failure that names no type: the server's own, or the disk's.
std::string_view TypeOfStatus(int status) {
  switch (status) {
    case 401:
    case 403:
      return kSecurity.type;
    case 408:
      return "timeout_exception";
    case 413:
    case 431:
      return "content_too_long_exception";
    case 429:
      return "rejected_execution_exception";
    case 503:
      return "unavailable_exception";
    case 507:
      return kWriteBlocked.type;
    default:
      return status < 500 ? kIllegalArgument.type : "exception";
  }
}

int OpenSearchStatus(int status, const FaultText& text) {
  if (text.type == kRejected.type) return 429;
  // Clients take a 404 to mean that an index or a document is absent, so an unknown route is a 400.
  return status == 404 && text.type.empty() ? 400 : status;
}

void WriteFault(int status, const FaultText& text, bool with_root_cause, JsonWriter& out) {
  const std::string_view type = text.type.empty() ? TypeOfStatus(status) : text.type;
  out.BeginObject();
  if (with_root_cause) {
    WriteFault(status, text, false, out.Key("root_cause").BeginArray());
    out.EndArray();
  }
  out.Key("type").String(type).Key("reason").String(text.reason).EndObject();
}

}  // namespace

net::Response OpenSearchError(int status, std::string_view message) {
  const Error error{ErrorCode::kInvalidArgument, std::string(message)};
  const FaultText text = Describe(error);
  net::Response response{.status = OpenSearchStatus(status, text)};
  JsonWriter out(response.body);
  out.BeginObject().Key("error");
  if (status == 405 || status == 406) {
    out.String(message);
  } else {
    WriteFault(response.status, text, true, out);
  }
  out.Key("status").Int(response.status).EndObject();
  return response;
}

int StatusOf(const Error& error) { return OpenSearchStatus(net::HttpStatus(error.code), Describe(error)); }

void WriteError(const Error& error, JsonWriter& out, bool with_root_cause) {
  WriteFault(StatusOf(error), Describe(error), with_root_cause, out);
}

}  // namespace manx::search
