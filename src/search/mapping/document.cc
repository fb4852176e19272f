#include "search/mapping/document.h"

#include <algorithm>
#include <limits>
#include <span>

#include "base/text.h"
#include "search/analysis/unicode.h"
#include "search/fault.h"
#include "search/mapping/source.h"

namespace manx::search {
namespace {

constexpr std::uint64_t kPositionMax = std::numeric_limits<std::int32_t>::max();
// Of one document. Subfields and n-grams multiply a source.
constexpr std::size_t kOccurrencesMax = std::size_t{1} << 25;
constexpr std::size_t kTermsBytesMax = std::size_t{1} << 29;
constexpr std::size_t kKeptBytesMax = std::size_t{1} << 20;

Failure ImmenseTerm(const Field& field, std::string_view term) {
  return Refuse(kIllegalArgument,
                "Document contains at least one immense term in field [{}]: {} has {} bytes, over the limit of {}",
                field.name, Quote(term), term.size(), kTermBytesMax);
}

Failure TooMuchText(const Field& field) {
  return Refuse(kIllegalArgument, "field [{}] gives the document too many terms or positions; split the document",
                field.name);
}

Status AddText(const Field& field, std::span<const SourceValue> values, FieldContent& content, Document& out) {
  thread_local TokenList list;
  std::uint64_t first_position = 0;
  for (const SourceValue& value : values) {
    field.analyzer->Analyze(value.text, list);
    if (list.overflowed || first_position + list.position_end > kPositionMax ||
        out.occurrences.size() + list.tokens.size() > kOccurrencesMax || out.terms.size() > kTermsBytesMax) {
      return TooMuchText(field);
    }
    const auto first_byte = static_cast<std::uint32_t>(out.terms.size());
    out.terms.Append(list.terms.view());
    out.occurrences.resize(out.occurrences.size() + list.tokens.size());
    Occurrence* next = out.occurrences.data() + out.occurrences.size() - list.tokens.size();
    std::uint32_t last_position = std::numeric_limits<std::uint32_t>::max();
    std::uint32_t length = 0;
    for (const Token& token : list.tokens) {
      if (token.term_bytes > kTermBytesMax) return ImmenseTerm(field, list.term(token));
      *next++ = {first_byte + token.term_offset, token.term_bytes,
                 static_cast<std::uint32_t>(first_position + token.position)};
      length += token.position != last_position ? 1 : 0;
      last_position = token.position;
    }
    content.norm_length += length;
    first_position += std::uint64_t{list.position_end} + field.value_gap;
  }
  if (list.terms.capacity() > kKeptBytesMax) list = TokenList();
  return {};
}

Status AddKeywords(const Field& field, std::span<const SourceValue> values, Document& out) {
  Buffer normalized;
  for (const SourceValue& value : values) {
    std::string_view term = value.text;
    if (field.ignore_above && term.size() > *field.ignore_above && Utf16Length(term) > *field.ignore_above) continue;
    if (field.analyzer) {
      field.analyzer->Normalize(term, normalized);
      term = normalized.view();
    }
    if (term.size() > kTermBytesMax) return ImmenseTerm(field, term);
    if (out.terms.size() > kTermsBytesMax) return TooMuchText(field);
    out.occurrences.push_back(
        {static_cast<std::uint32_t>(out.terms.size()), static_cast<std::uint32_t>(term.size()), 0});
    out.terms.Append(term);
  }
  return {};
}

Status AddField(const Field& field, std::span<const SourceValue> values, Document& out) {
  const FieldKind kind = field.kind();
  const auto size = [&] {
    return static_cast<std::uint32_t>(kind == FieldKind::kNumber ? out.numbers.size() : out.occurrences.size());
  };
  FieldContent content{field.id, kind, size(), 0, 0};
  if (kind == FieldKind::kText) {
    MANX_TRY(AddText(field, values, content, out));
  } else if (kind == FieldKind::kKeyword) {
    MANX_TRY(AddKeywords(field, values, out));
  } else {
    for (const SourceValue& value : values) out.numbers.push_back(value.number);
  }
  content.end = size();
  if (kind == FieldKind::kText || content.end > content.begin) out.fields.push_back(content);
  return {};
}

// Empties `out`, and gives this thread's empty list of values.
std::vector<SourceValue>& Begin(std::string_view source, Document& out) {
  out.fields.clear();
  out.occurrences.clear();
  out.numbers.clear();
  out.terms.Clear();
  out.terms.Prepare(source.size());

  thread_local std::vector<SourceValue> values;
  if (values.capacity() * sizeof(SourceValue) > kKeptBytesMax) values = std::vector<SourceValue>();
  values.clear();
  return values;
}

Status AddFields(const Mapping& mapping, std::vector<SourceValue>& values, Document& out) {
  if (!std::ranges::is_sorted(values, {}, &SourceValue::field))
    std::ranges::stable_sort(values, {}, &SourceValue::field);
  for (auto first = values.begin(); first != values.end();) {
    const Field& field = mapping.fields()[first->field];
    const auto end =
        std::find_if(first, values.end(), [&](const SourceValue& value) { return value.field != field.id; });
    if (field.indexed) MANX_TRY(AddField(field, std::span(first, end), out));
    first = end;
  }
  return {};
}

}  // namespace

Result<std::shared_ptr<const Mapping>> ParseDocument(const std::shared_ptr<const Mapping>& mapping,
                                                     std::string_view source, Document& out) {
  std::vector<SourceValue>& values = Begin(source, out);
  MANX_ASSIGN(std::shared_ptr<const Mapping> grown, ReadSource(mapping, source, values));
  MANX_TRY(AddFields(*grown, values, out));
  return grown;
}

Status ParseOldValues(const Mapping& mapping, std::string_view source, Document& out) {
  std::vector<SourceValue>& values = Begin(source, out);
  MANX_TRY(ReadOldSource(mapping, source, values));
  Buffer normalized;
  std::erase_if(values, [&](const SourceValue& value) {
    const Field& field = mapping.fields()[value.field];
    if (field.type != FieldType::kKeyword) return field.type == FieldType::kText;
    if (field.analyzer) field.analyzer->Normalize(value.text, normalized);
    return (field.analyzer ? normalized.size() : value.text.size()) > kTermBytesMax;
  });
  return AddFields(mapping, values, out);
}

}  // namespace manx::search
