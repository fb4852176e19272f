// Who a request comes from: by a key, an account's signature, or a token made from an account's secret.
#pragma once

#include "media/api/desk.h"

namespace manx::media {

// Empty unless the request bears one of ours.
std::string_view BearerToken(const net::Request& request);

// Takes `params` and `signature` out of `form`.
Outcome<Call> Authenticate(const Desk& desk, const net::Request& request, Form& form);

// The forms in which clients write `auth.expires` and the dates of a list.
Result<Time> ParseApiTime(std::string text);

}  // namespace manx::media
