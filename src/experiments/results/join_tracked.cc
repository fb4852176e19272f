#include <algorithm>
#include <cmath>

#include "base/json_reader.h"
#include "base/text.h"
#include "events/read/written_number.h"
#include "experiments/results/joins.h"

namespace manx::experiments::results {
namespace {

// Beyond this a double no longer holds every whole number.
constexpr double kExactMax = 9'007'199'254'740'992.0;

bool IsWhole(double number) { return std::trunc(number) == number && std::abs(number) <= kExactMax; }

// Web pages send "19.90" as readily as 19.9.
std::optional<double> NumberIn(Json value) {
  if (value.is_number()) return value.get_double().value_unsafe();
  if (value.is_bool()) return value.get_bool().value_unsafe() ? 1 : 0;
  if (!value.is_string()) return std::nullopt;
  const auto number = events::PlainToFloat(Trim(value.get_string().value_unsafe()));
  return number && std::isfinite(*number) ? std::optional(*number) : std::nullopt;
}

// Nothing checked these events' types when they came, so a value that does not suit its column is null.
void Append(std::optional<Json> value, Column& column) {
  if (!value) return column.AppendNull();
  const ValueType type = column.type();
  if (type == ValueType::kString && value->is_string()) return column.AppendText(value->get_string().value_unsafe());
  if (value->is_int64()) {
    const std::int64_t exact = value->get_int64().value_unsafe();
    if (type == ValueType::kString) return column.AppendText(fmt::format("{}", exact));
    if (type == ValueType::kInt) return column.AppendInt(exact);
  }
  const std::optional<double> number = NumberIn(*value);
  if (!number) return column.AppendNull();
  if (type == ValueType::kFloat) return column.AppendFloat(*number);
  if (type == ValueType::kBool) return column.AppendInt(*number != 0 ? 1 : 0);
  if (type == ValueType::kInt && IsWhole(*number)) return column.AppendInt(static_cast<std::int64_t>(*number));
  if (type == ValueType::kString && value->is_number()) return column.AppendText(fmt::format("{}", *number));
  column.AppendNull();
}

class JsonObject {
 public:
  void Parse(std::string_view text) {
    is_object_ = !text.empty() && parser_.parse(text.data(), text.size()).get(object_) == simdjson::SUCCESS;
  }

  [[nodiscard]] std::optional<Json> Find(std::string_view key) const {
    Json value;
    if (!is_object_ || object_.at_key(key).get(value) != simdjson::SUCCESS || value.is_null()) return std::nullopt;
    return value;
  }

 private:
  simdjson::dom::parser parser_;
  simdjson::dom::object object_;
  bool is_object_ = false;
};

// Turns tracked events into columns for a tally.
class TrackedReader {
 public:
  TrackedReader(std::span<const Field> properties, std::string_view unit) : properties_(properties), unit_(unit) {
    for (const Field& field : properties) columns_.emplace_back(field.type);
  }

  void Read(const TrackedRun& run, std::size_t begin, std::size_t count, Tally& tally) {
    // The SDK's plugin sends these attributes as the device's id.
    const bool by_device = unit_ == "id" || unit_ == "device_id" || unit_ == "anonymous_id";
    const bool by_other = !by_device && unit_ != "user_id";
    for (Column& column : columns_) column.Truncate(0);
    other_units_.Truncate(0);
    for (std::size_t event = begin; event < begin + count && (by_other || !columns_.empty()); ++event) {
      event_.Parse(run.properties[event]);
      for (std::size_t i = 0; i < columns_.size(); ++i) Append(event_.Find(properties_[i].name), columns_[i]);
      if (!by_other) continue;
      context_.Parse(run.contexts[event]);
      const std::optional<Json> attribute = context_.Find(unit_);
      Append(attribute ? attribute : event_.Find(unit_), other_units_);
    }
    texts_.clear();
    for (std::size_t i = 0; i < other_units_.size(); ++i) texts_.push_back(other_units_.Text(i));
    const auto ids = (by_device ? run.device_ids : run.user_ids).subspan(begin, count);
    tally.Add(run.times.subspan(begin, count), columns_, 0, by_other ? texts_ : ids);
  }

 private:
  const std::span<const Field> properties_;
  const std::string_view unit_;
  JsonObject event_;
  JsonObject context_;
  std::vector<Column> columns_;
  Column other_units_{ValueType::kString};
  std::vector<std::string_view> texts_;
};

}  // namespace

Result<JoinFacts> JoinTracked(std::span<const Measure> measures, const JoinContext& context) {
  const MetricConfig& metric = *measures.front().metric;
  MANX_ASSIGN(Tally tally, Tally::Create(measures, metric.properties, context.phase_end, context.table));
  TrackedReader reader(metric.properties, metric.unit.empty() ? context.attribute : metric.unit);
  JoinFacts facts;
  const auto visit = [&](const TrackedRun& run) {
    for (std::size_t begin = 0; begin < run.times.size(); begin += kEventsAtOnce) {
      reader.Read(run, begin, std::min(kEventsAtOnce, run.times.size() - begin), tally);
      facts.has_events = true;
    }
    return CheckRunning(context.stopping);
  };
  MANX_TRY(context.sources.exposures.ScanEvents(metric.event, visit));
  facts.has_joined = tally.has_joined();
  return facts;
}

}  // namespace manx::experiments::results
