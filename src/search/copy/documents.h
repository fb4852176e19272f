#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/hash.h"
#include "base/result.h"

namespace manx::search::copy {

struct Document {
  // Of its id and source. A line break counts as a space, since a Manx on OpenSearch stores it as one.
  [[nodiscard]] std::uint64_t Hash() const {
    if (source.find('\n') == std::string_view::npos) return HashBytes(source, HashBytes(id));
    std::string line(source);
    std::ranges::replace(line, '\n', ' ');
    return HashBytes(line, HashBytes(id));
  }

  std::string id;
  std::string_view source;  // Valid during the call that it is passed to.
  std::optional<std::uint64_t> version;
};

// Of the ids and sources of a set of documents, in any order.
struct Digest {
  void Add(const Document& document) {
    ++count;
    sum += document.Hash();
  }
  bool operator==(const Digest&) const = default;

  std::uint64_t count = 0;
  std::uint64_t sum = 0;
};

struct Page {
  std::span<const Document> documents;
  std::uint64_t before = 0;  // How many earlier pages had. At 0 a scan starts, or starts again.
  std::uint64_t total = 0;
};

using PageVisitor = std::function<Status(const Page&)>;

// The documents of an index, wherever it is.
class DocumentSource {
 public:
  virtual ~DocumentSource() = default;

  // Lists every document as of one moment, in pages of bounded size. `visit` may be empty.
  virtual Result<Digest> Scan(const PageVisitor& visit) = 0;
  // Those of `ids` that it has no document for.
  virtual Result<std::vector<std::string>> Lacking(std::span<const std::string> ids) = 0;
};

}  // namespace manx::search::copy
