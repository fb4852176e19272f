#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/column.h"
#include "base/config_node.h"
#include "events/batch.h"
#include "events/stream_config.h"
#include "expr/filter.h"
#include "features/window.h"

namespace manx::features {

inline constexpr std::size_t kKeyPartsMax = 8;
inline constexpr std::size_t kFeaturesPerViewMax = 4096;
inline constexpr std::int64_t kLastNMax = 10'000;

enum class Aggregation {
  kCount,
  kSum,
  kAvg,
  kMin,
  kMax,
  kStddev,
  kLast,
  kDistinct,
  kQuantile,
  kLastN,
  kDecayedSum,
  kLatest,  // A pushed value. It has no name in the file.
};

struct NamedWindow {
  std::string feature;  // Such as "ratings_1h".
  Window window;
};

// One entry of a view's `features`. It makes a feature for each of its windows.
struct AggregateConfig {
  std::string name;
  Aggregation aggregation = Aggregation::kCount;
  std::optional<std::size_t> field;  // The position of `of` among the stream's fields.
  ValueType field_type = ValueType::kInt;
  std::optional<expr::Filter> where;
  std::string where_text;
  Time since = Time::min();  // Earlier events do not count.
  double q = 0;              // Of `quantile`.
  std::size_t n = 0;         // Of `last_n`.
  Duration half_life{0};     // Of `decayed_sum`.
  std::vector<NamedWindow> windows;
  // Everything but the windows on which its values depend. It is stored, so its form must never change.
  std::string definition;
};

// One entry of the configuration's `views`.
struct ViewConfig {
  std::string name;
  std::string stream;
  std::vector<Field> key;
  std::vector<std::size_t> key_fields;  // Their positions among the stream's fields.
  std::vector<AggregateConfig> aggregates;
  std::optional<Duration> ttl;  // Of a view of latest values: how long after its time a row is served.
  std::string push_source;      // Empty for a view of aggregates.

  [[nodiscard]] bool is_pushed() const { return !push_source.empty(); }
};

std::vector<std::string> KeyNames(const ViewConfig& view);
// Of a batch of the view's stream.
std::vector<const Column*> KeyColumnsOf(const ViewConfig& view, const events::Batch& batch);
// Sets the places in `read`, which has one for each field of the stream, of those that the view reads.
void MarkFieldsRead(const ViewConfig& view, std::vector<bool>& read);

// Adds a stream to `streams` for each view of latest values.
Result<std::vector<ViewConfig>> ParseViews(const ConfigNode& views, std::vector<events::StreamConfig>& streams);

// Fails unless an expression could name the node's key.
Status CheckName(const ConfigNode& node);
// A field as definitions spell it.
std::string Describe(const Field& field);

}  // namespace manx::features
