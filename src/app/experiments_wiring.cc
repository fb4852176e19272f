#include "app/experiments_wiring.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "features/one_entity.h"

namespace manx::app {
namespace {

class StoreStream final : public experiments::EventStream {
 public:
  explicit StoreStream(std::shared_ptr<const features::Stream> stream) : stream_(std::move(stream)) {}

  [[nodiscard]] const events::StreamConfig& config() const override { return stream_->config(); }

  [[nodiscard]] Result<experiments::EventPage> ReadLog(storage::Sequence from, const std::string& unit,
                                                       std::size_t bytes) const override {
    MANX_ASSIGN(features::LogPage page, stream_->ReadLog(from, {&unit, 1}, bytes));
    return experiments::EventPage{std::move(page.records), page.next, page.end, page.complete_since};
  }

 private:
  const std::shared_ptr<const features::Stream> stream_;
};

using experiments::Value;

Value ValueOf(const Column& column, std::size_t row) {
  if (column.IsNull(row)) return {};
  if (IsList(column.type())) {
    const Column items = column.List(row);
    Value::Array values;
    for (std::size_t item = 0; item < items.size(); ++item) values.push_back(ValueOf(items, item));
    return Value(std::move(values));
  }
  if (column.type() == ValueType::kString) return Value(std::string(column.Text(row)));
  return column.type() == ValueType::kBool ? Value(column.ints()[row] != 0) : Value(column.Number(row));
}

// As text, which a key of any type is converted from.
std::optional<Column> KeyOf(const Value& attribute) {
  if (attribute.is_null() || attribute.is_array() || attribute.is_object()) return std::nullopt;
  Column key(ValueType::kString);
  key.AppendText(attribute.is_string() ? attribute.string() : attribute.ToJson());
  return key;
}

class StoreFeatures final : public experiments::LiveFeatures {
 public:
  StoreFeatures(const FeatureService& features, const Clock& clock) : features_(features), clock_(clock) {}

  [[nodiscard]] bool Has(std::string_view view, std::string_view feature) const override {
    return Find(*features_.catalog(), view, feature).has_value();
  }

  [[nodiscard]] Result<std::optional<Value>> Read(std::string_view view_name, std::string_view feature_name,
                                                  const Value& attributes, Blocking blocking) const override {
    const auto catalog = features_.catalog();
    const auto found = Find(*catalog, view_name, feature_name);
    if (!found) return std::nullopt;
    const auto& [view, feature] = *found;
    const auto read = [&](const features::FindValue& find) {
      return features::ReadEntity(*catalog, *found->first, {&found->second, 1}, find, clock_.Now(), blocking);
    };
    bool has_own_key = false;
    auto reading = read([&](std::string_view name) {
      has_own_key |= !attributes[name].is_null();
      return KeyOf(attributes[name]);
    });
    if (!has_own_key && view->plan().view.key.size() == 1)
      reading = read([&](std::string_view) { return KeyOf(attributes["id"]); });
    if (!reading && reading.error().code == ErrorCode::kInvalidArgument) return Value();
    if (!reading) return Failure(reading.error());
    return ValueOf((*reading)->Exact({&feature, 1}).front(), 0);
  }

 private:
  static std::optional<std::pair<const features::View*, std::size_t>> Find(const features::Catalog& catalog,
                                                                           std::string_view name,
                                                                           std::string_view feature) {
    const auto view =
        std::ranges::find_if(catalog.views, [&](const auto& each) { return each->plan().view.name == name; });
    const auto position = view == catalog.views.end() ? std::nullopt : (*view)->plan().FindFeature(feature);
    return position ? std::optional(std::pair(view->get(), *position)) : std::nullopt;
  }

  const FeatureService& features_;
  const Clock& clock_;
};

}  // namespace

std::unique_ptr<experiments::LiveFeatures> LiveFeaturesOf(const FeatureService& features, const Clock& clock) {
  return std::make_unique<StoreFeatures>(features, clock);
}

experiments::FindEventStream EventStreamsOf(const FeatureService& features) {
  return [&features](std::string_view name) -> Result<std::shared_ptr<const experiments::EventStream>> {
    MANX_ASSIGN(auto stream, features.catalog()->FindStream(name));
    return std::make_shared<const StoreStream>(std::move(stream));
  };
}

}  // namespace manx::app
