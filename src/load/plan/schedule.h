#pragma once

#include <cstdint>
#include <vector>

#include "base/result.h"
#include "load/plan/plan.h"

namespace manx::load {

// When each request is due. Times count from the end of the warm-up, so those of the warm-up are negative.
class Schedule {
 public:
  static Result<Schedule> Of(const Plan& plan);

  // `number` is below size().
  [[nodiscard]] Nanos TimeOf(std::uint64_t number) const;
  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] Nanos start() const { return parts_.front().start; }
  [[nodiscard]] Nanos end() const { return parts_.back().start + parts_.back().stage.duration; }
  [[nodiscard]] double peak_rate() const;

 private:
  struct Part {
    Stage stage;
    Nanos start;
    double earlier;  // Requests before it. A fraction carries over, so that slow stages add up.
  };

  std::vector<Part> parts_;
  std::uint64_t size_ = 0;
};

inline double Seconds(Nanos span) { return std::chrono::duration<double>(span).count(); }

}  // namespace manx::load
