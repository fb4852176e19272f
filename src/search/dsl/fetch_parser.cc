#include "search/dsl/fetch_parser.h"

#include <algorithm>
#include <utility>

#include "search/dsl/query_parser.h"
#include "search/dsl/reading.h"

namespace manx::search {
namespace {

using dsl::JsonMember;
using dsl::JsonObject;

constexpr std::size_t kTagBytesMax = 256;
constexpr std::size_t kHighlightEntriesMax = 256;

// Whether the value is the second of the two.
Result<bool> EitherString(Json value, std::string_view name, std::string_view first, std::string_view second) {
  MANX_ASSIGN(const std::string text, dsl::TextOf(value, name));
  if (text != first && text != second) return Refuse(kParsing, "[{}] does not support [{:.100}]", name, text);
  return text == second;
}

Result<std::string> FirstTag(Json value, std::string_view name) {
  MANX_ASSIGN(auto tags, dsl::TextsOf(value, name));
  if (tags.empty()) return Refuse(kParsing, "[{}] must not be empty", name);
  if (tags.front().size() > kTagBytesMax) return Refuse(kIllegalArgument, "[{}] is over {} bytes", name, kTagBytesMax);
  return std::move(tags.front());
}

struct HighlightReader {
  const Mapping& mapping;
  Time now;
  Blocking blocking;
  std::vector<HighlightedField> fields;
  std::size_t entries = 0;

  // The options of all fields, or of one.
  Status ReadOptions(JsonObject members, bool of_all, HighlightedField& into) const {
    HighlightOptions& options = into.options;
    for (const auto [key, value] : members) {
      if (key == "pre_tags" || key == "post_tags") {
        MANX_ASSIGN((key == "pre_tags" ? options.pre_tag : options.post_tag), FirstTag(value, key));
      } else if (key == "fragment_size") {
        MANX_ASSIGN(options.fragment_size, dsl::CountOf(value, key));
      } else if (key == "number_of_fragments") {
        MANX_ASSIGN(options.number_of_fragments, dsl::CountOf(value, key));
      } else if (key == "no_match_size") {
        MANX_ASSIGN(options.no_match_size, dsl::CountOf(value, key));
      } else if (key == "require_field_match") {
        MANX_ASSIGN(options.require_field_match, dsl::BoolOf(value, key));
      } else if (key == "encoder") {
        MANX_ASSIGN(options.escape_html, EitherString(value, key, "default", "html"));
      } else if (key == "order") {
        MANX_ASSIGN(options.order_by_score, EitherString(value, key, "none", "score"));
      } else if (key == "type") {
        MANX_TRY(EitherString(value, key, "unified", "unified"));
      } else if (key == "highlight_query") {
        MANX_ASSIGN(Query query, ParseQuery(value, mapping, now, blocking));
        into.query = std::make_shared<const Query>(std::move(query));
      } else if (key != "fields" || !of_all) {
        return dsl::Unsupported("highlight", key);
      }
    }
    if (members["pre_tags"].error() == simdjson::SUCCESS && members["post_tags"].error() != simdjson::SUCCESS) {
      return Refuse(kParsing, "[pre_tags] are set but [post_tags] are not");
    }
    return {};
  }

  Status ReadFields(Json named, const HighlightedField& common) {
    MANX_ASSIGN(const JsonObject members, dsl::ObjectOf(named, "fields"));
    for (const auto [pattern, value] : members) {
      if (++entries > kHighlightEntriesMax) {
        return Refuse(kIllegalArgument, "[highlight] lists more than {} fields", kHighlightEntriesMax);
      }
      HighlightedField entry = common;
      MANX_ASSIGN(const JsonObject options, dsl::ObjectOf(value, pattern));
      MANX_TRY(ReadOptions(options, false, entry));
      for (const Field* field : mapping.Match(pattern)) {
        if (field->kind() == FieldKind::kNumber) continue;
        entry.field = field;
        const auto known = std::ranges::find(fields, field, &HighlightedField::field);
        (known == fields.end() ? fields.emplace_back() : *known) = entry;
      }
    }
    return {};
  }
};

}  // namespace

Result<SourceFilter> ParseSourceFilter(const Json& source) {
  SourceFilter filter;
  if (source.is_bool()) {
    filter.wanted = source.get_bool().value_unsafe();
  } else if (source.is_object()) {
    MANX_ASSIGN(const JsonObject options, dsl::ObjectOf(source, "_source"));
    for (const auto [key, value] : options) {
      const bool includes = key == "includes" || key == "include";
      if (!includes && key != "excludes" && key != "exclude") return dsl::Unsupported("_source", key);
      MANX_ASSIGN((includes ? filter.includes : filter.excludes), dsl::TextsOf(value, key));
    }
  } else {
    MANX_ASSIGN(filter.includes, dsl::TextsOf(source, "_source"));
  }
  MANX_TRY(filter.CheckSize());
  return filter;
}

Result<std::vector<HighlightedField>> ParseHighlight(const Json& highlight, const Mapping& mapping, Time now,
                                                     Blocking blocking) {
  MANX_ASSIGN(const JsonObject members, dsl::ObjectOf(highlight, "highlight"));
  HighlightReader reader{mapping, now, blocking};
  HighlightedField common;
  MANX_TRY(reader.ReadOptions(members, true, common));
  if (Json fields; members["fields"].get(fields) == simdjson::SUCCESS) {
    MANX_TRY(dsl::ForEachItem(fields, [&](Json named) { return reader.ReadFields(named, common); }));
  }
  return std::move(reader.fields);
}

}  // namespace manx::search
