#pragma once

#include <memory>

#include "search/copy/documents.h"
#include "search/index/snapshot.h"

namespace manx::search::copy {

// Reads all of an embedded index from its segments, in the order of indexing.
class SnapshotReader final : public DocumentSource {
 public:
  explicit SnapshotReader(std::shared_ptr<const Snapshot> snapshot) : snapshot_(std::move(snapshot)) {}

  [[nodiscard]] std::uint64_t size() const;
  Result<Digest> Scan(const PageVisitor& visit) override;
  Result<std::vector<std::string>> Lacking(std::span<const std::string> ids) override;

 private:
  const std::shared_ptr<const Snapshot> snapshot_;
};

}  // namespace manx::search::copy
