#include "base/config_node.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <optional>
#include <system_error>

#include "base/config_tree.h"
#include "base/number.h"
#include "base/text.h"

namespace manx {
namespace {

using Kind = ConfigTree::Kind;

constexpr std::size_t kFileBytesMax = std::size_t{16} << 20;

constexpr std::array<std::pair<std::string_view, double>, 10> kByteUnits{{{"", 1},
                                                                          {"B", 1},
                                                                          {"KB", 1e3},
                                                                          {"MB", 1e6},
                                                                          {"GB", 1e9},
                                                                          {"TB", 1e12},
                                                                          {"KiB", 0x1p10},
                                                                          {"MiB", 0x1p20},
                                                                          {"GiB", 0x1p30},
                                                                          {"TiB", 0x1p40}}};

// Takes YAML's "+5" and "1_000" too.
template <typename T>
std::optional<T> ReadYamlNumber(std::string text) {
  std::erase(text, '_');
  return ParseNumber<T>(std::string_view(text).substr(text.starts_with('+') ? 1 : 0));
}

std::string_view Describe(Kind kind) {
  return kind == Kind::kMap ? "a map" : kind == Kind::kList ? "a list" : "a single value";
}

}  // namespace

ConfigNode::ConfigNode(std::shared_ptr<const ConfigTree> value) : value_(std::move(value)) {}

Result<ConfigNode> ConfigNode::Load(const std::filesystem::path& file) {
  const auto unreadable = [&] {
    return InvalidArgument("{}: cannot read the configuration: {}", file.string(),
                           std::generic_category().message(errno));
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> input(std::fopen(file.c_str(), "rbe"), std::fclose);
  if (!input) return unreadable();
  std::string yaml;
  std::array<char, 4096> block{};
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), input.get())) {
    yaml.append(block.data(), count);
    if (yaml.size() > kFileBytesMax) return InvalidArgument("{}: a configuration may have 16 MiB", file.string());
  }
  if (std::ferror(input.get()) != 0) return unreadable();
  return Parse(yaml, file);
}

Result<ConfigNode> ConfigNode::Parse(std::string_view yaml, const std::filesystem::path& file) {
  MANX_ASSIGN(ConfigTree tree, ParseConfigTree(yaml, file));
  return ConfigNode(std::make_shared<const ConfigTree>(std::move(tree)));
}

bool ConfigNode::present() const { return value_->kind != Kind::kAbsent; }
bool ConfigNode::is_map() const { return value_->kind == Kind::kMap; }
bool ConfigNode::is_list() const { return value_->kind == Kind::kList; }
const std::string& ConfigNode::key() const { return value_->key; }
std::string ConfigNode::Where() const { return value_->Where(); }

ConfigNode ConfigNode::operator[](std::string_view key) const {
  if (is_map()) {
    for (const auto& child : value_->children) {
      if (child->key == key) return ConfigNode(child);
    }
  }
  return ConfigNode(std::make_shared<const ConfigTree>(value_->Child(key)));
}

Status ConfigNode::AllowKeys(std::initializer_list<std::string_view> keys) const {
  MANX_ASSIGN(const auto entries, Entries());
  for (const ConfigNode& entry : entries) {
    if (std::ranges::find(keys, entry.key()) != keys.end()) continue;
    const std::vector<std::string> known(keys.begin(), keys.end());
    return entry.Invalid("unknown key {}{}", Quote(entry.key()), Suggest(entry.key(), known));
  }
  return {};
}

Result<std::vector<ConfigNode>> ConfigNode::Entries() const {
  if (present() && !is_map())
    return Invalid("expected a map, as in {{key: value}}, but found {}", Describe(value_->kind));
  std::vector<ConfigNode> entries;
  entries.reserve(value_->children.size());
  for (const auto& child : value_->children) entries.push_back(ConfigNode(child));
  return entries;
}

Result<std::vector<ConfigNode>> ConfigNode::Items() const {
  if (present() && !is_list()) return Invalid("expected a list, as in [a, b], but found {}", Describe(value_->kind));
  std::vector<ConfigNode> items;
  items.reserve(value_->children.size());
  for (const auto& child : value_->children) items.push_back(ConfigNode(child));
  return items;
}

std::vector<ConfigNode> ConfigNode::OneOrMore() const { return is_list() ? *Items() : std::vector{*this}; }

Result<std::string> ConfigNode::Text() const {
  if (!present()) return Invalid("a value is required");
  if (value_->kind != Kind::kScalar) return Invalid("expected a single value, but found {}", Describe(value_->kind));
  return value_->text;
}

Result<bool> ConfigNode::Bool() const {
  MANX_ASSIGN(const std::string text, Text());
  for (const std::string_view word : {"true", "yes", "on"}) {
    if (EqualsIgnoringCase(text, word)) return true;
  }
  for (const std::string_view word : {"false", "no", "off"}) {
    if (EqualsIgnoringCase(text, word)) return false;
  }
  return Invalid("expected true or false, but found {}", Quote(text));
}

Result<std::int64_t> ConfigNode::Int(std::int64_t min, std::int64_t max) const {
  MANX_ASSIGN(const std::string text, Text());
  const auto number = ReadYamlNumber<std::int64_t>(text);
  if (number && *number >= min && *number <= max) return *number;
  return Invalid("expected a whole number from {} to {}, but found {}", min, max, Quote(text));
}

Result<double> ConfigNode::Number() const {
  MANX_ASSIGN(const std::string text, Text());
  const auto number = ReadYamlNumber<double>(text);
  if (number && std::isfinite(*number)) return *number;
  return Invalid("expected a number, but found {}", Quote(text));
}

Result<Duration> ConfigNode::Span() const {
  MANX_ASSIGN(const std::string text, Text());
  auto span = ParseDuration(text);
  if (!span) return Within(Where(), span.error());
  return span;
}

Result<std::uint64_t> ConfigNode::Bytes() const {
  MANX_ASSIGN(const std::string text, Text());
  const std::size_t digits = std::min(text.find_first_not_of("0123456789._"), text.size());
  const auto number = ReadYamlNumber<double>(text.substr(0, digits));
  for (const auto& [unit, bytes] : kByteUnits) {
    if (number && EqualsIgnoringCase(Trim(std::string_view(text).substr(digits)), unit) && *number * bytes < 0x1p63) {
      return static_cast<std::uint64_t>(std::llround(*number * bytes));
    }
  }
  return Invalid("expected a size such as 512, 64KB or 1.5GiB, but found {}", Quote(text));
}

Result<std::filesystem::path> ConfigNode::Path() const {
  MANX_ASSIGN(const std::string text, Text());
  if (text.empty()) return Invalid("expected a path, but found nothing");
  return value_->file->parent_path() / text;
}

}  // namespace manx
