#include "search/opensearch/sort_writer.h"

#include <algorithm>
#include <limits>

#include "search/fault.h"
#include "search/opensearch/aggregations.h"
#include "search/opensearch/query_writer.h"

namespace manx::search::opensearch {
namespace {

using Kind = SortKey::Kind;

constexpr std::string_view kAfterEveryName = "\U0010FFFF";

// Indexes may differ in having integers or longs.
FieldType TypeOf(std::span<const Target> targets, std::size_t place) {
  const auto is_long = [&](const Target& target) { return target.sort[place].type == FieldType::kLong; };
  return std::ranges::any_of(targets, is_long) ? FieldType::kLong : targets.front().sort[place].type;
}

void WriteValue(FieldType type, const SortValue& value, JsonWriter& out) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    out.String(*text);
  } else if (const auto* number = std::get_if<std::int64_t>(&value)) {
    using Limits = std::numeric_limits<std::int32_t>;
    const bool is_narrow = type == FieldType::kInteger || type == FieldType::kBoolean;
    WriteStored(type, is_narrow ? std::clamp<std::int64_t>(*number, Limits::min(), Limits::max()) : *number, out);
  } else {
    out.Null();
  }
}

void WriteSortKey(std::span<const Target> targets, std::size_t place, JsonWriter& out) {
  const SortKey& key = targets.front().sort[place];
  std::string_view name = key.kind == Kind::kScore ? "_score"
                          : key.kind == Kind::kId  ? "_id"
                          : key.kind == Kind::kDoc ? "_seq_no"
                                                   : kNoField;
  for (const Target& target : targets) {
    if (const Field* field = target.sort[place].field) name = field->name;
  }
  out.BeginObject().Key(name).BeginObject().Key("order").String(key.descending ? "desc" : "asc");
  if (key.kind == Kind::kField) {
    const FieldType type = TypeOf(targets, place);
    out.Key("mode").String(key.takes_greatest ? "max" : "min").Key("unmapped_type").String(NameOf(type));
    if (type == FieldType::kLong && targets.size() > 1) out.Key("numeric_type").String("long");
    out.Key("missing");
    if (key.has_stand_in) {
      WriteValue(type, key.missing, out);
    } else {
      out.String(key.missing_first ? "_first" : "_last");
    }
  }
  out.EndObject().EndObject();
}

bool HasShards(const IndexPtr& index) {
  const auto settings = index->settings();
  const auto count = settings->written.find("number_of_shards");
  return count != settings->written.end() && count->second != "1";
}

}  // namespace

Status WriteSort(const Search& search, JsonWriter& out) {
  const std::span<const SortKey> keys = search.targets.front().sort;
  if (keys.empty() && search.position == nullptr) return {};
  const bool has_doc = std::ranges::find(keys, Kind::kDoc, &SortKey::kind) != keys.end();
  const bool by_index = search.targets.size() > 1;
  out.Key("sort").BeginArray();
  if (keys.empty()) out.String("_score");
  for (std::size_t place = 0; place < keys.size(); ++place) WriteSortKey(search.targets, place, out);
  if (by_index) out.String("_index");
  if (!has_doc) out.String("_seq_no");
  // No two hits of a scan may tie.
  if (search.position != nullptr && std::ranges::any_of(search.indexes, HasShards)) out.String("_shard_doc");
  out.EndArray();

  if (search.position != nullptr && !search.position->after.empty())
    out.Key("search_after").Raw(search.position->after);
  const std::vector<SortValue>& after = search.selection.after;
  if (after.empty()) return {};
  if (has_doc && std::ranges::any_of(search.targets, [](const Target& target) { return target.view.restricted(); })) {
    return Refuse(kSearchPhase, "on OpenSearch a user's [search_after] cannot follow a sort by [_doc]; sort by [_id]");
  }
  out.Key("search_after").BeginArray();
  for (std::size_t place = 0; place < keys.size(); ++place)
    WriteValue(TypeOf(search.targets, place), after[place], out);
  if (by_index) out.String(kAfterEveryName);
  if (!has_doc) out.Int(std::numeric_limits<std::int64_t>::max());
  out.EndArray();
  return {};
}

}  // namespace manx::search::opensearch
