#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "features/table/reading.h"

namespace manx::features {

// Where a view's entities are read from. Safe to use from any thread.
class EntitySource {
 public:
  static std::shared_ptr<const EntitySource> Of(std::shared_ptr<const Table> table);
  virtual ~EntitySource() = default;

  [[nodiscard]] virtual const Plan& plan() const = 0;
  // As Reading::Make().
  [[nodiscard]] virtual Result<std::unique_ptr<Reading>> Read(std::span<const Column* const> key,
                                                              std::span<const std::size_t> features, Time now,
                                                              Reading::Wants wants, Blocking blocking) const = 0;
};

// A view as readers see it. Immutable, and safe to use from any thread.
class View {
 public:
  explicit View(std::shared_ptr<const EntitySource> table);
  // While a table for `plan` is being built, `earlier`, which may be null, serves the features that it has too.
  // `progress` words how far the building has come.
  View(std::shared_ptr<const Plan> plan, std::shared_ptr<const EntitySource> earlier,
       std::function<std::string()> progress);

  [[nodiscard]] const Plan& plan() const { return wanted_ ? *wanted_ : table_->plan(); }
  // The features that cannot be read yet.
  [[nodiscard]] std::vector<std::string> Rebuilding() const;

  // As Reading::Make(). Only `features`, which are one or more positions in the plan, may be taken from the result.
  // Fails with kUnavailable while one of them is being rebuilt.
  [[nodiscard]] Result<std::unique_ptr<Reading>> Read(std::span<const Column* const> key,
                                                      std::span<const std::size_t> features, Time now,
                                                      Reading::Wants wants, Blocking blocking) const;

 private:
  std::shared_ptr<const EntitySource> table_;
  std::shared_ptr<const Plan> wanted_;               // Null once the table is of this plan.
  std::vector<std::optional<std::size_t>> sources_;  // By wanted feature: the same one in the table.
  std::function<std::string()> progress_;
};

}  // namespace manx::features
