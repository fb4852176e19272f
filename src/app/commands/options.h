// What the commands' options share. CLI11 is slow to compile, so this folder is all headers, which command_line.cc
// alone includes.
#pragma once

#include <CLI/CLI.hpp>
#include <filesystem>
#include <string>
#include <type_traits>
#include <vector>

#include "base/result.h"

namespace manx::app {

inline constexpr int kThreadsMax = 1024;
inline constexpr int kRetriesMax = 1000;

// An option that `parse` reads into `target`. Its failure is wrong usage.
template <typename Target, typename Parse>
CLI::Option* AddParsed(CLI::App& command, const std::string& name, Target& target, const Parse& parse,
                       const std::string& help) {
  const auto store = [name, &target, parse = std::decay_t<Parse>(parse)](const std::string& text) {
    auto value = parse(text);
    if (!value) throw CLI::ValidationError(name, value.error().message);
    target = std::move(*value);
  };
  return command.add_option_function<std::string>(name, store, help);
}

inline Result<std::filesystem::path> ParsePath(const std::string& text) {
  if (text.empty()) return InvalidArgument("the path is empty");
  return text;
}

// An option with any number of values, each of which `parse` reads.
template <typename T>
CLI::Option* AddParsedList(CLI::App& command, const std::string& name, std::vector<T>& target,
                           Result<T> (*parse)(const std::string&), const std::string& help) {
  const auto store = [name, &target, parse](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      auto value = parse(text);
      if (!value) throw CLI::ValidationError(name, value.error().message);
      target.push_back(std::move(*value));
    }
  };
  return command.add_option_function<std::vector<std::string>>(name, store, help);
}

}  // namespace manx::app
