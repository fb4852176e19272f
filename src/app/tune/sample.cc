#include "app/tune/sample.h"

#include <algorithm>
#include <deque>

#include "app/tune/document_file.h"
#include "base/random.h"
#include "search/fetch/source_filter.h"

namespace manx::app::tune {
namespace {

using search::copy::Document;
using search::copy::Page;

constexpr std::size_t kPageBytes = std::size_t{4} << 20;

Result<std::string> Without(const std::vector<std::string>& fields, std::string_view source) {
  Buffer kept;
  MANX_TRY((search::SourceFilter{.excludes = fields}.Apply(Buffer(source), kept)));
  return std::string(kept.view());
}

}  // namespace

void Sample::Begin() {
  out_ = std::ofstream(spool_, std::ios::binary | std::ios::trunc);
  size_ = 0;
}

void Sample::Add(std::string_view id, std::string_view source) {
  // A bulk takes a document on one line, and in JSON a line break is only white space.
  std::string line(source);
  std::ranges::replace(line, '\n', ' ');
  out_ << id.size() << ' ' << line.size() << ' ' << id << line << '\n';
  ++size_;
}

Status Sample::End() {
  if (!out_.flush()) return Fail(ErrorCode::kIo, "cannot write {}; TMPDIR names another folder", spool_.string());
  return size_ > 0 ? Status() : InvalidArgument("it has no documents");
}

Status Sample::Draw(search::copy::IndexReader& index, std::uint64_t seed) {
  SplitMix random(seed);
  std::uint64_t picked = 0;
  const auto keep = [&](const Page& page) {
    for (const Document& document : page.documents) Add(document.id, document.source);
    return Status();
  };
  MANX_TRY(index.ScanIds([&](const Page& page) {
    if (page.before == 0) {
      Begin();
      picked = 0;
      whole_size_ = page.total;
    }
    // Each is picked with the chance that the places left have among the documents left.
    std::vector<std::string> ids;
    std::uint64_t left = page.total - page.before;
    for (const Document& document : page.documents) {
      if (random.Next() % left-- >= size_max_ - picked) continue;
      ids.push_back(document.id);
      ++picked;
    }
    return index.Fetch(ids, keep);
  }));
  return End();
}

Status Sample::Read(const std::string& file, const Interruption& interruption) {
  Begin();
  MANX_TRY(ReadDocumentFile(file, interruption, [&](std::string_view id, std::string_view source) {
    ++whole_size_;
    if (size_ < size_max_) Add(id.empty() ? std::to_string(whole_size_) : std::string(id), source);
  }));
  return End();
}

Status Sample::Replay(const std::vector<std::string>& without, std::uint64_t page_size,
                      const search::copy::PageVisitor& visit) const {
  std::ifstream in(spool_, std::ios::binary);
  for (std::uint64_t before = 0; before < size_;) {
    std::deque<std::string> sources;
    std::vector<Document> documents;
    for (std::size_t bytes = 0; bytes < kPageBytes && documents.size() < std::min(page_size, size_ - before);) {
      std::size_t id_bytes = 0;
      std::size_t source_bytes = 0;
      (in >> id_bytes >> source_bytes).ignore();
      std::string id(id_bytes, '\0');
      std::string& source = sources.emplace_back(source_bytes, '\0');
      if (!in.read(id.data(), std::ssize(id)).read(source.data(), std::ssize(source)))
        return Fail(ErrorCode::kIo, "cannot read {}", spool_.string());
      if (!without.empty()) {
        MANX_ASSIGN(source, Without(without, source));
      }
      bytes += source_bytes;
      documents.push_back({std::move(id), source});
    }
    MANX_TRY(visit({documents, before, size_}));
    before += documents.size();
  }
  return {};
}

Result<bool> Sample::HasField(const std::string& field) const {
  bool found = false;
  const search::SourceFilter only{.includes = {field}};
  MANX_TRY(Replay({}, size_, [&](const Page& page) -> Status {
    for (std::size_t i = 0; i < page.documents.size() && !found; ++i) {
      Buffer kept;
      MANX_TRY(only.Apply(Buffer(page.documents[i].source), kept));
      found = kept.view() != "{}";
    }
    return {};
  }));
  return found;
}

}  // namespace manx::app::tune
