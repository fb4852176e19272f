#include "access/record.h"

namespace manx::access {
namespace {

constexpr std::size_t kPartBytes = std::size_t{4} << 20;

}  // namespace

Buffer EncodeRecord(std::span<const Change> changes) {
  Buffer record;
  record.Append(kChangesKind);
  for (const Change& change : changes) PutChange(record, change);
  return record;
}

Status VisitRecord(std::string_view record, const std::function<void(const Change&)>& visit) {
  ByteReader in(record);
  if (in.Fixed<char>() != kChangesKind) return Fail(ErrorCode::kCorrupt, "a record is of an unknown kind");
  while (!in.done()) {
    MANX_ASSIGN(const Change change, ReadChange(in));
    visit(change);
  }
  return {};
}

Status LoadRecord(std::string_view record, Graph& graph) {
  Edits edits;
  return VisitRecord(record, [&](const Change& change) {
    graph.ApplyUnchecked(change, edits);
    edits.clear();
  });
}

std::vector<std::string> EncodeGraph(const Graph& graph) {
  std::vector<std::string> parts;
  Buffer encoded;
  graph.Describe([&](const Change& change) {
    if (parts.empty() || parts.back().size() >= kPartBytes) parts.emplace_back(1, kChangesKind);
    encoded.Clear();
    PutChange(encoded, change);
    parts.back().append(encoded.view());
  });
  return parts;
}

}  // namespace manx::access
