#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "base/interruption.h"
#include "search/copy/documents.h"
#include "search/copy/index_reader.h"

namespace manx::app::tune {

// The documents that every layout gets, kept in a file of their own.
class Sample {
 public:
  Sample(std::filesystem::path spool, std::uint64_t size_max) : spool_(std::move(spool)), size_max_(size_max) {}

  // Picks evenly at random. It lists every id, and reads only the chosen documents.
  Status Draw(search::copy::IndexReader& index, std::uint64_t seed);
  // Takes the first documents of a file, and counts the rest.
  Status Read(const std::string& file, const Interruption& interruption);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  // Of the index or file that it stands for.
  [[nodiscard]] std::uint64_t whole_size() const { return whole_size_; }

  // In pages of at most `page_size`, with the fields `without` taken out of the sources.
  Status Replay(const std::vector<std::string>& without, std::uint64_t page_size,
                const search::copy::PageVisitor& visit) const;
  Result<bool> HasField(const std::string& field) const;

 private:
  void Begin();
  void Add(std::string_view id, std::string_view source);
  Status End();

  const std::filesystem::path spool_;
  const std::uint64_t size_max_;
  std::ofstream out_;
  std::uint64_t size_ = 0;
  std::uint64_t whole_size_ = 0;
};

}  // namespace manx::app::tune
