#pragma once

#include <memory>

#include "features/catalog.h"
#include "feeds/config.h"
#include "rank/api/routes.h"

namespace manx::feeds {

// Feeds and rankers name views by their positions, so all of these change together.
struct Serving {
  std::shared_ptr<const features::Catalog> catalog;
  rank::Serving ranking;
  std::shared_ptr<const Config> config;
};

}  // namespace manx::feeds
