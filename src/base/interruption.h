#pragma once

#include <chrono>
#include <csignal>

namespace manx {

// While one exists, SIGINT and SIGTERM set a flag and cut waits short instead of ending the process.
class Interruption {
 public:
  Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

  [[nodiscard]] bool happened() const;
  // Returns early on an interruption.
  void Sleep(std::chrono::milliseconds duration) const;

 private:
  struct sigaction earlier_interrupt_{};
  struct sigaction earlier_terminate_{};
};

}  // namespace manx
