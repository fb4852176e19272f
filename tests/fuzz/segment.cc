// Search segments: any file that `manx verify` passes must be safe to read and merge, and any that is written must
// pass.
#include "search/segment/segment.h"

#include <numeric>

#include "fuzz/support.h"
#include "search/mapping/mapping.h"
#include "search/segment/builder.h"
#include "search/segment/merge.h"
#include "search/segment/output.h"
#include "search/segment/posting_cursor.h"
#include "search/segment/verify.h"
#include "storage/faulty_file_system.h"

namespace manx::fuzz {
namespace {

using SegmentPtr = std::shared_ptr<const search::Segment>;

// Walking a term's documents, marking them and counting them must agree.
void ReadTerms(const search::SegmentField& field, std::uint32_t doc_count, Buffer& out) {
  std::vector<std::uint32_t> positions;
  for (search::TermCursor terms(field.terms()); terms.Next();) {
    MANX_CHECK(field.terms().Find(terms.term()).value().ordinal == terms.ordinal());
    field.terms().AppendTerm(terms.ordinal(), out);
    search::PostingCursor cursor(field, terms.info());
    MANX_CHECK(!cursor.TermImpacts().empty());
    Bitmap walked(doc_count);
    for (search::DocId doc = cursor.Advance(0); doc != search::kNoMoreDocs; doc = cursor.Next()) {
      walked.Set(doc);
      PutVarint(out, doc);
      if (field.kind() != search::FieldKind::kText) continue;
      cursor.Positions(positions);
      MANX_CHECK(positions.size() == cursor.Frequency());
      for (const std::uint32_t position : positions) PutVarint(out, position);
    }
    Bitmap marked(doc_count);
    search::MarkTerm(field, terms.info(), marked);
    MANX_CHECK(marked == walked && search::CountTermWithin(field, terms.info(), walked) == terms.info().doc_count);
  }
}

// A range filter must find what a look at each value finds.
void ReadValues(const search::ValueColumn& column, std::uint32_t doc_count, Buffer& out) {
  const std::int64_t middle = std::midpoint(column.min(), column.max());
  Bitmap found(doc_count);
  for (search::DocId doc = 0; doc < doc_count; ++doc) {
    for (auto [index, end] = column.RangeOf(doc); index < end; ++index) {
      PutSigned(out, column.values()[index]);
      if (column.values()[index] >= middle) found.Set(doc);
    }
  }
  Bitmap marked(doc_count);
  column.MarkRange(middle, column.max(), marked);
  MANX_CHECK(marked == found);
}

// All that it holds.
std::string ReadSegment(const search::Segment& segment) {
  Buffer out;
  for (search::DocId doc = 0; doc < segment.doc_count(); ++doc) {
    Buffer id;
    segment.AppendId(doc, id);
    MANX_CHECK(segment.FindId(id.view()) >= doc);
    out.Append(id.view());
    PutSigned(out, segment.Version(doc));
    PutSigned(out, segment.SeqNo(doc));
    std::ignore = segment.AppendSource(doc, out);
  }
  for (const search::SegmentField& field : segment.fields()) {
    PutVarint(out, field.id());
    MANX_CHECK(field.TotalsWithin(Bitmap::Full(segment.doc_count())).token_count == field.totals().token_count);
    ReadTerms(field, segment.doc_count(), out);
    if (field.kind() != search::FieldKind::kText) ReadValues(field.column(), segment.doc_count(), out);
  }
  return std::string(out.view());
}

SegmentPtr OpenWritten(Buffer bytes) {
  Must(search::VerifyStructure(bytes.view(), "segment"));
  return Must(search::Segment::FromBytes(std::move(bytes)));
}

constexpr bool SurvivesMerge(search::DocId doc) { return doc % 9 != 1; }

// Null when a source cannot be decompressed.
SegmentPtr Merged(const search::Segment& segment) {
  Bitmap live(segment.doc_count());
  for (search::DocId doc = 0; doc < segment.doc_count(); ++doc) {
    if (SurvivesMerge(doc)) live.Set(doc);
  }
  storage::FaultyFileSystem files;
  Must(files.CreateFolder("/index"));
  const std::array<search::MergeInput, 1> inputs{{{&segment, &live}}};
  if (!search::MergeSegments(inputs, files, "/index/merged", false)) return nullptr;
  return OpenWritten(Must(files.ReadWhole("/index/merged")));
}

// A file without its checksum.
bool RunSegmentFile(std::string_view input) {
  Buffer bytes(input);
  PutFixed(bytes, search::ExtendChecksum(0, input));
  if (!search::VerifyStructure(bytes.view(), "segment")) return false;
  const auto segment = search::Segment::FromBytes(std::move(bytes));
  if (!segment) return false;
  ReadSegment(**segment);
  if (const SegmentPtr merged = Merged(**segment)) ReadSegment(*merged);
  return true;
}

// A count, and a source on each further line. A merge must give what indexing the surviving documents gives.
bool RunSegmentSources(std::string_view input) {
  static const auto empty_mapping = Must(search::Mapping::Create("", ""));
  const auto count = static_cast<std::uint32_t>(std::strtoul(std::string(TakeLine(input)).c_str(), nullptr, 10) % 300);
  std::vector<std::pair<std::string_view, search::Document>> documents;
  for (auto mapping = empty_mapping; !input.empty();) {
    auto& [source, document] = documents.emplace_back(TakeLine(input), search::Document());
    const auto grown = search::ParseDocument(mapping, source, document);
    if (!grown) return false;
    mapping = *grown;
  }
  if (documents.empty()) return false;
  search::SegmentBuilder all;
  search::SegmentBuilder survivors;
  for (search::DocId doc = 0; doc < count; ++doc) {
    const auto& [source, document] = documents[doc % documents.size()];
    const std::string id = std::to_string(doc);
    all.Add({id, 1, doc, source}, document);
    if (SurvivesMerge(doc)) survivors.Add({id, 1, doc, source}, document);
  }
  const SegmentPtr merged = Merged(*OpenWritten(all.ToBytes()));
  MANX_CHECK(merged && ReadSegment(*merged) == ReadSegment(*OpenWritten(survivors.ToBytes())));
  return true;
}

}  // namespace

bool FuzzSegment(std::string_view input) {
  return RunNamed(input, {{"file", RunSegmentFile}, {"sources", RunSegmentSources}});
}

}  // namespace manx::fuzz
