// A read of features by name, as every protocol asks for it, resolved against a catalog.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "base/limits.h"
#include "features/catalog.h"

namespace manx::features {

inline constexpr std::size_t kFeaturesPerReadMax = 16384;

struct EntityColumn {
  std::string name;
  Result<Column> values;  // An error counts only if a view needs the column.
};

struct FeatureQuery {
  std::vector<std::string> features;  // "view:feature", or "view:*".
  std::vector<EntityColumn> entities;
  bool numbers_only = false;    // Then "view:*" leaves out the features that have no lane.
  std::string feature_service;  // When not empty, its list takes the place of `features`.
};

// The catalog must outlive it.
struct Selection {
  // kNotFound means an unknown service if the query names one, as a service's views always exist, and otherwise an
  // unknown view. Any other mistake is kInvalidArgument or kTooLarge.
  static Result<Selection> Make(const Catalog& catalog, FeatureQuery query, const Limits& limits);

  struct KeyColumn {
    std::string name;
    std::shared_ptr<const Column> values;
  };
  struct View {
    const features::View* source = nullptr;
    std::vector<const Column*> key;
    std::vector<std::size_t> features;  // Positions in its plan.
    std::vector<std::size_t> outputs;   // For each of those, its position in `Selection::outputs`.
  };
  struct Output {
    std::size_t view = 0;
    const Feature* feature = nullptr;
  };

  std::size_t row_count = 0;
  std::vector<KeyColumn> keys;  // Those that a view uses, in the query's order and the key's type.
  std::vector<View> views;
  std::vector<Output> outputs;  // In the order asked.
  std::vector<std::shared_ptr<const Column>> owned_columns;
};

}  // namespace manx::features
