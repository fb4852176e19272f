#include "search/mapping/source.h"

#include <simdjson.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "search/fault.h"
#include "search/mapping/mapping_editor.h"
#include "search/mapping/values.h"

namespace manx::search {
namespace {

using Json = simdjson::dom::element;
using JsonType = simdjson::dom::element_type;

constexpr std::size_t kNestingMax = 64;
constexpr std::size_t kKeptSourceBytesMax = std::size_t{1} << 20;

Result<Json> ParseSource(std::string_view source) {
  thread_local simdjson::dom::parser parser;
  thread_local Buffer padded;
  if (padded.capacity() > kKeptSourceBytesMax) {
    parser = simdjson::dom::parser();
    padded = Buffer();
  }
  padded.Clear();
  padded.Prepare(source.size());
  padded.Append(source);
  auto error =
      parser.max_depth() == kNestingMax + 1 ? simdjson::SUCCESS : parser.allocate(source.size(), kNestingMax + 1);
  Json root;
  if (!error) error = parser.parse(padded.data(), padded.size(), /*realloc_if_needed=*/false).get(root);
  if (error == simdjson::DEPTH_ERROR)
    return Refuse(kMapperParsing, "the document is nested more than {} deep", kNestingMax);
  if (error == simdjson::NUMBER_ERROR) {
    return Refuse(kMapperParsing, "failed to parse: a number is malformed or too large; send long ids as strings");
  }
  if (error) return Refuse(kMapperParsing, "failed to parse: invalid JSON: {}", simdjson::error_message(error));
  if (!root.is_object()) return Refuse(kMapperParsing, "failed to parse: a document must be a JSON object");
  return root;
}

Status CheckKeysDiffer(simdjson::dom::object object) {
  constexpr std::size_t kFew = 16;
  std::string_view few[kFew];
  std::size_t count = 0;
  std::vector<std::string_view> many;
  std::optional<std::string_view> twice;
  const bool large = object.size() > kFew;
  for (auto member = object.begin(); member != object.end(); ++member) {
    if (large) {
      many.push_back(member.key());
    } else {
      if (std::find(few, few + count, member.key()) != few + count) twice = member.key();
      few[count++] = member.key();
    }
  }
  std::ranges::sort(many);
  if (const auto found = std::ranges::adjacent_find(many); found != many.end()) twice = *found;
  if (twice) return Refuse(kMapperParsing, "failed to parse: Duplicate field {}", Quote(*twice));
  return {};
}

// The parser keeps no spellings, and a keyword tells 1.10 from 1.1. This finds them in valid JSON.
class NumberSpellings {
 public:
  explicit NumberSpellings(std::string_view json) : json_(json) {}

  // Counting from 1. `ordinal` must never fall.
  std::string_view Of(std::size_t ordinal) {
    while (count_ < ordinal) {
      const char c = json_[at_++];
      if (c == '"') {
        at_ = ClosingQuote(json_, at_ - 1) + 1;
      } else if (c == '-' || (c >= '0' && c <= '9')) {
        const std::size_t start = at_ - 1;
        at_ = json_.find_first_not_of("0123456789+-.eE", at_);
        last_ = json_.substr(start, at_ - start);
        ++count_;
      }
    }
    return last_;
  }

 private:
  std::string_view json_;
  std::string_view last_;
  std::size_t at_ = 0;
  std::size_t count_ = 0;
};

struct Guess {
  std::string_view type;
  std::string_view parameters;  // Each after a comma.
};

// What a new field is taken for by a value, which is not null or a list.
Guess GuessFrom(Json value, bool detect_dates) {
  if (value.is_object()) return {"object"};
  if (value.is_bool()) return {"boolean"};
  if (value.is_number()) return {value.type() == JsonType::DOUBLE ? "float" : "long"};
  const std::string_view text = value.get_string().value_unsafe();
  if (detect_dates && text.find_first_not_of("0123456789", 1) != std::string_view::npos) {
    static const DateFormat iso = *DateFormat::Parse("strict_date_optional_time");
    static const DateFormat slashed = *DateFormat::Parse("yyyy/MM/dd HH:mm:ss||yyyy/MM/dd");
    if (iso.Read(text)) return {"date"};
    if (slashed.Read(text)) {
      return {"date",
              R"(,"format":"yyyy/MM/dd HH:mm:ss||yyyy/MM/dd||epoch_millis","print_format":"yyyy/MM/dd HH:mm:ss")"};
    }
  }
  return {"text", R"(,"fields":{"keyword":{"type":"keyword","ignore_above":256}})"};
}

void CollectTexts(Json value, std::string_view path, std::vector<std::string>& out) {
  if (value.is_array()) {
    const simdjson::dom::array items = value.get_array().value_unsafe();
    for (const Json item : items) CollectTexts(item, path, out);
  } else if (value.is_object()) {
    const simdjson::dom::object members = value.get_object().value_unsafe();
    for (const auto [key, member] : members) {
      if (path.empty() || !path.starts_with(key)) continue;
      if (path.size() == key.size() || path[key.size()] == '.') {
        CollectTexts(member, path.substr(std::min(path.size(), key.size() + 1)), out);
      }
    }
  } else if (path.empty() && !value.is_null()) {
    out.push_back(*ScalarText(value));
  }
}

}  // namespace

// One pass over a source, in step with the mapping.
class SourceWalk {
 public:
  SourceWalk(const Mapping& mapping, std::string_view source, std::vector<SourceValue>& out, bool lenient = false)
      : original_(mapping), mapping_(&mapping), spellings_(source), out_(out), lenient_(lenient) {}

  Status Walk(simdjson::dom::object root) { return Members(root, mapping_->objects_.front(), Dynamic::kAdd); }

  [[nodiscard]] const std::shared_ptr<Mapping>& grown() const { return grown_; }

 private:
  // `object` is read before the mapping can grow.
  Status Members(simdjson::dom::object members, const ObjectField& object, Dynamic dynamic) {
    MANX_TRY(CheckKeysDiffer(members));
    const bool enabled = object.enabled;
    if (object.dynamic != Dynamic::kInherit) dynamic = object.dynamic;
    for (const auto [key, value] : members) MANX_TRY(enabled ? Member(key, value, dynamic) : Skip(value));
    return {};
  }

  // A dotted key stands for objects, one inside the other.
  Status Member(std::string_view key, Json value, Dynamic dynamic) {
    const std::size_t parent_bytes = path_.size();
    const std::size_t dot = key.find('.');
    if (parent_bytes > 0) path_ += '.';
    path_ += key.substr(0, dot);
    Status done = dot == std::string_view::npos ? Value(value, dynamic) : Within(key.substr(dot + 1), value, dynamic);
    path_.resize(parent_bytes);
    return done;
  }

  Status Within(std::string_view key, Json value, Dynamic dynamic) {
    if (mapping_->Locate(path_) == nullptr) {
      if (dynamic == Dynamic::kIgnore || lenient_) return Skip(value);
      MANX_TRY(Grow({"object"}, dynamic));
    }
    const Mapping::Place place = *mapping_->Locate(path_);
    if (!place.is_object) {
      if (lenient_) return Skip(value);
      return Refuse(kMapperParsing, "could not add {} to [{}], which is not an object", Quote(key), path_);
    }
    const ObjectField& object = mapping_->objects_[place.index];
    if (!object.enabled) return Skip(value);
    return Member(key, value, object.dynamic == Dynamic::kInherit ? dynamic : object.dynamic);
  }

  Status Value(Json value, Dynamic dynamic) {
    const Mapping::Place* place = mapping_->Locate(path_);
    if (place == nullptr && (dynamic == Dynamic::kIgnore || lenient_)) return Skip(value);
    if (place == nullptr && dynamic == Dynamic::kRefuse) return Grow({}, dynamic);
    if (value.is_array()) {
      const simdjson::dom::array items = value.get_array().value_unsafe();
      for (const Json item : items) MANX_TRY(Value(item, dynamic));
      return {};
    }
    if (place == nullptr) {
      if (value.is_null()) return {};
      MANX_TRY(Grow(GuessOf(value), dynamic));
      place = mapping_->Locate(path_);
    } else if (!place->is_object && place->index >= original_.fields_.size() && !value.is_null()) {
      // Or else [1, 2.5] would make a field that drops fractions for ever.
      if (const std::string_view first = FieldOf(place->index).type_name; GuessOf(value).type != first) {
        return Refuse(kIllegalArgument,
                      "the new field [{}] has values of the types [{}] and [{}]; add it to the mapping first", path_,
                      first, GuessOf(value).type);
      }
    }
    if (!place->is_object) return Leaf(place->index, value);
    const ObjectField& object = mapping_->objects_[place->index];
    if (value.is_object()) return Members(value.get_object().value_unsafe(), object, dynamic);
    if (!object.enabled || value.is_null() || lenient_) return Skip(value);
    return Refuse(kMapperParsing, "object mapping for [{}] expects an object, but found a concrete value", path_);
  }

  [[nodiscard]] Guess GuessOf(Json value) const { return GuessFrom(value, mapping_->date_detection_.value_or(true)); }

  Status Grow(Guess guess, Dynamic dynamic) {
    if (dynamic == Dynamic::kRefuse) {
      return Refuse(kStrictMapping, "mapping set to strict, dynamic introduction of {} is not allowed", Quote(path_));
    }
    if (!grown_) {
      grown_ = std::make_shared<Mapping>(original_);
      mapping_ = grown_.get();
    }
    MANX_ASSIGN(const Setting definition,
                Setting::Parse(fmt::format(R"({{"type":"{}"{}}})", guess.type, guess.parameters)));
    return MappingEditor(*grown_).Define(path_, definition);
  }

  Status Skip(Json value) {
    if (value.is_number()) ++numbers_;
    if (value.is_array()) {
      const simdjson::dom::array items = value.get_array().value_unsafe();
      for (const Json item : items) MANX_TRY(Skip(item));
    } else if (value.is_object()) {
      const simdjson::dom::object members = value.get_object().value_unsafe();
      MANX_TRY(CheckKeysDiffer(members));
      for (const auto member : members) MANX_TRY(Skip(member.value));
    }
    return {};
  }

  // The original's fields stay where they are while the mapping grows.
  [[nodiscard]] const Field& FieldOf(FieldId id) const {
    return (id < original_.fields_.size() ? original_ : *mapping_).fields_[id];
  }

  Status Leaf(FieldId id, Json value) {
    if (value.is_number()) ++numbers_;
    const Field& field = FieldOf(id);
    if (value.is_object() && (lenient_ || (field.ignore_malformed && field.subfields.empty()))) return Skip(value);
    if (value.is_object()) return Malformed(field, "it is an object");
    MANX_TRY(Take(field, value));
    for (const FieldId subfield : field.subfields) MANX_TRY(Take(FieldOf(subfield), value));
    return {};
  }

  static Failure Malformed(const Field& field, std::string_view why) {
    return Refuse(kMapperParsing, "failed to parse field [{}] of type [{}]: {}", field.name, field.type_name, why);
  }

  std::string_view TextOf(Json value) {
    if (value.is_string()) return value.get_string().value_unsafe();
    if (value.is_bool()) return value.get_bool().value_unsafe() ? "true" : "false";
    return spellings_.Of(numbers_);
  }

  Status Take(const Field& field, Json value) {
    if (value.type() == JsonType::INT64 && field.type == FieldType::kLong) {
      out_.push_back({field.id, {}, value.get_int64().value_unsafe()});
      return {};
    }
    const bool is_number = field.kind() == FieldKind::kNumber;
    const bool strictly = is_number && !field.coerce;
    std::string_view text = value.is_null() ? std::string_view() : TextOf(value);
    if (text.empty() && value.is_string() && field.type == FieldType::kBoolean) text = "false";
    if (value.is_null() || (text.empty() && is_number && field.type != FieldType::kDate && !strictly)) {
      if (!field.null_value) return {};
      text = *field.null_value;
    }
    if (!is_number) {
      out_.push_back({field.id, text, 0});
      return {};
    }
    Result<std::int64_t> number = StoredNumber(field, text);
    const bool fraction = value.type() == JsonType::DOUBLE && std::fmod(value.get_double().value_unsafe(), 1) != 0;
    const bool whole_type = field.type == FieldType::kInteger || field.type == FieldType::kLong;
    if (strictly && (value.is_string() || (fraction && whole_type))) {
      number = InvalidArgument("{} needs converting, and [coerce] is false", Quote(text));
    }
    if (number) out_.push_back({field.id, {}, *number});
    if (number || field.ignore_malformed || lenient_) return {};
    return Malformed(field, Describe(number.error()).reason);
  }

  const Mapping& original_;
  const Mapping* mapping_;  // `original_` or `grown_`.
  std::shared_ptr<Mapping> grown_;
  std::string path_;
  NumberSpellings spellings_;
  std::size_t numbers_ = 0;  // Met so far.
  std::vector<SourceValue>& out_;
  const bool lenient_;
};

Result<std::shared_ptr<const Mapping>> ReadSource(const std::shared_ptr<const Mapping>& mapping,
                                                  std::string_view source, std::vector<SourceValue>& out) {
  MANX_ASSIGN(const Json root, ParseSource(source));
  SourceWalk walk(*mapping, source, out);
  MANX_TRY(walk.Walk(root.get_object().value_unsafe()));
  if (walk.grown()) return walk.grown();
  return mapping;
}

Status ReadOldSource(const Mapping& mapping, std::string_view source, std::vector<SourceValue>& out) {
  MANX_ASSIGN(const Json root, ParseSource(source));
  return SourceWalk(mapping, source, out, /*lenient=*/true).Walk(root.get_object().value_unsafe());
}

Result<std::vector<std::string>> TextsAt(std::string_view source, std::string_view path) {
  MANX_ASSIGN(const Json root, ParseSource(source));
  std::vector<std::string> texts;
  CollectTexts(root, path, texts);
  return texts;
}

std::optional<std::string> ScalarText(const simdjson::dom::element& value) {
  if (value.is_string()) return std::string(value.get_string().value_unsafe());
  if (value.is_null() || value.is_array() || value.is_object()) return {};
  if (value.type() != JsonType::DOUBLE) return simdjson::minify(value);
  char text[kJsonNumberBytesMax];
  return std::string(text, WriteJsonDouble(value.get_double().value_unsafe(), text));
}

}  // namespace manx::search
