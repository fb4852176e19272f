#pragma once

#include "media/spec/parameters.h"
#include "media/store/list_window.h"

namespace manx::media {

// From the params that every list takes: page, pagesize, fromdate, todate and keywords.
Outcome<ListWindow> ReadListWindow(Parameters& parameters);

}  // namespace manx::media
