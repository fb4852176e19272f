#include "search/copy/snapshot_reader.h"

#include <deque>

#include "base/text.h"
#include "search/index/index.h"
#include "search/index/segment_list.h"
#include "search/segment/segment.h"

namespace manx::search::copy {
namespace {

constexpr std::size_t kSnapshotPageSizeMax = 1000;
constexpr std::size_t kPageBytes = std::size_t{4} << 20;

}  // namespace

std::uint64_t SnapshotReader::size() const { return IndexSize::Of(*snapshot_).documents; }

Result<Digest> SnapshotReader::Scan(const PageVisitor& visit) {
  const std::uint64_t total = size();
  Digest digest;
  std::deque<Buffer> sources;
  std::vector<Document> page;
  std::size_t bytes = 0;
  for (const LiveSegment& entry : snapshot_->segments) {
    const Segment& segment = *entry.segment;
    for (DocId doc = 0; doc < segment.doc_count(); ++doc) {
      if (entry.live && !entry.live->Test(doc)) continue;
      Buffer id;
      segment.AppendId(doc, id);
      Buffer& source = sources.emplace_back();
      MANX_TRY(segment.AppendSource(doc, source));
      page.push_back({std::string(id.view()), Trim(source.view()), static_cast<std::uint64_t>(segment.Version(doc))});
      digest.Add(page.back());
      bytes += source.size();
      if (page.size() < kSnapshotPageSizeMax && bytes < kPageBytes && digest.count < total) continue;
      if (visit) MANX_TRY(visit({page, digest.count - page.size(), total}));
      page.clear();
      sources.clear();
      bytes = 0;
    }
  }
  return digest;
}

Result<std::vector<std::string>> SnapshotReader::Lacking(std::span<const std::string> ids) {
  std::vector<std::string> lacking;
  for (const std::string& id : ids) {
    if (!FindLive(snapshot_->segments, id)) lacking.push_back(id);
  }
  return lacking;
}

}  // namespace manx::search::copy
