#pragma once

#include "access/config.h"
#include "base/config_node.h"
#include "base/result.h"
#include "experiments/config.h"
#include "media/config.h"
#include "search/config.h"

namespace manx::app {

// The sections of every service but the feature store, whose own are read with its rankers and feeds.
struct ServiceConfigs {
  static Result<ServiceConfigs> Parse(const ConfigNode& root);

  experiments::Config experiments;
  access::Config access;
  search::Config search;
  media::Config media;
};

}  // namespace manx::app
