#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "search/copy/documents.h"
#include "search/copy/remote.h"

namespace manx::search::copy {

// Writes to an index over HTTP, in requests of bounded size. Those items that a busy server turns away are sent again.
class BulkWriter {
 public:
  // `remote` must outlive it. With `is_alias`, writes fail once the alias is gone, and create no index in its place.
  BulkWriter(Remote& remote, std::string_view index, bool is_alias)
      : remote_(remote),
        path_("/" + PathSegment(index)),
        query_(is_alias ? "?require_alias=true" : "?require_alias=false") {}

  // Stores each document with its version, or with the next one if its id has a higher. One with no source is deleted.
  Status Write(std::span<const Document> documents);

 private:
  Status WriteBatch(std::vector<Document> batch);
  Status WriteAlone(Document document);

  Remote& remote_;
  const std::string path_;
  const std::string query_;
  std::size_t batch_bytes_max_ = std::size_t{4} << 20;  // Less, once the server has refused that.
};

}  // namespace manx::search::copy
