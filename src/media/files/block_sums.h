#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace manx::media {

// A checksum for each block of a file that comes in pieces, so that any range can be checked by itself.
class BlockSums {
 public:
  static constexpr std::uint64_t kBlockBytes = 64 << 10;

  BlockSums();
  BlockSums(const BlockSums& other);
  BlockSums& operator=(const BlockSums& other);
  ~BlockSums();

  void Add(std::string_view bytes);
  // Eight bytes each: the size so far, and then HashBytes() of each block.
  [[nodiscard]] std::string Encode() const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace manx::media
