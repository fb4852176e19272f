#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace manx::features {

// A view of values that lie one after another in a summary's state, at any alignment.
template <typename T>
class StoredArray {
 public:
  StoredArray() = default;
  explicit StoredArray(std::string_view bytes) : bytes_(bytes) {}
  // Takes the next `count` values from `in`.
  StoredArray(ByteReader& in, std::size_t count) : bytes_(in.Bytes(count * sizeof(T))) {}

  [[nodiscard]] std::size_t size() const { return bytes_.size() / sizeof(T); }
  T operator[](std::size_t index) const { return LoadBytes<T>(bytes_.data() + index * sizeof(T)); }
  [[nodiscard]] std::string_view Bytes(std::size_t begin, std::size_t end) const {
    return bytes_.substr(begin * sizeof(T), (end - begin) * sizeof(T));
  }

  // How many values pass `test`. Those that do must come first.
  template <typename Test>
  [[nodiscard]] std::size_t CountWhile(Test test) const {
    std::size_t low = 0;
    for (std::size_t high = size(); low < high;) {
      const std::size_t middle = (low + high) / 2;
      test((*this)[middle]) ? low = middle + 1 : high = middle;
    }
    return low;
  }

  // The first `count` values, with room for `room` more.
  [[nodiscard]] std::vector<T> Copy(std::size_t count, std::size_t room) const {
    std::vector<T> values;
    values.reserve(count + room);
    values.resize(count);
    Bytes(0, count).copy(reinterpret_cast<char*>(values.data()), count * sizeof(T));
    return values;
  }

 private:
  std::string_view bytes_;
};

// Returns the end of the copy. std::ranges::copy would go byte by byte under g++ 12.
inline char* CopyBytes(std::string_view bytes, char* to) { return to + bytes.copy(to, bytes.size()); }

template <typename T>
std::string_view ArrayBytes(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

}  // namespace manx::features
