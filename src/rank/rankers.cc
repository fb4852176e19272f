#include "rank/rankers.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/hash.h"
#include "base/text.h"
#include "rank/input_order.h"
#include "rank/ranker.h"
#include "rank/trees/model_text.h"
#include "rank/trees/xgboost.h"

namespace manx::rank {
namespace {

struct ParsedRanker {
  Ranker ranker;
  std::uint64_t digest;
};

Result<ParsedRanker> ParseScore(const ConfigNode& entry, const Ranker::Views& views) {
  for (const std::string_view key : {"inputs", "rounds"}) {
    if (entry[key].present()) return entry[key].Invalid("only a ranker with xgboost takes this");
  }
  MANX_ASSIGN(const std::string text, entry["score"].Text());
  const Result<Formula> score = Formula::CompileScore(text, *views);
  if (!score) return entry["score"].Invalid("{}", score.error().message);
  return ParsedRanker{Ranker(views, *score), HashBytes(text)};
}

Result<std::vector<Formula>> ParseInputs(const ConfigNode& list, std::span<const ViewShape> views) {
  MANX_ASSIGN(const std::vector<ConfigNode> items, list.Items());
  if (items.empty()) return list.Invalid("list an expression for each input of the model, in its order");
  std::vector<Formula> inputs;
  for (const ConfigNode& item : items) {
    MANX_ASSIGN(const std::string text, item.Text());
    Result<Formula> input = Formula::CompileInput(text, views);
    if (!input) {
      const bool is_cut = std::ranges::count(text, '(') > std::ranges::count(text, ')');
      return item.Invalid("{}{}", input.error().message,
                          is_cut ? "; in a [list], an expression that has a comma needs quotes" : "");
    }
    inputs.push_back(std::move(*input));
  }
  return inputs;
}

Result<Rounds> ParseRounds(const ConfigNode& rounds) {
  if (!rounds.present()) return Rounds::kAsSaved;
  MANX_ASSIGN(const std::string text, rounds.Text());
  if (text != "all" && text != "best") return rounds.Invalid("expected all or best, found {}", Quote(text));
  return text == "all" ? Rounds::kAll : Rounds::kBest;
}

// The entry must be valid.
std::uint64_t DigestOfLearned(const ConfigNode& entry, std::string_view model) {
  std::uint64_t digest = HashBytes(model, HashBytes(entry["rounds"].Text().value_or("")));
  for (const auto inputs = entry["inputs"].Items(); const ConfigNode& input : *inputs)
    digest = HashBytes(*input.Text(), digest);
  return digest;
}

Result<ParsedRanker> ParseLearned(const ConfigNode& entry, const Ranker::Views& views) {
  if (entry["score"].present()) return entry["score"].Invalid("a ranker has either score or xgboost, not both");
  MANX_ASSIGN(const std::vector<Formula> inputs, ParseInputs(entry["inputs"], *views));
  MANX_ASSIGN(const Rounds rounds, ParseRounds(entry["rounds"]));
  MANX_ASSIGN(const std::filesystem::path file, entry["xgboost"].Path());
  const Result<std::string> bytes = ReadModelFile(file);
  Result<TreeModel> model = bytes.and_then([&](const std::string& text) { return ParseXgboost(text, rounds); });
  if (!model) return entry["xgboost"].Invalid("{}: {}", file.string(), model.error().message);
  if (inputs.size() != model->input_count) {
    return entry["inputs"].Invalid("{} takes {} inputs, but this lists {}", file.string(), model->input_count,
                                   inputs.size());
  }
  if (const Status order = CheckInputOrder(model->input_names, inputs); !order) {
    return entry["inputs"].Invalid("{}", order.error().message);
  }
  return ParsedRanker{Ranker(views, inputs, std::move(*model)), DigestOfLearned(entry, *bytes)};
}

}  // namespace

Result<Rankers> Rankers::Parse(const ConfigNode& rankers, std::vector<ViewShape> views) {
  const auto shared_views = std::make_shared<const std::vector<ViewShape>>(std::move(views));
  MANX_ASSIGN(const std::vector<ConfigNode> entries, rankers.Entries());
  Rankers parsed;
  for (const ConfigNode& entry : entries) {
    MANX_TRY(entry.AllowKeys({"score", "xgboost", "inputs", "rounds"}));
    MANX_ASSIGN(ParsedRanker one, (entry["xgboost"].present() ? ParseLearned : ParseScore)(entry, shared_views));
    const auto& kept = parsed.rankers_[entry.key()] = std::make_shared<const Ranker>(std::move(one.ranker));
    parsed.digests_[kept.get()] = one.digest;
  }
  return parsed;
}

std::vector<std::string> Rankers::Names() const {
  std::vector<std::string> names;
  names.reserve(rankers_.size());
  for (const auto& [name, ranker] : rankers_) names.push_back(name);
  return names;
}

const Ranker* Rankers::WithDigest(std::uint64_t digest) const {
  const auto found = std::ranges::find_if(digests_, [&](const auto& entry) { return entry.second == digest; });
  return found == digests_.end() ? nullptr : found->first;
}

Result<const Ranker*> Rankers::Find(std::string_view name) const {
  if (const auto found = rankers_.find(name); found != rankers_.end()) return found->second.get();
  const std::vector<std::string> names = Names();
  return Fail(ErrorCode::kNotFound, "unknown ranker {}{}", Quote(name),
              names.empty() ? "; the configuration has no rankers" : Suggest(name, names));
}

}  // namespace manx::rank
