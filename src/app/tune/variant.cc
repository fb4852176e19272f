#include "app/tune/variant.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "search/index/names.h"

namespace manx::app::tune {
namespace {

using search::copy::IndexSpec;
using search::copy::RawValue;

constexpr std::size_t kVariantsMax = 100;
constexpr int kShardsMax = 1024;

bool IsWithin(std::string_view name, const std::string& field) {
  return name == field || name.starts_with(field + '.');
}

// `mapping` is that of the index, or of the field or object whose name and a dot are `prefix`.
std::string WithoutField(RawValue mapping, const std::string& prefix, const std::string& field) {
  std::string kept(mapping.json());
  for (const std::string_view part : {"properties", "fields"}) {
    std::string children(mapping[part].json());
    for (const auto& [name, child] : mapping[part].Members()) {
      const std::string path = prefix + name;
      if (IsWithin(path, field)) {
        children = RawValue(children).With(name, "");
      } else if (IsWithin(field, path)) {
        children = RawValue(children).With(name, WithoutField(child, fmt::format("{}.", path), field));
      }
    }
    kept = RawValue(kept).With(part, children == "{}" ? "" : children);
  }
  return kept;
}

std::vector<int> ShardsNear(const IndexSpec& original) {
  const auto own = static_cast<int>(
      std::clamp<std::uint64_t>(RawValue(original.Setting("number_of_shards")).Count().value_or(1), 1, kShardsMax));
  if (own == 1) return {1, 2, 4};
  return {own, own / 2, 2 * own <= kShardsMax ? 2 * own : own / 4};
}

Result<std::vector<std::vector<std::string>>> CutsOf(const Options& options, const IndexSpec& original) {
  const std::string container = original.protection()["container_field"].Text();
  std::vector<std::vector<std::string>> cuts(1);
  for (const std::string& list : options.without) {
    std::vector<std::string>& fields = cuts.emplace_back();
    for (const std::string_view name : search::SplitList(list)) {
      const std::string& field = fields.emplace_back(Trim(name));
      if (field.find('*') != std::string::npos) return InvalidArgument("--without takes fields' names, not patterns");
      if (original.is_protected() && IsWithin(container, field))
        return InvalidArgument("--without: {} holds the documents' containers, so it must stay", Quote(field));
    }
    if (fields.empty()) return InvalidArgument("--without names no field");
  }
  return cuts;
}

}  // namespace

std::string Variant::Text() const {
  return fmt::format("{} shard{}, codec {}, concurrent search {}{}{}{}", shards, shards == 1 ? "" : "s", codec,
                     concurrent, without.empty() ? "" : ", without ", fmt::join(without, ","),
                     is_repeat ? ", again" : "");
}

IndexSpec Variant::SpecFrom(IndexSpec original, int replicas) const {
  original.ScoreGlobally();
  original.FitSettings(true);
  original.settings.erase(std::string(search::copy::kWriteBlock));
  // Manx has no filters or routing, and a scenario that uses such an alias had better fail than measure another query.
  std::erase_if(original.aliases,
                [](const auto& alias) { return RawValue(alias.second).With("is_write_index", "") != "{}"; });
  for (auto& [alias, options] : original.aliases) options = "{}";
  original.Set("number_of_shards", std::to_string(shards));
  original.Set("number_of_replicas", std::to_string(replicas));
  original.Set("codec", codec);
  original.Set("search.concurrent_segment_search.mode", concurrent == "on"    ? "all"
                                                        : concurrent == "off" ? "none"
                                                                              : "auto");
  for (const std::string& field : without) original.mappings = WithoutField(RawValue(original.mappings), "", field);
  return original;
}

Result<std::vector<Variant>> VariantsOf(const Options& options, const IndexSpec& original) {
  MANX_ASSIGN(const auto cuts, CutsOf(options, original));
  const std::vector<int> counts = options.shards.empty() ? ShardsNear(original) : options.shards;
  const std::size_t count = cuts.size() * counts.size() * options.codecs.size() * options.concurrent.size();
  if (count == 0 || count > kVariantsMax)
    return InvalidArgument("these options make {} layouts; a run takes 1 to {}", count, kVariantsMax);
  std::vector<Variant> variants;
  for (const auto& without : cuts) {
    for (const int shards : counts) {
      for (const std::string& codec : options.codecs) {
        for (const std::string& concurrent : options.concurrent)
          variants.push_back({shards, codec, concurrent, without});
      }
    }
  }
  if (count > 1) variants.emplace_back(variants.front()).is_repeat = true;
  return variants;
}

}  // namespace manx::app::tune
