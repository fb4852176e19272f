// An immutable file of documents and their index. docs/search-storage.md has the format.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/result.h"
#include "search/segment/memos.h"
#include "search/segment/segment_field.h"
#include "search/types.h"
#include "storage/mapped_file.h"

namespace manx::search {

class SourceStore;

// With the fields' bytes these add up to the file's size.
struct SegmentBytes {
  std::uint64_t sources = 0;
  std::uint64_t ids = 0;
  std::uint64_t versions = 0;  // With the sequence numbers.
  std::uint64_t other = 0;
};

// It knows nothing of deletions. Safe to call from any thread.
class Segment {
 public:
  // Reads the whole file once to verify it. Damage is kCorrupt, and names the file.
  static Result<std::shared_ptr<const Segment>> Open(const storage::Path& file, const storage::FileMapper& map);
  static Result<std::shared_ptr<const Segment>> FromBytes(Buffer bytes, std::string name = "segment in memory");
  ~Segment();

  // No other Segment of this process has had it or will: a key for caches.
  [[nodiscard]] std::uint64_t unique_id() const { return unique_id_; }
  [[nodiscard]] std::uint32_t doc_count() const { return doc_count_; }
  [[nodiscard]] std::uint64_t file_bytes() const { return file_->bytes().size(); }
  [[nodiscard]] const SegmentBytes& bytes() const { return bytes_; }

  // Null when no document here has the field.
  [[nodiscard]] const SegmentField* Field(FieldId id) const { return id < by_id_.size() ? by_id_[id] : nullptr; }
  // By rising id.
  [[nodiscard]] std::span<const SegmentField> fields() const { return fields_; }

  // The latest document with this `_id`.
  [[nodiscard]] std::optional<DocId> FindId(std::string_view id) const;
  void AppendId(DocId doc, Buffer& out) const;
  [[nodiscard]] std::int64_t Version(DocId doc) const { return versions_.column().values()[doc]; }
  [[nodiscard]] std::int64_t SeqNo(DocId doc) const { return seq_nos_.column().values()[doc]; }
  // The same as fields: a keyword field and two number fields, with one value a document.
  [[nodiscard]] const SegmentField& ids() const { return ids_; }
  [[nodiscard]] const SegmentField& versions() const { return versions_; }
  [[nodiscard]] const SegmentField& seq_nos() const { return seq_nos_; }

  // Byte for byte as it was sent.
  Status AppendSource(DocId doc, Buffer& out) const;
  // Optional: called for all hits of a page first, it lets their reads from memory overlap.
  void Prefetch(DocId doc) const;

  [[nodiscard]] const Memos& memos() const { return memos_; }

  // For merges.
  [[nodiscard]] const SourceStore& sources() const { return *sources_; }
  [[nodiscard]] const storage::MappedFile& file() const { return *file_; }

 private:
  Segment();
  static Result<std::shared_ptr<const Segment>> Load(std::unique_ptr<const storage::MappedFile> file, std::string name);

  std::unique_ptr<const storage::MappedFile> file_;
  std::string name_;
  std::uint64_t unique_id_ = 0;
  std::uint32_t doc_count_ = 0;
  std::vector<SegmentField> fields_;
  std::vector<const SegmentField*> by_id_;
  SegmentField ids_;
  SegmentField versions_;
  SegmentField seq_nos_;
  std::unique_ptr<const SourceStore> sources_;
  SegmentBytes bytes_;
  Memos memos_;
};

}  // namespace manx::search
