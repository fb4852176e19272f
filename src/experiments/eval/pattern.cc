#include "experiments/eval/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 16
#include <pcre2.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "experiments/eval/javascript.h"
#include "experiments/eval/pattern_syntax.h"

namespace manx::experiments {
namespace {

constexpr std::size_t kLoopBacktracksMax = 20'000;
constexpr std::size_t kPoolBacktracksMax = 20'000'000;
constexpr std::uint32_t kHeapKibibytesMax = 16 << 10;

struct Scratch {
  std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match{pcre2_match_data_create(1, nullptr),
                                                                       pcre2_match_data_free};
  std::unique_ptr<pcre2_match_context, void (*)(pcre2_match_context*)> context{pcre2_match_context_create(nullptr),
                                                                               pcre2_match_context_free};
  std::vector<PCRE2_UCHAR> units;
};

using Code = std::shared_ptr<pcre2_code>;

Result<Code> CodeOf(std::string_view source, bool ignore_case) {
  if (source.size() > Pattern::kSourceBytesMax)
    return InvalidArgument("it is longer than {} bytes", Pattern::kSourceBytesMax);
  MANX_ASSIGN(const std::string translated, TranslatePattern(source, ignore_case));
  const std::vector<PCRE2_UCHAR> units(translated.c_str(), translated.c_str() + translated.size() + 1);
  int error = 0;
  PCRE2_SIZE offset = 0;
  pcre2_code* code =
      pcre2_compile(units.data(), translated.size(), PCRE2_MATCH_UNSET_BACKREF, &error, &offset, nullptr);
  if (code == nullptr) {
    std::array<PCRE2_UCHAR, 256> message{};
    const int length = pcre2_get_error_message(error, message.data(), message.size());
    return InvalidArgument("{}", std::string(message.begin(), message.begin() + std::max(length, 0)));
  }
  return Code(code, pcre2_code_free);
}

std::size_t CodeBytes(const Code& code) {
  std::size_t interpreted = 0;
  std::size_t native = 0;
  pcre2_pattern_info(code.get(), PCRE2_INFO_SIZE, &interpreted);
  pcre2_pattern_info(code.get(), PCRE2_INFO_JITSIZE, &native);
  return interpreted + native;
}

// For one search. Null for an invalid pattern, and once the budget is spent.
Code PayToCompile(std::string_view source, bool ignore_case, WorkBudget& budget) {
  if (budget.blocking() == Blocking::kNever) budget.SpendAll();
  // To ignore case, each class is compared with every letter that has another.
  if (!budget.Spend(100 + source.size() * (ignore_case ? 200 : 20))) return nullptr;
  Code code = CodeOf(source, ignore_case).value_or(nullptr);
  return code && budget.Spend(2 * CodeBytes(code)) ? code : nullptr;
}

}  // namespace

Status Pattern::Check(std::string_view source, bool ignore_case) {
  MANX_TRY(CodeOf(source, ignore_case));
  return {};
}

bool Pattern::Search(std::string_view text, WorkBudget& budget) const {
  // PCRE2's limit misses plain scans, and starts afresh at each position, so the square of the length is paid for.
  if (!budget.Spend(10 + text.size() / 4 + text.size() * text.size() / 128)) return false;
  const Code passing = code_ ? nullptr : PayToCompile(source_, ignore_case_, budget);
  const pcre2_code* code = code_ ? code_.get() : passing.get();
  if (code == nullptr) return false;
  thread_local Scratch scratch;
  scratch.units.resize(text.size() + 1);
  std::size_t length = 0;
  ForEachCodeUnit(text, [&length, this, units = scratch.units.data()](char16_t unit) {
    units[length++] = ignore_case_ ? FoldCase(unit) : unit;
  });

  const bool on_loop = budget.blocking() == Blocking::kNever;
  const std::size_t limit = (on_loop ? kLoopBacktracksMax : kPoolBacktracksMax) / (length + 1) + 2 * length;
  pcre2_set_match_limit(scratch.context.get(), static_cast<std::uint32_t>(limit));
  pcre2_set_heap_limit(scratch.context.get(), kHeapKibibytesMax);
  const auto run = [&](std::uint32_t options) {
    return pcre2_match(code, scratch.units.data(), length, 0, options, scratch.match.get(), scratch.context.get());
  };
  int result = run(0);
  if (result == PCRE2_ERROR_JIT_STACKLIMIT && !on_loop) result = run(PCRE2_NO_JIT);
  if (result < PCRE2_ERROR_NOMATCH) budget.Spend(on_loop ? WorkBudget::kLoopStepsMax : WorkBudget::kPoolStepsMax / 50);
  return result >= 0;
}

std::shared_ptr<const Pattern> PatternCompiler::Compile(std::string_view source, bool ignore_case) {
  const auto [made, is_new] = made_.try_emplace({std::string(source), ignore_case});
  if (!is_new) return made->second;
  auto pattern = std::make_shared<Pattern>();
  pattern->ignore_case_ = ignore_case;
  if (bytes_ < bytes_max_) {
    pattern->code_ = CodeOf(source, ignore_case).value_or(nullptr);
    if (!pattern->code_) return nullptr;
    pcre2_jit_compile(pattern->code_.get(), PCRE2_JIT_COMPLETE);  // Where it fails, the interpreter runs.
    bytes_ += CodeBytes(pattern->code_);
  } else {
    pattern->source_ = source;
  }
  made->second = std::move(pattern);
  return made->second;
}

}  // namespace manx::experiments
