// Reading values out of a document's JSON. These use a parser of their own on each thread, so the caller's ParseJson()
// results stay valid, and a source need not be padded.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "search/mapping/mapping.h"

namespace manx::search {

struct SourceValue {
  FieldId field;
  std::string_view text;  // Of text and keywords. Valid until this thread's next call of a function here.
  std::int64_t number;
};

// Appends the values of the mapped fields and subfields, in the source's order. Returns `mapping`, or one that has
// grown by new fields; the texts may point into `source` and `mapping`.
Result<std::shared_ptr<const Mapping>> ReadSource(const std::shared_ptr<const Mapping>& mapping,
                                                  std::string_view source, std::vector<SourceValue>& out);

// The same for a source that was accepted under an earlier mapping. It passes over fields that are not mapped, and over
// values that do not fit theirs.
Status ReadOldSource(const Mapping& mapping, std::string_view source, std::vector<SourceValue>& out);

// The strings, numbers and booleans at a dotted path, as text.
Result<std::vector<std::string>> TextsAt(std::string_view source, std::string_view path);

}  // namespace manx::search
