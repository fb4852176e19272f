#pragma once

#include <string>
#include <vector>

#include "base/interruption.h"
#include "load/report/report.h"

namespace manx::load {

// Who sends, and what is watched and required.
struct Setup {
  std::size_t cores = 1;
  std::size_t threads = 0;  // Of each generator; 0 follows the rate.
  std::vector<std::string> workers;
  std::string key;
  std::string metrics_url;  // Empty for none.
  std::vector<Header> metrics_headers;
  std::vector<Requirement> requirements;
  bool quiet = false;  // No live view, and no line for each trial.
};

// Runs a plan to its end, or to an interruption, with the live view.
Result<Report> Run(const Plan& plan, const Setup& setup, const Interruption& interruption);

// Runs it at one rate after another, doubling or halving its own and then bisecting. Gives the run at the highest
// that met the requirements, or else the last.
Result<Report> FindMax(Plan plan, double rate_max, const Setup& setup, const Interruption& interruption);

}  // namespace manx::load
