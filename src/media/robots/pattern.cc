#include "media/robots/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <memory>

#include "base/cpu_time.h"
#include "base/text.h"

namespace manx::media {
namespace {

constexpr std::uint32_t kStepsMax = 100'000;
constexpr std::uint32_t kHeapKibMax = 4096;

constexpr std::chrono::milliseconds kCpuTimeMax{100};

// PCRE2 counts its steps afresh at each place where a match may start, so they do not bound a search.
class Budget {
 public:
  static int Check(pcre2_callout_block* /*block*/, void* own) {
    Budget& budget = *static_cast<Budget*>(own);
    return ++budget.calls_ % 64 == 0 && ThreadCpuTime() > budget.end_ ? PCRE2_ERROR_MATCHLIMIT : 0;
  }

 private:
  std::chrono::nanoseconds end_ = ThreadCpuTime() + kCpuTimeMax;
  unsigned calls_ = 0;
};

Failure Failed(const std::string& pattern, int error) {
  std::array<PCRE2_UCHAR, 200> reason{};
  pcre2_get_error_message(error, reason.data(), reason.size());
  return InvalidArgument("the regular expression {} fails: {}", Quote(pattern),
                         reinterpret_cast<const char*>(reason.data()));
}

}  // namespace

Result<bool> MatchesPattern(const std::string& pattern, const std::string& text) {
  int error = 0;
  PCRE2_SIZE offset = 0;
  const std::unique_ptr<pcre2_code, decltype(&pcre2_code_free)> code(
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern.data()), pattern.size(),
                    PCRE2_MATCH_INVALID_UTF | PCRE2_UTF | PCRE2_ALT_BSUX | PCRE2_DOLLAR_ENDONLY | PCRE2_AUTO_CALLOUT,
                    &error, &offset, nullptr),
      pcre2_code_free);
  if (!code) return Failed(pattern, error);
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(pcre2_match_data_create(1, nullptr),
                                                                                  pcre2_match_data_free);
  const std::unique_ptr<pcre2_match_context, decltype(&pcre2_match_context_free)> limits(
      pcre2_match_context_create(nullptr), pcre2_match_context_free);
  Budget budget;
  pcre2_set_callout(limits.get(), Budget::Check, &budget);
  pcre2_set_match_limit(limits.get(), kStepsMax);
  pcre2_set_heap_limit(limits.get(), kHeapKibMax);
  const int result =
      pcre2_match(code.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), 0, 0, match.get(), limits.get());
  if (result < 0 && result != PCRE2_ERROR_NOMATCH) return Failed(pattern, result);
  return result >= 0;
}

}  // namespace manx::media
