#include "search/index/settings.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>
#include <vector>

#include "base/number.h"
#include "base/text.h"
#include "search/fault.h"
#include "search/index/raw_json.h"

namespace manx::search {
namespace {

using std::chrono::milliseconds;
using Flat = std::vector<std::pair<std::string, std::string_view>>;

constexpr std::string_view kIndexPrefix = "index.";
constexpr std::string_view kAnalysisPrefix = "analysis.";
constexpr std::int64_t kTimeMillisMax = std::int64_t{10} * 365 * 86'400'000;
constexpr std::int64_t kResultWindowMax = std::numeric_limits<std::int32_t>::max();

struct KnownSetting {
  std::string_view name;
  bool fixed;  // At creation.
  Status (*read)(std::string_view text, IndexSettings& settings);
  bool only_on_opensearch = false;
};

Status AnyText(std::string_view /*text*/, IndexSettings& /*settings*/) { return {}; }

Result<std::int64_t> Whole(std::string_view text, std::int64_t min, std::int64_t max) {
  if (const auto value = ParseNumber<std::int64_t>(text); value && *value >= min && *value <= max) return *value;
  return InvalidArgument("expected a whole number from {} to {}", min, max);
}

constexpr std::array<KnownSetting, 11> kSettings{{
    {"auto_expand_replicas", false, AnyText},
    {"blocks.write", false,
     [](std::string_view text, IndexSettings& settings) -> Status {
       if (text != "true" && text != "false") return InvalidArgument("expected true or false");
       settings.blocks_write = text == "true";
       return {};
     }},
    {"codec", true, AnyText, true},
    {"gc_deletes", false,
     [](std::string_view text, IndexSettings& settings) {
       return ParseTimeValue(text).map([&](auto time) { settings.gc_deletes = time.value_or(milliseconds(0)); });
     }},
    {"max_result_window", false,
     [](std::string_view text, IndexSettings& settings) {
       return Whole(text, 1, kResultWindowMax).map([&](std::int64_t count) {
         settings.max_result_window = static_cast<std::uint32_t>(count);
       });
     }},
    {"number_of_replicas", false,
     [](std::string_view text, IndexSettings&) { return Whole(text, 0, 1024).map([](std::int64_t) {}); }},
    {"number_of_shards", true,
     [](std::string_view text, IndexSettings&) { return Whole(text, 1, 1024).map([](std::int64_t) {}); }},
    {"refresh_interval", false,
     [](std::string_view text, IndexSettings& settings) {
       return ParseTimeValue(text).map([&](auto time) { settings.refresh_interval = time; });
     }},
    {"requests.cache.enable", false,
     [](std::string_view text, IndexSettings&) -> Status {
       if (text != "false") return InvalidArgument("there is no cache of requests");
       return {};
     }},
    {"search.concurrent_segment_search.mode", false, AnyText, true},
    {"translog.durability", false,
     [](std::string_view text, IndexSettings&) -> Status {
       if (!EqualsIgnoringCase(text, "request")) return InvalidArgument("every write is synced before its answer");
       return {};
     }},
}};

void Flatten(std::string_view object, const std::string& prefix, Flat& out) {
  for (const RawMember& member : RawMembers(object)) {
    std::string name = prefix + Unquote(member.key);
    if (member.value.starts_with('{')) {
      Flatten(member.value, name + '.', out);
    } else {
      out.emplace_back(name.starts_with(kIndexPrefix) ? name.substr(kIndexPrefix.size()) : name, member.value);
    }
  }
}

// Undoes Flatten(). `leaves` is sorted, and their names have `depth` leading bytes in common.
void WriteNested(std::span<const Flat::value_type> leaves, std::size_t depth, JsonWriter& out) {
  while (!leaves.empty()) {
    const std::string_view name = leaves[0].first;
    const std::size_t dot = name.find('.', depth);
    out.Key(name.substr(depth, dot - depth));
    std::size_t count = 1;
    if (dot == std::string_view::npos) {
      out.Raw(leaves[0].second);
    } else {
      while (count < leaves.size() && leaves[count].first.starts_with(name.substr(0, dot + 1))) ++count;
      WriteNested(leaves.first(count), dot + 1, out.BeginObject());
      out.EndObject();
    }
    leaves = leaves.subspan(count);
  }
}

Result<Flat> Leaves(std::string_view json) {
  Flat leaves;
  if (json.empty()) return leaves;
  if (!Trim(json).starts_with('{')) return Refuse(kIllegalArgument, "[settings] must be an object");
  Flatten(json, "", leaves);
  std::ranges::sort(leaves);
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    const std::string& name = leaves[i].first;
    if (std::ranges::count(name, '.') > 8) return Refuse(kIllegalArgument, "unknown setting {}", Quote(name));
    if (i > 0 && name == leaves[i - 1].first) {
      return Refuse(kIllegalArgument, "the setting [index.{}] is given twice", name);
    }
  }
  return leaves;
}

// Takes `given` as changes to `base`.
Result<IndexSettings> Changed(const IndexSettings& base, const Flat& given, bool creating) {
  IndexSettings settings{.on_opensearch = base.on_opensearch, .analysis = base.analysis, .written = base.written};
  Flat analysis;
  for (const auto& [name, value] : given) {
    const auto known = std::ranges::find(kSettings, name, &KnownSetting::name);
    const bool is_analysis = name.starts_with(kAnalysisPrefix);
    if (known == kSettings.end() ? !is_analysis : known->only_on_opensearch && !base.on_opensearch) {
      return Refuse(kIllegalArgument, "unknown or unsupported setting [index.{}]", name);
    }
    if (!creating && (is_analysis || known->fixed)) {
      return Refuse(kIllegalArgument, "the setting [index.{}] is fixed when an index is created; use _reindex", name);
    }
    if (is_analysis) {
      analysis.emplace_back(name, value);
    } else if (value == "null") {
      settings.written.erase(name);
    } else {
      settings.written[name] = value.starts_with('"') ? Unquote(value) : std::string(value);
    }
  }
  if (!analysis.empty()) {
    Buffer text;
    JsonWriter out(text);
    WriteNested(analysis, kAnalysisPrefix.size(), out.BeginObject());
    out.EndObject();
    settings.analysis = text.view();
  }
  settings.written.try_emplace("number_of_shards", "1");
  settings.written.try_emplace("number_of_replicas", "0");
  for (const auto& [name, text] : settings.written) {
    const Status read = std::ranges::find(kSettings, name, &KnownSetting::name)->read(text, settings);
    if (!read) {
      return Refuse(kIllegalArgument, "failed to parse setting [index.{}] with value [{}]: {}", name, text,
                    Describe(read.error()).reason);
    }
  }
  return settings;
}

}  // namespace

Result<std::optional<milliseconds>> ParseTimeValue(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::int64_t>, 5> kUnits{
      {{"ms", 1}, {"s", 1000}, {"m", 60'000}, {"h", 3'600'000}, {"d", 86'400'000}}};
  if (text == "-1") return std::nullopt;
  if (text == "0") return milliseconds(0);
  for (const auto& [unit, millis] : kUnits) {
    if (!text.ends_with(unit)) continue;
    if (const auto count = Whole(text.substr(0, text.size() - unit.size()), 0, kTimeMillisMax / millis)) {
      return milliseconds(*count * millis);
    }
  }
  return Refuse(kIllegalArgument, "{} is not a time such as 500ms, 30s, 5m, 1h or 1d", Quote(text));
}

Result<IndexSettings> IndexSettings::Parse(std::string_view json, bool on_opensearch) {
  MANX_ASSIGN(const Flat given, Leaves(json));
  return Changed({.on_opensearch = on_opensearch}, given, true);
}

bool IndexSettings::Knows(std::string_view name) {
  return name.starts_with(kAnalysisPrefix) ||
         std::ranges::find(kSettings, name, &KnownSetting::name) != kSettings.end();
}

Result<IndexSettings> IndexSettings::Updated(std::string_view json) const {
  MANX_ASSIGN(const Flat given, Leaves(json));
  if (given.empty()) return Refuse(kValidation, "no settings to update");
  return Changed(*this, given, false);
}

void IndexSettings::WriteMembers(JsonWriter& out) const {
  std::vector<Buffer> values(written.size());
  Flat leaves;
  for (const auto& [name, text] : written) {
    Buffer& value = values[leaves.size()];
    JsonWriter(value).String(text);
    leaves.emplace_back(name, value.view());
  }
  WriteNested(leaves, 0, out);
  if (!analysis.empty()) out.Key("analysis").Raw(analysis);
}

std::string IndexSettings::Encode() const {
  Buffer text;
  JsonWriter out(text);
  WriteMembers(out.BeginObject());
  out.EndObject();
  return std::string(text.view());
}

}  // namespace manx::search
