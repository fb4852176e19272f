#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "base/buffer.h"
#include "base/result.h"
#include "search/mapping/document.h"
#include "search/types.h"
#include "storage/file_system.h"

namespace manx::search {

struct StoredDocument {
  std::string_view id;
  std::int64_t version = 1;
  std::int64_t seq_no = 0;
  std::string_view source;
};

// Gathers documents in memory, and writes them as one segment. Its const methods may run at once on several threads,
// but not beside Add().
class SegmentBuilder {
 public:
  SegmentBuilder();
  ~SegmentBuilder();
  SegmentBuilder(SegmentBuilder&&) noexcept;
  SegmentBuilder& operator=(SegmentBuilder&&) noexcept;

  // Copies what it needs. DocIds count from 0. An id may come again. A field must keep its kind.
  DocId Add(const StoredDocument& stored, const Document& document);

  [[nodiscard]] std::uint32_t doc_count() const;
  // Cheap enough to ask after each document.
  [[nodiscard]] std::size_t memory_bytes() const;
  // Its views are valid until the next Add().
  [[nodiscard]] StoredDocument Stored(DocId doc) const;

  // Replaces the file's content and syncs it. After a failure the file is removed if that is possible, and the call
  // may be repeated.
  Status Write(storage::FileSystem& files, const storage::Path& file) const;
  // The same bytes, for Segment::FromBytes().
  [[nodiscard]] Buffer ToBytes() const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace manx::search
