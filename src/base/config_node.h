#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace manx {

struct ConfigTree;

// One place in the configuration file. Each service reads its own section through this class, so that every error
// reads "FILE:LINE: views.movie.key: what is wrong". `${NAME}` in a value reads the environment; an unset name is an
// error, as is a key written twice. Nodes are cheap to copy and keep the file's content alive.
class ConfigNode {
 public:
  static Result<ConfigNode> Load(const std::filesystem::path& file);
  // `file` is only named in errors and used to resolve paths.
  static Result<ConfigNode> Parse(std::string_view yaml, const std::filesystem::path& file);

  // False for a key that is not written, or has no value.
  [[nodiscard]] bool present() const;
  [[nodiscard]] bool is_map() const;
  [[nodiscard]] bool is_list() const;
  // The key under which this node stands in its map.
  [[nodiscard]] const std::string& key() const;

  // The child, or a node that is not present() and reports errors at its parent's line.
  [[nodiscard]] ConfigNode operator[](std::string_view key) const;

  // Fails unless this is a map (or not present) with only these keys. The error names the nearest valid key.
  Status AllowKeys(std::initializer_list<std::string_view> keys) const;

  // A map's children or a list's items, in the file's order. Empty when not present.
  [[nodiscard]] Result<std::vector<ConfigNode>> Entries() const;
  [[nodiscard]] Result<std::vector<ConfigNode>> Items() const;
  // A list's items, or else this node alone, present or not.
  [[nodiscard]] std::vector<ConfigNode> OneOrMore() const;

  // Each fails, saying that the key is required, when the node is not present.
  [[nodiscard]] Result<std::string> Text() const;
  [[nodiscard]] Result<bool> Bool() const;
  [[nodiscard]] Result<std::int64_t> Int(std::int64_t min, std::int64_t max) const;
  [[nodiscard]] Result<double> Number() const;
  [[nodiscard]] Result<Duration> Span() const;
  // "512", "64KB", "1.5 GiB": decimal units are powers of 1,000, binary ones of 1,024.
  [[nodiscard]] Result<std::uint64_t> Bytes() const;
  // Relative paths start at the configuration file's folder.
  [[nodiscard]] Result<std::filesystem::path> Path() const;

  // An error at this node.
  template <typename... Args>
  [[nodiscard]] Failure Invalid(fmt::format_string<Args...> format, Args&&... args) const {
    return InvalidArgument("{}: {}", Where(), fmt::format(format, std::forward<Args>(args)...));
  }

  // "FILE:LINE: views.movie.key".
  [[nodiscard]] std::string Where() const;

 private:
  explicit ConfigNode(std::shared_ptr<const ConfigTree> value);

  std::shared_ptr<const ConfigTree> value_;
};

}  // namespace manx
