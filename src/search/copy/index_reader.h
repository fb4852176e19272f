#pragma once

#include <cstddef>
#include <string>

#include "search/copy/documents.h"
#include "search/copy/index_spec.h"
#include "search/copy/remote.h"

namespace manx::search::copy {

// Reads all of an index over HTTP. A reply with a failed shard, or a scroll that ends short, never passes for whole.
class IndexReader final : public DocumentSource {
 public:
  // `remote` must outlive it.
  IndexReader(Remote& remote, const IndexSpec& spec) : IndexReader(remote, spec, spec.name) {}
  IndexReader(Remote& remote, const IndexSpec& spec, std::string_view stored_name);

  // Lets a scan see every acknowledged write. Without the right to, it warns, or fails if refreshes are off.
  Status Refresh();
  Result<std::uint64_t> Count();

  // A scan whose scroll is lost starts again, and so does one whose page is too large, with smaller pages.
  Result<Digest> Scan(const PageVisitor& visit) override { return ScanPages(true, visit); }
  // The same, with empty sources.
  Status ScanIds(const PageVisitor& visit);
  Result<std::vector<std::string>> Lacking(std::span<const std::string> ids) override;
  // Visits those of `ids` that exist, in order, and in as many pages as their size takes.
  Status Fetch(std::span<const std::string> ids, const PageVisitor& visit) { return Get(ids, true, visit); }

 private:
  struct Scroll;

  Result<Digest> ScanPages(bool with_sources, const PageVisitor& visit);
  Status NextPage(Scroll& scroll);
  Status Get(std::span<const std::string> ids, bool with_sources, const PageVisitor& visit);
  [[nodiscard]] Status CheckWhole(RawValue reply) const;

  Remote& remote_;
  const std::string name_;
  const std::string path_;
  const bool is_protected_;
  const bool refreshes_itself_;
  std::size_t page_size_;
};

}  // namespace manx::search::copy
