// JavaScript's regular expressions, run by PCRE2.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"
#include "experiments/eval/work_budget.h"

struct pcre2_real_code_16;

namespace manx::experiments {

// Any number of threads may use one.
class Pattern {
 public:
  static constexpr std::size_t kSourceBytesMax = std::size_t{32} << 10;

  // Fails on an invalid pattern, and on a valid one that PCRE2 cannot run: a lookbehind of varying length.
  static Status Check(std::string_view source, bool ignore_case);

  // Whether it matches anywhere; one that fails Check() never does. A search that backtracks too much spends an event
  // loop's whole budget; on the pool, where its limit is higher, it counts as no match.
  [[nodiscard]] bool Search(std::string_view text, WorkBudget& budget) const;

 private:
  friend class PatternCompiler;

  std::shared_ptr<pcre2_real_code_16> code_;  // Without it, each search compiles `source_`.
  std::string source_;
  bool ignore_case_ = false;
};

// Makes the patterns of one snapshot. Equal ones are shared. A few bytes of source can make kilobytes of code, so once
// the code takes `bytes_max`, further patterns keep only their source, and are searched on the pool.
class PatternCompiler {
 public:
  static constexpr std::size_t kBytesMax = std::size_t{64} << 20;

  explicit PatternCompiler(std::size_t bytes_max = kBytesMax) : bytes_max_(bytes_max) {}

  // Null for a pattern that is known to be invalid.
  std::shared_ptr<const Pattern> Compile(std::string_view source, bool ignore_case);

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  const std::size_t bytes_max_;
  std::size_t bytes_ = 0;
  std::map<std::pair<std::string, bool>, std::shared_ptr<const Pattern>> made_;
};

}  // namespace manx::experiments
