#include "media/common/fault.h"

#include "net/http.h"

namespace manx::media {

Fault::Fault(const Error& error)
    : code(CodeOf(net::HttpStatus(error.code))), message(error.message), http_status(net::HttpStatus(error.code)) {}

std::string_view Fault::CodeOf(int http_status) {
  if (http_status == 401 || http_status == 403) return "SERVER_403";
  if (http_status == 404 || http_status == 405 || http_status == 410) return "SERVER_404";
  if (http_status == 413) return "MAX_SIZE_EXCEEDED";
  return http_status < 500 ? "INVALID_FORM_DATA" : "SERVER_500";
}

}  // namespace manx::media
