#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

namespace manx::events {

// Owns standard error during a run. On a terminal it redraws one line; elsewhere it prints one every ten seconds.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  // Leaves the terminal's line empty.
  ~Progress();

  struct State {
    std::string_view file;
    std::uint64_t rows = 0;
    std::uint64_t bytes_read = 0;
    std::optional<std::uint64_t> bytes;
  };
  void Show(const State& state);
  // Shows a file's last state, and keeps it on the screen.
  void Finish(const State& state);

  // Prints a line that stays.
  void Note(std::string_view line);
  // Clears the terminal's line for other output.
  void Erase();

 private:
  const bool terminal_;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point due_;
};

}  // namespace manx::events
