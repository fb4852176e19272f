#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace manx::media {

// What the bytes of a file so far say about it, in a form that another node can go on from.
class Fingerprint {
 public:
  Fingerprint();
  // From what Saved() gave; nothing stands for no bytes.
  static Result<Fingerprint> Load(std::string_view saved);

  void Add(std::string_view bytes);

  [[nodiscard]] std::string Saved() const { return state_ + head_; }
  [[nodiscard]] std::uint64_t size() const;
  [[nodiscard]] std::string Md5() const;        // In hexadecimal.
  [[nodiscard]] std::string_view Mime() const;  // Empty when the first bytes do not tell.

 private:
  std::string state_;
  std::string head_;
};

}  // namespace manx::media
