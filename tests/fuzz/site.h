// A server without its sockets.
#pragma once

#include "net/site.h"

namespace manx::fuzz {

// It is ready, and has a few routes and one gRPC method. With keys, the secret is "sesame".
net::Site& SiteWith(bool keys);

}  // namespace manx::fuzz
