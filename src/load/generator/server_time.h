// How long a server says that it took.
#pragma once

#include <optional>
#include <string_view>

#include "load/plan/plan.h"

namespace manx::load {

class ServerTiming {
 public:
  // A Server-Timing header's value.
  void Add(std::string_view value);

  // The entry named `total`, or else the longest, since entries may overlap.
  [[nodiscard]] std::optional<Nanos> time() const { return total_ ? total_ : longest_; }

 private:
  std::optional<Nanos> total_;
  std::optional<Nanos> longest_;
};

// The milliseconds under a JSON object's own key `took`. The text may be cut short.
std::optional<Nanos> TookIn(std::string_view json);

}  // namespace manx::load
