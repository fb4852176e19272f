#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/buffer.h"
#include "base/json_writer.h"
#include "base/result.h"
#include "search/analysis/analyzer.h"
#include "search/analysis/analyzers.h"
#include "search/mapping/date_format.h"
#include "search/types.h"

namespace manx::search {

// The positions left empty between two values of an array.
inline constexpr std::uint32_t kValueGap = 100;

inline constexpr std::size_t kFieldsMax = 1000;  // Objects count.
inline constexpr std::size_t kFieldDepthMax = 20;
inline constexpr std::size_t kFieldNameBytesMax = 1024;  // Of a whole dotted name.
inline constexpr std::size_t kTermBytesMax = 32'766;

// `short` and `byte` are kInteger with fewer `bits`.
enum class FieldType : std::uint8_t { kText, kKeyword, kInteger, kLong, kFloat, kDouble, kBoolean, kDate };

// As a mapping spells it.
std::string_view NameOf(FieldType type);

struct Field {
  FieldId id = 0;
  std::string name;         // Dotted, such as "body.en".
  std::string source_path;  // Where its values stand in a source: "body".
  FieldType type = FieldType::kText;
  std::shared_ptr<const Analyzer> analyzer;  // Of text; of a keyword, its normalizer or null.
  std::shared_ptr<const Analyzer> search_analyzer;
  // Whether queries may use it. With `"index": false` they still may, through its values, unless it is text.
  bool indexed = true;
  bool has_values = true;  // False for `"doc_values": false`: it may not be sorted on or aggregated.
  bool use_similarity = false;
  std::optional<std::uint32_t> ignore_above;
  DateFormat format;  // Of a date.
  std::string_view type_name = "text";
  std::uint8_t bits = 64;  // Of a whole number.
  bool coerce = true;
  bool ignore_malformed = false;
  std::uint32_t value_gap = kValueGap;
  std::optional<std::string> null_value;
  std::vector<FieldId> subfields;
  std::map<std::string, std::string> parameters;  // Those that differ from their defaults, as JSON.

  [[nodiscard]] FieldKind kind() const {
    if (type == FieldType::kText) return FieldKind::kText;
    return type == FieldType::kKeyword ? FieldKind::kKeyword : FieldKind::kNumber;
  }
};

struct Protection {
  FieldId container_field = 0;
  bool private_scoring = true;

  bool operator==(const Protection&) const = default;
};

// What a field that is not mapped does to a document.
enum class Dynamic : std::uint8_t { kInherit, kAdd, kIgnore, kRefuse };

struct ObjectField {
  std::string name;  // Dotted; empty for the root.
  Dynamic dynamic = Dynamic::kInherit;
  bool enabled = true;
};

// An index's fields and analyzers. Immutable: a change makes a new one, in which every field keeps its id.
class Mapping {
 public:
  // From the JSON of an index's `mappings` and of its `settings.analysis`; either may be empty.
  static Result<std::shared_ptr<const Mapping>> Create(std::string_view mappings, std::string_view analysis);
  // As PUT _mapping does. Refuses a changed type, and a change of protection.
  [[nodiscard]] Result<std::shared_ptr<const Mapping>> Merged(std::string_view mappings) const;

  // The stored form, with the fields' ids.
  [[nodiscard]] std::string Encode() const;
  static Result<std::shared_ptr<const Mapping>> Decode(std::string_view bytes);
  // The `mappings` object, as GET _mapping shows it.
  void Write(JsonWriter& out) const;

  // By id.
  [[nodiscard]] const std::vector<Field>& fields() const { return fields_; }
  // Null for an object, and for a name that is not mapped.
  [[nodiscard]] const Field* Find(std::string_view name) const;
  // The fields whose names fit `pattern`, in which `*` is any text.
  [[nodiscard]] std::vector<const Field*> Match(std::string_view pattern) const;
  [[nodiscard]] const std::optional<Protection>& protection() const { return protection_; }
  [[nodiscard]] const Analyzers& analyzers() const { return *analyzers_; }

 private:
  friend class MappingEditor;
  friend class SourceWalk;

  struct Place {
    bool is_object;
    std::uint32_t index;  // In `objects_` or `fields_`.
  };
  struct NameHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  [[nodiscard]] const Place* Locate(std::string_view name) const;

  std::vector<Field> fields_;
  std::vector<ObjectField> objects_{1};  // The root comes first.
  std::unordered_map<std::string, Place, NameHash, std::equal_to<>> places_;
  std::shared_ptr<const Analyzers> analyzers_;
  std::optional<Protection> protection_;
  std::string meta_;  // JSON; empty when there is none.
  std::optional<bool> date_detection_;
};

}  // namespace manx::search
