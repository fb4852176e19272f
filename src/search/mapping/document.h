// A source, taken apart into what a segment keeps.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/result.h"
#include "search/types.h"

namespace manx::search {

class Mapping;

struct Occurrence {
  std::uint32_t term_offset;  // In Document::terms.
  std::uint32_t term_bytes;
  std::uint32_t position;  // Never falling; 0 in a keyword field.
};

// One field of a document. It has at least one value, though that may be a text with no token.
struct FieldContent {
  FieldId field;
  FieldKind kind;
  // Its part of Document::numbers for kNumber, else of Document::occurrences. Unsorted, and there may be repeats.
  std::uint32_t begin;
  std::uint32_t end;
  std::uint32_t norm_length;  // Of text: the tokens, less those that share the position of the one before.
};

// Reuse one, to spare its allocations.
struct Document {
  std::vector<FieldContent> fields;  // Each at most once.
  std::vector<Occurrence> occurrences;
  std::vector<std::int64_t> numbers;
  Buffer terms;

  [[nodiscard]] std::string_view term(const Occurrence& occurrence) const {
    return {terms.data() + occurrence.term_offset, occurrence.term_bytes};
  }
};

// Replaces the content of `out`. Returns `mapping` itself, or one grown by the source's new fields. `source` need not
// be padded. It uses a JSON parser of its own, so the caller's ParseJson() results stay valid.
Result<std::shared_ptr<const Mapping>> ParseDocument(const std::shared_ptr<const Mapping>& mapping,
                                                     std::string_view source, Document& out);

// The same for a source that was accepted under an earlier mapping. It leaves out what does not fit this one, and the
// fields of the type `text`.
Status ParseOldValues(const Mapping& mapping, std::string_view source, Document& out);

}  // namespace manx::search
