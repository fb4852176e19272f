#include "features/view.h"

#include <map>
#include <tuple>
#include <utility>

#include "base/check.h"
#include "base/text.h"

namespace manx::features {
namespace {

// All that a feature's values depend on, within one view.
auto MeaningOf(const Plan& plan, const Feature& feature) {
  const Window& window = plan.windows[feature.window];
  return std::tuple(std::string_view(plan.view.aggregates[feature.aggregate].definition), window.length(), window.hop(),
                    plan.view.ttl);
}

class TableSource final : public EntitySource {
 public:
  explicit TableSource(std::shared_ptr<const Table> table) : table_(std::move(table)) {}

  [[nodiscard]] const Plan& plan() const override { return table_->plan(); }
  [[nodiscard]] Result<std::unique_ptr<Reading>> Read(std::span<const Column* const> key,
                                                      std::span<const std::size_t> features, Time now,
                                                      Reading::Wants wants, Blocking blocking) const override {
    return Reading::Make(*table_, key, features, now, wants, blocking);
  }

 private:
  const std::shared_ptr<const Table> table_;
};

}  // namespace

std::shared_ptr<const EntitySource> EntitySource::Of(std::shared_ptr<const Table> table) {
  return std::make_shared<TableSource>(std::move(table));
}

View::View(std::shared_ptr<const EntitySource> table) : table_(std::move(table)) {}

View::View(std::shared_ptr<const Plan> plan, std::shared_ptr<const EntitySource> earlier,
           std::function<std::string()> progress)
    : table_(std::move(earlier)),
      wanted_(std::move(plan)),
      sources_(wanted_->features.size()),
      progress_(std::move(progress)) {
  if (!table_ || table_->plan().view.key != wanted_->view.key) return;
  const Plan& old = table_->plan();
  std::map<decltype(MeaningOf(old, {})), std::size_t> known;
  for (std::size_t i = 0; i < old.features.size(); ++i) known.emplace(MeaningOf(old, old.features[i]), i);
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    if (const auto same = known.find(MeaningOf(*wanted_, wanted_->features[i])); same != known.end())
      sources_[i] = same->second;
  }
}

std::vector<std::string> View::Rebuilding() const {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    if (!sources_[i]) names.push_back(wanted_->view.name + ":" + wanted_->features[i].name);
  }
  return names;
}

Result<std::unique_ptr<Reading>> View::Read(std::span<const Column* const> key, std::span<const std::size_t> features,
                                            Time now, Reading::Wants wants, Blocking blocking) const {
  if (!wanted_) return table_->Read(key, features, now, wants, blocking);
  MANX_CHECK(!features.empty());
  std::vector<std::size_t> sources;
  for (const std::size_t feature : features) {
    const std::optional<std::size_t>& source = sources_[feature];
    if (!source) {
      return Fail(ErrorCode::kUnavailable, "the feature {} {}",
                  Quote(wanted_->view.name + ":" + wanted_->features[feature].name), progress_());
    }
    sources.push_back(*source);
  }
  MANX_ASSIGN(auto reading, table_->Read(key, sources, now, wants, blocking));
  reading->Translate(*wanted_, sources_, features, wants);
  return reading;
}

}  // namespace manx::features
