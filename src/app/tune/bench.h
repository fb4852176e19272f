#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "app/tune/findings.h"
#include "app/tune/replay.h"
#include "app/tune/sample.h"
#include "app/tune/scratch_manx.h"

namespace manx::app::tune {

// Builds one layout after another, and measures it. What it names must outlive it.
class Bench {
 public:
  struct Parts {
    const Options& options;
    const search::copy::IndexSpec& original;
    const Sample& sample;
    const Replay& replay;
    ScratchCluster& cluster;
    std::filesystem::path folder;
    std::size_t cores;
    const Interruption& interruption;
  };

  // `graph` is the export of an access graph, or empty.
  Bench(Parts parts, std::string graph, Findings& findings);

  // Adds a row to the findings. The caller clears the cluster afterwards.
  Status Measure(const Variant& variant);

 private:
  Status Fill(ScratchManx& manx, const std::string& scratch_name, Row& row);
  Status CompareHits(ScratchManx& manx, const load::Plan& plan, Row& row);
  Status Time(const load::Plan& plan, const std::string& scratch_name, Row& row);
  Status FindPeak(load::Plan plan, Row& row);
  void CheckSteady(const Row& again);
  void Warn(std::string_view warning);

  const Parts parts_;
  std::string graph_;  // Until the first scratch Manx has it.
  Findings& findings_;
  std::vector<load::Requirement> requirements_;
  std::optional<Answers> first_answers_;
};

}  // namespace manx::app::tune
