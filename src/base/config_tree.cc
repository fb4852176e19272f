#include "base/config_tree.h"

#include <yaml-cpp/emitterstyle.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <cstdlib>
#include <map>
#include <optional>
#include <sstream>

#include "base/text.h"

namespace manx {
namespace {

// An anchor can contain itself, or multiply a few lines into millions of values.
constexpr int kDepthMax = 64;
constexpr std::size_t kValuesMax = 500'000;

Result<std::string> ExpandEnvironment(std::string_view text) {
  std::string expanded;
  for (std::size_t start = text.find("${"); start != std::string_view::npos; start = text.find("${")) {
    expanded += text.substr(0, start);
    if (start > 0 && text[start - 1] == '$') {
      expanded += '{';
      text.remove_prefix(start + 2);
      continue;
    }
    const std::size_t end = text.find('}', start);
    const std::string name(text.substr(start + 2, end - start - 2));
    if (end == std::string_view::npos || !IsIdentifier(name)) {
      return InvalidArgument("write ${{NAME}} to read the environment, or $${{ for those two characters themselves");
    }
    const char* value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): nothing sets variables.
    if (value == nullptr) return InvalidArgument("the environment variable {} is not set", name);
    expanded += value;
    text.remove_prefix(end + 1);
  }
  return expanded += text;
}

class TreeBuilder {
 public:
  Status Fill(const YAML::Node& node, int depth, ConfigTree& tree) {
    if (depth > kDepthMax || ++values_ > kValuesMax) {
      return InvalidArgument("{}:{}: the file has over {} levels or {} values, once its anchors are expanded",
                             tree.file->string(), tree.line, kDepthMax, kValuesMax);
    }
    if (node.IsMap()) return FillMap(node, depth, tree);
    if (node.IsSequence()) return FillList(node, depth, tree);
    if (!node.IsScalar()) return {};
    auto text = ExpandEnvironment(node.Scalar());
    if (!text) return Within(tree.Where(), text.error());
    tree.kind = ConfigTree::Kind::kScalar;
    tree.text = std::move(*text);
    return {};
  }

 private:
  Status FillList(const YAML::Node& node, int depth, ConfigTree& tree) {
    tree.kind = ConfigTree::Kind::kList;
    for (const YAML::Node& item : node) {
      ConfigTree child{tree.file, item.IsNull() ? tree.line : item.Mark().line + 1,
                       fmt::format("{}[{}]", tree.path, tree.children.size())};
      MANX_TRY(Fill(item, depth + 1, child));
      tree.children.push_back(std::make_shared<const ConfigTree>(std::move(child)));
    }
    return {};
  }

  Status FillMap(const YAML::Node& node, int depth, ConfigTree& tree) {
    tree.kind = ConfigTree::Kind::kMap;
    std::map<std::string, int> lines;
    for (const auto& entry : node) {
      ConfigTree child = tree.Child(entry.first.IsScalar() ? entry.first.Scalar() : "?");
      child.line = entry.first.Mark().line + 1;
      if (!entry.first.IsScalar()) return InvalidArgument("{}: a key must be a name; put it in quotes", child.Where());
      if (const auto [first, added] = lines.emplace(child.key, child.line); !added) {
        return InvalidArgument("{}: this key is written twice; the first is on line {}", child.Where(), first->second);
      }
    }
    for (const auto& entry : node) {
      ConfigTree child = tree.Child(entry.first.Scalar());
      child.line = entry.first.Mark().line + 1;
      if (child.key == "<<") {
        MANX_TRY(Merge(entry.second, depth, child, lines, tree));
        continue;
      }
      MANX_TRY(Fill(entry.second, depth + 1, child));
      tree.children.push_back(std::make_shared<const ConfigTree>(std::move(child)));
    }
    return {};
  }

  // YAML's `<<: *anchor`, which yaml-cpp leaves to its caller: it brings the keys that the map does not have itself.
  Status Merge(const YAML::Node& node, int depth, const ConfigTree& place, std::map<std::string, int>& lines,
               ConfigTree& tree) {
    std::vector<YAML::Node> sources{node};
    if (node.IsSequence()) sources = node.as<std::vector<YAML::Node>>();
    for (const YAML::Node& source : sources) {
      if (!source.IsMap()) return InvalidArgument("{}: only maps can be merged", place.Where());
      ConfigTree merged{tree.file, place.line, tree.path};
      MANX_TRY(Fill(source, depth + 1, merged));
      for (auto& child : merged.children) {
        if (lines.emplace(child->key, child->line).second) tree.children.push_back(std::move(child));
      }
    }
    return {};
  }

  std::size_t values_ = 0;
};

// yaml-cpp's own messages do not name the two commonest slips.
std::string_view HintFor(std::string_view yaml, int line) {
  for (; line > 0 && !yaml.empty(); --line) yaml.remove_prefix(std::min(yaml.find('\n'), yaml.size() - 1) + 1);
  const std::string_view text = yaml.substr(0, yaml.find('\n'));
  if (text.substr(0, text.find_first_not_of(" \t")).find('\t') != std::string_view::npos) {
    return "; indent with spaces, not tabs";
  }
  return text.find(" ${") != std::string_view::npos ? "; inside braces or brackets, put ${NAME} in quotes" : "";
}

// At a token that no document takes, such as a comma after the last brace, yaml-cpp finds empty documents for ever.
class StallFinder final : YAML::EventHandler {
 public:
  // Throws as YAML::LoadAll() does.
  std::optional<YAML::Mark> Find(std::string_view yaml) {
    std::istringstream text{std::string(yaml)};
    YAML::Parser parser(text);
    for (int last = -1; parser.HandleNextDocument(*this); last = start_.pos) {
      if (start_.pos == last) return start_;
    }
    return std::nullopt;
  }

 private:
  void OnDocumentStart(const YAML::Mark& mark) override { start_ = mark; }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
  void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
  void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t, const std::string&) override {}
  void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnMapEnd() override {}

  YAML::Mark start_;
};

}  // namespace

std::string ConfigTree::Where() const {
  return fmt::format("{}:{}{}{}", file->string(), line, path.empty() ? "" : ": ", path);
}

ConfigTree ConfigTree::Child(std::string_view child_key) const {
  return {file, line, fmt::format("{}{}{}", path, path.empty() ? "" : ".", child_key), std::string(child_key)};
}

Result<ConfigTree> ParseConfigTree(std::string_view yaml, const std::filesystem::path& file) {
  ConfigTree tree{std::make_shared<const std::filesystem::path>(file)};
  try {
    if (const auto stall = StallFinder().Find(yaml)) {
      return InvalidArgument("{}:{}: this is not valid YAML: a stray character in column {}", file.string(),
                             stall->line + 1, stall->column + 1);
    }
    for (const YAML::Node& document : YAML::LoadAll(std::string(yaml))) {
      if (document.IsNull()) continue;
      if (tree.kind != ConfigTree::Kind::kAbsent) {
        return InvalidArgument("{}:{}: a second YAML document starts here; remove the '---' before it", file.string(),
                               document.Mark().line + 1);
      }
      MANX_TRY(TreeBuilder().Fill(document, 0, tree));
    }
  } catch (const YAML::Exception& exception) {
    return InvalidArgument("{}:{}: this is not valid YAML: {}{}", file.string(), std::max(exception.mark.line, 0) + 1,
                           exception.msg, HintFor(yaml, exception.mark.line));
  }
  return tree;
}

}  // namespace manx
