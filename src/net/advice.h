#pragma once

#include <string_view>

#include "net/http_client.h"

namespace manx::net {

// The end of a command's message, when the server at its --url has never answered.
inline std::string_view AdviceOn(const HttpFailure& failure) {
  if (failure.kind != HttpFailure::Kind::kUnusable)
    return "; is `manx serve` running there? --url names another address";
  return failure.message.find("certificate") != std::string::npos ? "; SSL_CERT_FILE may name its authority's file"
                                                                  : "";
}

}  // namespace manx::net
