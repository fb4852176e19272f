// Failures in the Assembly API's terms.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"

namespace manx::media {

struct Fault {
  Fault(std::string fault_code, std::string text, int status = 400)
      : code(std::move(fault_code)), message(std::move(text)), http_status(status) {}
  // Implicit, so that MANX_TRY passes on the errors of the shared folders.
  Fault(const Error& error);

  // For a refusal that has only an HTTP status.
  static std::string_view CodeOf(int http_status);

  std::string code;  // Such as IMAGE_RESIZE_ERROR.
  std::string message;
  int http_status;
  std::string step;
};

template <typename T = void>
using Outcome = tl::expected<T, Fault>;
using Refusal = tl::unexpected<Fault>;

template <typename... Args>
Refusal Refuse(int http_status, std::string_view code, fmt::format_string<Args...> format, Args&&... args) {
  return Refusal(Fault(std::string(code), fmt::format(format, std::forward<Args>(args)...), http_status));
}

template <typename... Args>
Refusal Refuse(std::string_view code, fmt::format_string<Args...> format, Args&&... args) {
  return Refuse(400, code, format, std::forward<Args>(args)...);
}

}  // namespace manx::media
