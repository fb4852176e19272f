// Runs each target on its inputs in the given corpus folder, without libFuzzer.
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "fuzz/targets.h"

namespace {

namespace fs = std::filesystem;

// A find may be anything. A seed must parse, or the fuzzer would start from nothing.
bool Replay(const manx::fuzz::Target& target, const fs::path& folder) {
  bool has_seed = false;
  std::error_code ignored;
  bool passed = true;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const fs::path& file = entry.path();
    std::fprintf(stderr, "%s\n", file.c_str());
    std::ostringstream content;
    content << std::ifstream(file).rdbuf();
    const bool parsed = target.run(content.str());
    if (file.filename().string().starts_with("find-")) continue;
    has_seed = true;
    if (!parsed) std::fprintf(stderr, "error: this seed does not parse\n");
    passed = passed && parsed;
  }
  if (!has_seed) std::fprintf(stderr, "error: %s has no seed\n", folder.c_str());
  return passed && has_seed;
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 2) {
    std::fprintf(stderr, "usage: fuzz_replay CORPUS_FOLDER\n");
    return 2;
  }
  bool passed = true;
  for (const auto& target : manx::fuzz::kTargets) passed &= Replay(target, fs::path(arguments[1]) / target.name);
  return passed ? 0 : 1;
}
