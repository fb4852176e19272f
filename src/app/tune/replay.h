// Aims a scenario that was written for a live Manx at a scratch one.
#pragma once

#include <string>
#include <vector>

#include "load/command.h"
#include "search/copy/remote.h"

namespace manx::app::tune {

struct Replay {
  // Requests for other services than search are left out, with a note.
  static Result<Replay> Read(load::Options options);

  [[nodiscard]] bool names_users() const;
  // With that server's key in place of the scenario's.
  [[nodiscard]] load::Plan PlanFor(const search::copy::Address& manx) const;

  load::Plan plan;
  std::vector<load::Requirement> requirements;  // Of the peak rate. May be empty.
  double rate = 0;                              // The plan's highest.
  load::Nanos trial_duration{};
};

}  // namespace manx::app::tune
