#include "storage/log_scan.h"

namespace manx::storage {
namespace {

bool LaterFrameVouchesFor(std::string_view segment, std::size_t offset, Sequence sequence) {
  for (++offset; offset < segment.size(); ++offset) {
    const auto header = ReadFrameHeader(segment.substr(offset), offset);
    if (header && header->synced > sequence && header->sequence - sequence < segment.size()) return true;
  }
  return false;
}

Status CheckSegment(FileSystem& files, const Path& folder, Sequence first, Sequence next) {
  const Path path = SegmentPath(folder, first);
  MANX_ASSIGN(const Buffer content, files.ReadWhole(path));
  MANX_ASSIGN(const WholeFrames whole, ScanSegment(path, content.view(), first));
  if (whole.end >= next) return {};
  if (whole.bytes < content.size()) return DamagedSegment(path, whole.bytes);
  return Fail(ErrorCode::kCorrupt, "{} is cut short, or {} is missing: the log lacks record {}", path.string(),
              SegmentPath(folder, whole.end).string(), whole.end);
}

}  // namespace

Result<WholeFrames> ScanSegment(const Path& path, std::string_view content, Sequence first) {
  WholeFrames whole{.end = first};
  while (const auto header = ReadFrameHeader(content.substr(whole.bytes), whole.bytes)) {
    const std::string_view payload = content.substr(whole.bytes + sizeof(FrameHeader), header->payload_bytes);
    if (header->sequence != whole.end || !PayloadIsIntact(*header, payload)) break;
    whole.bytes += sizeof(FrameHeader) + payload.size();
    whole.sealed = payload.empty();
    if (!whole.sealed) ++whole.end;
  }
  if (LaterFrameVouchesFor(content, whole.bytes, whole.end)) return DamagedSegment(path, whole.bytes);
  return whole;
}

std::vector<Error> CheckLog(FileSystem& files, const Path& folder) {
  const auto segments = ListSegments(files, folder);
  if (!segments) return {segments.error()};
  std::vector<Error> errors;
  for (std::size_t i = 0; i < segments->size(); ++i) {
    const Sequence next = i + 1 < segments->size() ? (*segments)[i + 1] : 0;
    if (const Status whole = CheckSegment(files, folder, (*segments)[i], next); !whole) errors.push_back(whole.error());
  }
  return errors;
}

Status CheckLogSpans(FileSystem& files, const Path& folder, Sequence first, Sequence end, const Path& witness) {
  const auto segments = ListSegments(files, folder);
  if (!segments && segments.error().code != ErrorCode::kNotFound) return Failure(segments.error());
  if (!segments || segments->empty() || segments->front() > first)
    return Fail(ErrorCode::kCorrupt, "{} is missing, as {} shows", SegmentPath(folder, first).string(),
                witness.string());
  if (segments->back() >= end) return {};
  const Path last = SegmentPath(folder, segments->back());
  MANX_ASSIGN(const Buffer content, files.ReadWhole(last));
  const Result<WholeFrames> whole = ScanSegment(last, content.view(), segments->back());
  if (!whole || whole->end >= end) return {};
  return Fail(ErrorCode::kCorrupt, "{} is cut short, or {} is missing: {} has seen {} records", last.string(),
              SegmentPath(folder, whole->end).string(), witness.string(), end);
}

}  // namespace manx::storage
