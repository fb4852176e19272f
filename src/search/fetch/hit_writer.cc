#include "search/fetch/hit_writer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "search/fault.h"
#include "search/segment/segment.h"
#include "search/segment/source_store.h"

namespace manx::search {
namespace {

void WriteSortValue(const SortKey& key, const SortValue& value, JsonWriter& out) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    out.String(*text);
  } else if (std::holds_alternative<std::monostate>(value)) {
    out.Null();
  } else if (key.kind != SortKey::Kind::kScore && key.type != FieldType::kFloat && key.type != FieldType::kDouble) {
    out.Int(std::get<std::int64_t>(value));
  } else if (const double number = FromSortableBits(std::get<std::int64_t>(value));
             key.type == FieldType::kDouble && std::isfinite(number)) {
    out.Double(number);
  } else {
    WriteScore(static_cast<float>(number), out);
  }
}

}  // namespace

void WriteScore(float score, JsonWriter& out) {
  if (!std::isfinite(score)) {
    out.Raw(std::isnan(score) ? "null" : score > 0 ? "\"Infinity\"" : "\"-Infinity\"");
    return;
  }
  std::array<char, kJsonNumberBytesMax> text;
  char* end = std::to_chars(text.begin(), text.end(), score).ptr;
  if (std::none_of(text.begin(), end, [](char byte) { return byte == '.' || byte == 'e'; })) {
    end = std::copy_n(".0", 2, end);
  }
  out.Raw({text.begin(), end});
}

HitWriter::HitWriter(std::span<const Target> targets, const HitOptions& options, std::size_t bytes_max,
                     Blocking blocking)
    : targets_(targets), options_(options), bytes_max_(bytes_max), budget_(blocking) {}

void HitWriter::Highlight(std::uint32_t target, std::span<const HighlightedField> fields) {
  for (const HighlightedField& entry : fields) {
    if (!budget_.Spend(FetchBudget::kDocumentNanos)) return;  // Write() fails in turn.
    const Query& query = entry.query ? *entry.query : targets_[target].query;
    markers_.push_back({target, entry.field, Highlighter(*entry.field, query, entry.options)});
  }
}

Status HitWriter::Write(std::span<const FoundHit> hits, Buffer& out) {
  MANX_TRY(budget_.Spend(hits.size() * FetchBudget::kDocumentNanos));
  for (const FoundHit& hit : hits) targets_[hit.target].view.segments()[hit.segment].segment->Prefetch(hit.doc);
  return WriteAll(hits, out);
}

Status HitWriter::Write(std::span<const FetchedHit> hits, Buffer& out) {
  MANX_TRY(budget_.Spend(hits.size() * FetchBudget::kDocumentNanos));
  return WriteAll(hits, out);
}

template <typename Hit>
Status HitWriter::WriteAll(std::span<const Hit> hits, Buffer& out) {
  out.Append('[');
  for (const Hit& hit : hits) {
    if (&hit != hits.data()) out.Append(',');
    MANX_TRY(WriteHit(hit, out));
    if (out.size() > bytes_max_) {
      return Refuse(kSearchPhase, "the answer is larger than {} bytes; ask for fewer hits or fields", bytes_max_);
    }
  }
  out.Append(']');
  return {};
}

Status HitWriter::WriteHit(const FoundHit& hit, Buffer& out) {
  const Target& target = targets_[hit.target];
  const Segment& segment = *target.view.segments()[hit.segment].segment;
  scratch_.Clear();
  segment.AppendId(hit.doc, scratch_);
  JsonWriter json(out);
  json.BeginObject().Key("_index").String(target.view.snapshot().index_name).Key("_id").String(scratch_.view());
  if (options_.version) json.Key("_version").Int(segment.Version(hit.doc));
  if (options_.seq_no && !target.view.restricted()) {
    json.Key("_seq_no").Int(segment.SeqNo(hit.doc)).Key("_primary_term").Int(1);
  }
  WriteScore(hit.score, json.Key("_score"));
  MANX_TRY(WriteContent(hit, segment, json, out));
  if (!hit.sort.empty()) {
    json.Key("sort").BeginArray();
    for (std::size_t key = 0; key < hit.sort.size(); ++key) WriteSortValue(target.sort[key], hit.sort[key], json);
    json.EndArray();
  }
  json.EndObject();
  return {};
}

Status HitWriter::WriteHit(const FetchedHit& hit, Buffer& out) {
  const View& view = targets_[hit.target].view;
  JsonWriter json(out);
  json.BeginObject().Key("_index").String(view.snapshot().index_name).Key("_id").String(hit.id);
  if (options_.version) json.Key("_version").Int(hit.version);
  if (options_.seq_no && !view.restricted()) {
    json.Key("_seq_no").Int(hit.seq_no).Key("_primary_term").Int(hit.primary_term);
  }
  WriteScore(hit.score, json.Key("_score"));
  const SourceFilter& filter = options_.source;
  if (filter.wanted) json.Key("_source").Raw("");
  MANX_TRY(budget_.Spend(hit.source.size() * filter.cost()));
  if (!markers_.empty() || (filter.wanted && !filter.keeps_all())) {
    scratch_.Clear();
    scratch_.Append(hit.source);
    MANX_TRY(WriteParts(hit.target, json, out));
  } else if (filter.wanted) {
    out.Append(hit.source);
  }
  if (!hit.sort.empty()) {
    json.Key("sort").BeginArray();
    for (const std::string_view value : hit.sort) json.Raw(value);
    json.EndArray();
  }
  json.EndObject();
  return {};
}

Status HitWriter::WriteContent(const FoundHit& hit, const Segment& segment, JsonWriter& json, Buffer& out) {
  const SourceFilter& filter = options_.source;
  if (filter.wanted) json.Key("_source").Raw("");
  if (markers_.empty() && !filter.wanted) return {};
  MANX_TRY(budget_.Spend(segment.sources().SourceBytes(hit.doc) * filter.cost()));
  if (markers_.empty() && filter.keeps_all()) return segment.AppendSource(hit.doc, out);
  scratch_.Clear();
  MANX_TRY(segment.AppendSource(hit.doc, scratch_));
  return WriteParts(hit.target, json, out);
}

Status HitWriter::WriteParts(std::uint32_t target, JsonWriter& json, Buffer& out) {
  if (options_.source.wanted) MANX_TRY(options_.source.Apply(scratch_, out));
  bool has_highlight = false;
  for (Marker& marker : markers_) {
    if (marker.target != target) continue;
    MANX_TRY(budget_.Spend(scratch_.size() * marker.highlighter.nanos_per_byte()));
    MANX_ASSIGN(const std::vector<std::string> fragments, marker.highlighter.Fragments(scratch_.view()));
    if (fragments.empty()) continue;
    if (!std::exchange(has_highlight, true)) json.Key("highlight").BeginObject();
    json.Key(marker.field->name).Strings(fragments);
  }
  if (has_highlight) json.EndObject();
  return {};
}

}  // namespace manx::search
