// Joins media to search.
#pragma once

#include <memory>

#include "media/indexes.h"
#include "search/service.h"

namespace manx::app {

// `search` must outlive the result, and be open when that is called.
std::unique_ptr<media::Indexes> IndexesOf(search::Service& search);

}  // namespace manx::app
