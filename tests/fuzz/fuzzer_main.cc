// What libFuzzer calls. MANX_FUZZ_TARGET names the target.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#include "base/text.h"
#include "fuzz/targets.h"

extern "C" std::size_t LLVMFuzzerMutate(char* bytes, std::size_t size, std::size_t size_max);

namespace {

manx::fuzz::Run* chosen_target = nullptr;

// Changes of single bytes seldom reach these.
constexpr std::string_view kExtremeNumbers[] = {"0",
                                                "-1",
                                                "0.5",
                                                "65536",
                                                "2147483647",
                                                "2147483648",
                                                "-2147483648",
                                                "4294967295",
                                                "4294967296",
                                                "9007199254740993",
                                                "999999999999999999",
                                                "9223372036854775807",
                                                "-9223372036854775808",
                                                "18446744073709551615",
                                                "3e38",
                                                "1e308",
                                                "-1e308",
                                                "5e-324"};
constexpr std::string_view kOddValues[] = {"null",
                                           "true",
                                           "false",
                                           "[]",
                                           "{}",
                                           "[[]]",
                                           "[null]",
                                           "\"\"",
                                           "\"NaN\"",
                                           "\"inf\"",
                                           "\"\\u0000\"",
                                           "\"*\"",
                                           "\"\\ud83d\\ude00\""};

// Runs of digits, also those within a string.
std::vector<std::string_view> NumbersIn(std::string_view text) {
  std::vector<std::string_view> numbers;
  for (std::size_t at = 0; (at = text.find_first_of("0123456789", at)) != std::string_view::npos;) {
    at += numbers.emplace_back(text.substr(at, text.find_first_not_of("0123456789", at) - at)).size();
  }
  return numbers;
}

// What looks like a JSON value, but for keys.
std::vector<std::string_view> ValuesIn(std::string_view text) {
  std::vector<std::string_view> values;
  std::vector<std::size_t> open;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t start = at;
    if (text[at] == '"') {
      at = manx::ClosingQuote(text, at);
      if (at + 1 < text.size() && text[at + 1] != ':') values.push_back(text.substr(start, at + 1 - start));
    } else if (text[at] == '[' || text[at] == '{') {
      open.push_back(at);
    } else if ((text[at] == ']' || text[at] == '}') && !open.empty()) {
      values.push_back(text.substr(open.back(), at + 1 - open.back()));
      open.pop_back();
    } else if (text[at] >= '0' && text[at] <= '9') {
      at = std::min(text.find_first_not_of("0123456789.e", at), text.size()) - 1;
      values.push_back(text.substr(start, at + 1 - start));
    }
  }
  return values;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int*, char***) {
  // NOLINTBEGIN(concurrency-mt-unsafe): there is one thread so far.
  const char* name = std::getenv("MANX_FUZZ_TARGET");
  for (const auto& target : manx::fuzz::kTargets) {
    if (name != nullptr && target.name == name) chosen_target = target.run;
  }
  if (chosen_target != nullptr) return 0;
  std::fprintf(stderr, "set MANX_FUZZ_TARGET to the name of a folder in tests/fuzz/corpus\n");
  std::exit(2);
  // NOLINTEND(concurrency-mt-unsafe)
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  chosen_target({bytes, size});
  return 0;
}

// Half of the changes are libFuzzer's own. The others replace a whole number or value, so that the syntax stays valid.
extern "C" std::size_t LLVMFuzzerCustomMutator(char* bytes, std::size_t size, std::size_t size_max, unsigned seed) {
  std::mt19937 random(seed);
  const auto one_of = [&](const auto& choices) { return choices[random() % std::size(choices)]; };
  const std::string_view input(bytes, size);
  const auto way = random() % 8;
  if (way >= 4) return LLVMFuzzerMutate(bytes, size, size_max);
  const std::vector<std::string_view> parts = way < 2 ? NumbersIn(input) : ValuesIn(input);
  if (parts.empty()) return LLVMFuzzerMutate(bytes, size, size_max);
  const std::string_view old = one_of(parts);
  const std::string_view fresh = way < 2 ? one_of(kExtremeNumbers) : way == 2 ? one_of(kOddValues) : one_of(parts);
  return std::string(input)
      .replace(static_cast<std::size_t>(old.data() - bytes), old.size(), fresh)
      .copy(bytes, size_max);
}
