// The part of Candidates that reads their fields.
#include <algorithm>
#include <limits>

#include "base/key_column.h"
#include "base/text.h"
#include "search/candidates/candidates.h"
#include "search/candidates/remember.h"

namespace manx::search {
namespace {

constexpr std::uint64_t kDecodeSteps = 32;
constexpr std::int64_t kNoInt = std::numeric_limits<std::int64_t>::min();

// Null when no document of the segment has a value.
const SegmentField* FieldIn(const Segment& segment, Candidates::Source source) {
  return source == nullptr ? &segment.ids() : segment.Field(source->id);
}

std::optional<std::int64_t> LeastOf(const SegmentField* field, DocId doc) {
  if (field == nullptr) return std::nullopt;
  const ValueColumn::Range range = field->column().RangeOf(doc);
  return range.empty() ? std::nullopt : std::optional(field->column().values()[range.begin]);
}

// By ordinal.
Column TermsOf(const Segment& /*segment*/, const SegmentField* field) {
  Column terms(ValueType::kString);
  if (field == nullptr) return terms;
  terms.Reserve(field->terms().size());
  for (TermCursor cursor(field->terms()); cursor.Next();) terms.AppendText(cursor.term());
  return terms;
}

// By document.
std::vector<std::int64_t> IntsOf(const Segment& segment, const SegmentField* field) {
  const Column terms = TermsOf(segment, field);
  std::vector<std::int64_t> ints(segment.doc_count(), kNoInt);
  for (DocId doc = 0; doc < ints.size(); ++doc) {
    if (const auto ordinal = LeastOf(field, doc))
      ints[doc] = IntOfKey(terms.Text(static_cast<std::size_t>(*ordinal))).value_or(kNoInt);
  }
  return ints;
}

ValueType TypeOf(const Field& field) {
  if (field.type == FieldType::kInteger || field.type == FieldType::kLong) return ValueType::kInt;
  return field.type == FieldType::kBoolean ? ValueType::kBool : ValueType::kFloat;
}

double FloatOf(const Field& field, std::int64_t stored) {
  return field.type == FieldType::kDate ? static_cast<double>(stored) / 1000 : FromSortableBits(stored);
}

std::string Spelled(const Field& field, std::int64_t stored) {
  if (TypeOf(field) == ValueType::kFloat) return fmt::format("{}", FloatOf(field, stored));
  return TypeOf(field) == ValueType::kBool ? fmt::format("{}", stored != 0) : std::to_string(stored);
}

}  // namespace

Result<std::optional<Candidates::Source>> Candidates::SourceNamed(std::string_view name) {
  if (name == "_id") return std::optional<Source>(nullptr);
  const Mapping& mapping = *view_.snapshot().mapping;
  Source field = mapping.Find(name);
  if (field == nullptr) return std::nullopt;
  if (field->type == FieldType::kText) {
    const auto type_of = [&](FieldId id) { return mapping.fields()[id].type; };
    const auto keyword = std::ranges::find(field->subfields, FieldType::kKeyword, type_of);
    if (keyword == field->subfields.end()) {
      return InvalidArgument("the field {} is analysed text, which has no value to read; map it as a keyword",
                             Quote(name));
    }
    field = &mapping.fields()[*keyword];
  }
  fields_read_.push_back(field->id);
  return field;
}

template <typename T, typename Make>
Result<std::vector<const T*>> Candidates::TablesOf(Source source, Memos::Key::Kind kind, const Make& make) {
  std::vector<const T*> tables(fetched_ ? 1 : view_.segments().size());
  for (std::size_t row = 0; row < size(); ++row) {
    const DocPlace place = places_[row];
    if (tables[place.segment] != nullptr) continue;
    const Segment& segment = SegmentOf(row);
    const SegmentField* field = FieldIn(segment, source);
    tables[place.segment] =
        Remember<T>(segment, {kind, field}, kDecodeSteps, work_, [&] { return make(segment, field); });
    MANX_TRY(work_.Check());
  }
  return tables;
}

Result<Column> Candidates::IntsOfTexts(Source source) {
  MANX_ASSIGN(const auto tables, TablesOf<std::vector<std::int64_t>>(source, Memos::Key::Kind::kInts, IntsOf));
  std::vector<std::int64_t> ints(size());
  std::ranges::transform(places_, ints.begin(), [&](DocPlace place) { return (*tables[place.segment])[place.doc]; });
  if (std::ranges::count(ints, kNoInt) == 0) return Column(std::move(ints));
  Column column(ValueType::kInt);
  for (const std::int64_t value : ints) value == kNoInt ? column.AppendNull() : column.AppendInt(value);
  return column;
}

Result<Column> Candidates::Texts(Source source) {
  MANX_ASSIGN(const auto tables, TablesOf<Column>(source, Memos::Key::Kind::kTexts, TermsOf));
  Column texts(ValueType::kString);
  texts.Reserve(size());
  for (std::size_t row = 0; row < size(); ++row) {
    const auto ordinal = LeastOf(FieldIn(SegmentOf(row), source), places_[row].doc);
    ordinal ? texts.AppendFrom(*tables[places_[row].segment], static_cast<std::size_t>(*ordinal)) : texts.AppendNull();
  }
  return texts;
}

Column Candidates::Numbers(const Field& field) const {
  Column numbers(TypeOf(field));
  numbers.Reserve(size());
  for (std::size_t row = 0; row < size(); ++row) {
    const auto stored = LeastOf(FieldIn(SegmentOf(row), &field), places_[row].doc);
    if (!stored) {
      numbers.AppendNull();
    } else {
      numbers.type() == ValueType::kFloat ? numbers.AppendFloat(FloatOf(field, *stored)) : numbers.AppendInt(*stored);
    }
  }
  return numbers;
}

Result<Column> Candidates::Values(Source source, bool as_ints) {
  work_.Add(8 * size());
  MANX_TRY(work_.Check());
  if (source != nullptr && source->kind() == FieldKind::kNumber) return Numbers(*source);
  return as_ints ? IntsOfTexts(source) : Texts(source);
}

std::size_t Candidates::ValueCount(Source source, std::size_t row) const {
  const SegmentField* field = FieldIn(SegmentOf(row), source);
  if (field == nullptr) return 0;
  const ValueColumn::Range range = field->column().RangeOf(places_[row].doc);
  return range.end - range.begin;
}

std::vector<std::string> Candidates::TextsOf(Source source, std::size_t row) const {
  std::vector<std::string> texts;
  const SegmentField* field = FieldIn(SegmentOf(row), source);
  if (field == nullptr) return texts;
  const ValueColumn::Range range = field->column().RangeOf(places_[row].doc);
  Buffer term;
  for (std::uint64_t i = range.begin; i < range.end; ++i) {
    const std::int64_t stored = field->column().values()[i];
    if (source != nullptr && source->kind() == FieldKind::kNumber) {
      if (i == range.begin || stored != field->column().values()[i - 1]) texts.push_back(Spelled(*source, stored));
      continue;
    }
    term.Clear();
    field->terms().AppendTerm(static_cast<std::uint32_t>(stored), term);
    texts.emplace_back(term.view());
  }
  return texts;
}

}  // namespace manx::search
