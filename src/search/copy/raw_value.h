#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace manx::search::copy {

// A view of JSON as its text, so that sources pass byte for byte, with numbers of any size. Nothing is validated: what
// is missing, or not of the kind asked for, reads as absent. Each look-up walks the whole value.
class RawValue {
 public:
  RawValue() = default;
  explicit RawValue(std::string_view json);

  [[nodiscard]] bool present() const { return !json_.empty(); }
  [[nodiscard]] bool is_object() const { return json_.starts_with('{'); }
  [[nodiscard]] std::string_view json() const { return json_; }

  RawValue operator[](std::string_view key) const;
  [[nodiscard]] std::vector<std::pair<std::string, RawValue>> Members() const;
  [[nodiscard]] std::vector<RawValue> Items() const;
  // A string's content, or any other value as it is spelled.
  [[nodiscard]] std::string Text() const;
  [[nodiscard]] std::optional<std::uint64_t> Count() const;

  // The object, or an empty one, with the member `key` set to the JSON `value`; or without it, if `value` is empty.
  [[nodiscard]] std::string With(std::string_view key, std::string_view value) const;

 private:
  std::string_view json_;
};

std::string JsonString(std::string_view text);

}  // namespace manx::search::copy
