#include "experiments/eval/value.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <unordered_map>

#include "base/json_reader.h"
#include "base/text.h"
#include "experiments/eval/javascript.h"

namespace manx::experiments {
namespace {

Value Convert(Json json);

Value ConvertObject(simdjson::dom::object object) {
  constexpr std::size_t kScannedMax = 24;
  Value::Object members;
  members.reserve(object.size() + 1);  // Callers often add an id.
  const bool indexed = object.size() > kScannedMax;
  std::unordered_map<std::string_view, std::size_t> places;
  for (const auto [key, value] : object) {
    const std::size_t place =
        indexed ? places.try_emplace(key, members.size()).first->second
                : static_cast<std::size_t>(std::ranges::find(members, key, &Value::Member::key) - members.begin());
    if (place == members.size()) {
      members.push_back({std::string(key), Convert(value)});
    } else {
      members[place].value = Convert(value);
    }
  }
  return Value(std::move(members));
}

Value Convert(Json json) {
  using Type = simdjson::dom::element_type;
  switch (json.type()) {
    case Type::OBJECT:
      return ConvertObject(json.get_object().value_unsafe());
    case Type::ARRAY: {
      const simdjson::dom::array array = json.get_array().value_unsafe();
      Value::Array items;
      items.reserve(array.size());
      for (const Json item : array) items.push_back(Convert(item));
      return Value(std::move(items));
    }
    case Type::STRING:
      return Value(std::string(json.get_string().value_unsafe()));
    case Type::INT64:
      return Value(json.get_int64().value_unsafe());
    case Type::UINT64:
    case Type::DOUBLE:
      return Value(json.get_double().value_unsafe());
    case Type::BOOL:
      return Value(json.get_bool().value_unsafe());
    default:
      return {};
  }
}

constexpr std::size_t kEscapeBytes = 6;

// 1 or 2 if `text` starts with the escape of a first or a second half of a surrogate pair, and otherwise 0.
int SurrogateHalf(std::string_view text) {
  unsigned unit = 0;
  if (text.size() < kEscapeBytes || !text.starts_with("\\u")) return 0;
  std::from_chars(text.data() + 2, text.data() + kEscapeBytes, unit, 16);
  return unit < 0xD800 || unit > 0xDFFF ? 0 : unit < 0xDC00 ? 1 : 2;
}

// Copies a JSON string with U+FFFD for each half pair, and says whether there was one.
bool AppendWithWholePairs(std::string_view text, Buffer& out) {
  bool found = false;
  while (!text.empty()) {
    const int half = SurrogateHalf(text);
    const bool is_pair = half == 1 && SurrogateHalf(text.substr(kEscapeBytes)) == 2;
    const bool is_lone = half != 0 && !is_pair;
    const std::size_t bytes = is_pair ? 2 * kEscapeBytes : is_lone ? kEscapeBytes : text[0] == '\\' ? 2 : 1;
    out.Append(is_lone ? std::string_view("\\uFFFD") : text.substr(0, bytes));
    text.remove_prefix(std::min(bytes, text.size()));
    found |= is_lone;
  }
  return found;
}

// simdjson refuses two things that JavaScript writes: integers beyond 64 bits, and text that was cut inside an emoji.
// This mends both, and gives nothing when the text has neither.
std::optional<Buffer> Mended(std::string_view text) {
  Buffer out;
  bool found = false;
  for (std::size_t at = 0; at < text.size();) {
    std::size_t end = at + 1;
    bool long_integer = false;
    if (text[at] == '"') {
      end = ClosingQuote(text, at) + 1;
    } else if (text[at] == '-' || IsDigit(text[at])) {
      end = std::min(text.find_first_not_of("0123456789+-.eE", at), text.size());
      const std::string_view number = text.substr(at, end - at);
      long_integer = number.size() >= 20 && number.find_first_of(".eE") == std::string_view::npos;
    }
    if (text[at] == '"') {
      found |= AppendWithWholePairs(text.substr(at, end - at), out);
    } else {
      out.Append(text.substr(at, end - at));
    }
    if (long_integer) out.Append(".0");
    found |= long_integer;
    at = end;
  }
  if (!found) return std::nullopt;
  return out;
}

}  // namespace

Value::Value(std::int64_t value) {
  constexpr std::int64_t kExactMax = std::int64_t{1} << 53;
  content_ = Number{static_cast<double>(value), value > kExactMax || value < -kExactMax ? value : 0};
}

Result<Value> Value::Parse(const Buffer& text, std::size_t nesting_max) {
  Result<Json> json = ParseJson(text, nesting_max);
  if (!json) {
    const std::optional<Buffer> mended = Mended(text.view());
    if (mended) json = ParseJson(*mended, nesting_max);
    if (!json) return Failure(std::move(json.error()));
  }
  Value value = Convert(*json);
  ReleaseJson();
  return value;
}

const Value& Value::Null() {
  static const Value null;
  return null;
}

const Value* Value::Find(std::string_view key) const {
  if (const auto* members = std::get_if<Object>(&content_)) {
    for (const Member& member : *members) {
      if (member.key == key) return &member.value;
    }
  }
  return nullptr;
}

Value* Value::Find(std::string_view key) { return const_cast<Value*>(std::as_const(*this).Find(key)); }

const Value& Value::operator[](std::string_view key) const {
  const Value* found = Find(key);
  return found != nullptr ? *found : Null();
}

void Value::Set(std::string_view key, Value value) {
  if (Value* found = Find(key)) {
    *found = std::move(value);
  } else {
    object().push_back({std::string(key), std::move(value)});
  }
}

void Value::Erase(std::string_view key) {
  std::erase_if(object(), [key](const Member& member) { return member.key == key; });
}

void Value::Write(JsonWriter& out) const {
  switch (kind()) {
    case Kind::kNull:
      out.Null();
      break;
    case Kind::kBool:
      out.Bool(boolean());
      break;
    case Kind::kNumber:
      if (const std::int64_t exact = std::get<Number>(content_).exact; exact != 0) {
        out.Int(exact);
      } else if (std::abs(number()) >= 0x1p53) {
        out.Double(number());  // With an exponent, so that it reads back as the same kind of number.
      } else {
        out.Raw(NumberToText(number()));
      }
      break;
    case Kind::kString:
      out.String(string());
      break;
    case Kind::kArray:
      out.BeginArray();
      for (const Value& item : array()) item.Write(out);
      out.EndArray();
      break;
    case Kind::kObject:
      out.BeginObject();
      for (const Member& member : object()) member.value.Write(out.Key(member.key));
      out.EndObject();
      break;
  }
}

std::string Value::ToJson() const {
  Buffer text;
  JsonWriter out(text);
  Write(out);
  return std::string(text.view());
}

bool Value::operator==(const Value& other) const { return content_ == other.content_; }

}  // namespace manx::experiments
