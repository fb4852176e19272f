#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "media/common/fault.h"
#include "media/common/json.h"

namespace manx::media {

// Reads the members of a step, or of an object within one. A reader asks for each member that it knows and always gets
// a usable value; Finish() then gives the first mistake, or names a member that nobody asked for.
//
// Each step is read twice: when its Assembly is created, with values that hold a variable counting as absent, and for
// each job, with those filled in. Numbers and flags may come as text, since form fields do.
class Parameters {
 public:
  enum class Variables { kPending, kFilled };

  // `object` must outlive this.
  explicit Parameters(const Json& object, Variables variables = Variables::kFilled, std::string prefix = "");

  // True also for a value that holds a variable.
  bool Has(std::string_view key);
  // Null for a member that is absent, null, empty text or pending.
  const Json& Take(std::string_view key);
  [[nodiscard]] bool IsPending(const Json& value) const;

  std::string Text(std::string_view key, std::string_view fallback = "");
  // One text, or a list of them.
  std::vector<std::string> Texts(std::string_view key);
  // The first choice is the default.
  std::string Choice(std::string_view key, std::initializer_list<std::string_view> choices);
  bool Flag(std::string_view key, bool fallback);
  double Number(std::string_view key, double min, double max, double fallback);
  int Int(std::string_view key, int min, int max, int fallback);
  void Require(std::string_view key);

  // Reads `object`, which stands under `key`, with `read(Parameters&)`.
  template <typename Read>
  auto Within(std::string_view key, const Json& object, const Read& read) {
    Parameters inner(object, variables_, fmt::format("{}{}.", prefix_, key));
    if (!object.is_object()) Reject(key, "must be an object");
    auto value = read(inner);
    if (auto done = inner.Finish(); !done && !fault_) fault_ = std::move(done.error());
    return value;
  }

  void Reject(std::string_view key, std::string_view why, std::string_view code = "");
  // The fault's code is empty unless Reject() gave one.
  [[nodiscard]] Outcome<> Finish() const;

 private:
  const Json& object_;
  const Variables variables_;
  const std::string prefix_;
  std::vector<std::string> known_;
  std::optional<Fault> fault_;
};

// A finite number, or text that spells one.
std::optional<double> NumberOf(const Json& value);

}  // namespace manx::media
