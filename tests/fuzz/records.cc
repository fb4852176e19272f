// What the stores keep, as it is once its checksum has passed.
#include "access/graph.h"
#include "access/record.h"
#include "events/batch_codec.h"
#include "experiments/exposures/row_record.h"
#include "experiments/sticky/sticky_document.h"
#include "features/tiles/layout.h"
#include "fuzz/support.h"
#include "search/index/stored_forms.h"
#include "search/mapping/document.h"
#include "search/mapping/mapping.h"
#include "storage/faulty_file_system.h"
#include "storage/log_reader.h"
#include "storage/log_scan.h"

namespace manx::fuzz {
namespace {

// Gives each whole frame the right checksums, unless its `check` is 0.
Buffer RepairFrames(std::string_view input) {
  Buffer content;
  for (ByteReader in(input);; input = in.rest()) {
    const auto header = in.Fixed<storage::FrameHeader>();
    const std::string_view payload = in.Bytes(header.payload_bytes);
    if (!in.ok()) break;
    if (header.check == 0) {
      content.Append(input.substr(0, sizeof header + payload.size()));
    } else {
      storage::PutFrame(content, content.size(), header.sequence, header.synced, payload);
    }
  }
  content.Append(input);
  return content;
}

// The reader must find each record that recovery keeps.
bool RunLog(std::string_view input) {
  const Buffer content = RepairFrames(input);
  const storage::Path path = storage::SegmentPath("/log", 0);
  storage::FaultyFileSystem files;
  Must(files.CreateFolder("/log"));
  Must(files.Replace(path, content.view()));
  const auto frames = storage::ScanSegment(path, content.view(), 0);
  storage::LogReader reader(files, "/log", 0);
  while (reader.Next()) continue;
  MANX_CHECK(!frames || reader.position() == frames->end);
  return frames && frames->end > 0;
}

bool RunBatch(std::string_view record) {
  const auto fields = events::StoredFields(record);
  if (!fields) return false;
  const auto read = events::DecodeBatch(record, *fields, std::vector<bool>(fields->size(), true));
  if (!read) return false;
  for (const Column& column : read->batch.columns) {
    MANX_CHECK(column.size() == read->batch.size());
    for (std::size_t row = 0; IsList(column.type()) && row < column.size(); ++row) Spell(column.List(row));
  }
  std::vector<Field> widened = *fields;
  for (Field& field : widened) field.type = ValueType::kString;
  events::ConvertBatch(read->batch, *fields, widened);
  return true;
}

bool RunGrants(std::string_view record) {
  access::Graph graph;
  if (!access::LoadRecord(record, graph)) return false;
  access::EncodeGraph(graph);
  return true;
}

bool RunExposures(std::string_view record) {
  experiments::RowRun room;
  const auto visit = [](const experiments::RowRun& run) {
    for (const auto& cells : run.cells) MANX_CHECK(cells.size() == run.times.size());
    return Status();
  };
  return experiments::ReadRecord(record, {{"experiment", "variation"}, {"unit"}}, {}, room, visit).has_value();
}

bool RunSticky(std::string_view record) {
  ByteReader in(record);
  experiments::Overlay(experiments::ReadDocument(in), {{"checkout__0", "1"}});
  return in.ok();
}

bool RunLayout(std::string_view bytes) {
  const auto layout = features::Layout::Decode(bytes);
  if (!layout) return false;
  MANX_CHECK(Must(features::Layout::Decode(layout->Encode())) == *layout);
  std::ignore = layout->SourcesIn(*layout);
  return true;
}

bool RunMapping(std::string_view bytes) {
  const auto mapping = search::Mapping::Decode(bytes);
  if (!mapping) return false;
  Buffer shown;
  JsonWriter json(shown);
  (*mapping)->Write(json);
  search::Document document;
  std::ignore = search::ParseDocument(*mapping, R"({"title": "Red fox", "n": 7, "folder": "a"})", document);
  return true;
}

bool RunCommit(std::string_view bytes) {
  const auto point = search::CommitPoint::Decode(bytes);
  return point && RunMapping(point->mapping);
}

bool RunWrites(std::string_view record) { return search::LogEntry::Decode(record).has_value(); }

}  // namespace

bool FuzzRecords(std::string_view input) {
  return RunNamed(input, {{"log", RunLog},
                          {"batch", RunBatch},
                          {"grants", RunGrants},
                          {"exposures", RunExposures},
                          {"sticky", RunSticky},
                          {"layout", RunLayout},
                          {"mapping", RunMapping},
                          {"commit", RunCommit},
                          {"writes", RunWrites}});
}

}  // namespace manx::fuzz
