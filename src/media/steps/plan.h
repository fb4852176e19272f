#pragma once

#include <span>
#include <string>
#include <vector>

#include "media/steps/robot.h"

namespace manx::media {

inline constexpr std::string_view kOriginal = ":original";
// The same step in a variable's path.
inline constexpr std::string_view kOriginalName = "original";

struct Use {
  std::size_t step = 0;
  std::string side_role;            // Empty for a main input.
  std::vector<std::string> fields;  // Of the uploads that it takes; empty for all.
};

struct Step {
  // Whether a job of it needs its inputs all at once.
  [[nodiscard]] bool gathers() const;

  std::string name;
  const Robot* robot = nullptr;
  Json parameters = Json::object();  // The robot's own.
  std::vector<Use> uses;
  bool bundled = false;
  bool grouped = false;

  bool listed = false;
  bool force_accept = false;
  bool needs_meta = false;
  bool ignores_failures = false;
  bool ignores_meta_failures = false;  // Also when a step that uses it does.
  Json wishes = Json::object();        // Its `output_meta`, and that of the steps that pass its files on.
};

// An Assembly's steps, checked. The first is :original, and each comes after all that it uses.
struct Plan {
  // `robots` must outlive the plan.
  static Outcome<Plan> Read(const Json& steps, std::span<const Robot> robots, std::size_t steps_max);

  std::vector<Step> steps;
  bool reads_fields = false;
};

}  // namespace manx::media
