#pragma once

#include "net/http.h"

namespace manx::app {

// Serves the console and /openapi.json, which the build puts into the program. They hold no data, so they need no key.
void AddConsoleRoutes(net::Router& router);

}  // namespace manx::app
