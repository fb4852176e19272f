// multipart/form-data, read as it arrives.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace manx::net {

// A parameter of a header such as `form-data; name="a"`, unquoted.
std::optional<std::string> HeaderParameter(std::string_view header, std::string_view name);
// From a Content-Disposition header, in UTF-8.
std::optional<std::string> FileNameOf(std::string_view disposition);

// Holds a part's headers, and otherwise no more than a boundary's length. Feed() it, then call Next() until that gives
// nothing.
class MultipartParser {
 public:
  struct Item {
    enum class Kind { kBegin, kData, kEnd };

    Kind kind;
    std::string_view data;  // Valid until the next Feed().
    std::string name;       // This and the next come with kBegin.
    std::optional<std::string> filename;
  };

  // Fails unless `content_type` names a boundary.
  static Result<MultipartParser> For(std::string_view content_type);

  void Feed(std::string_view bytes);
  Result<std::optional<Item>> Next();
  // Whether the closing boundary has come.
  [[nodiscard]] bool done() const { return state_ == State::kDone; }

 private:
  enum class State { kPreamble, kAfterBoundary, kData, kDone };

  explicit MultipartParser(std::string delimiter) : delimiter_(std::move(delimiter)) {}

  [[nodiscard]] std::string_view rest() const { return std::string_view(input_).substr(used_); }
  Result<std::optional<Item>> ReadHeaders();

  std::string delimiter_;
  std::string input_ = "\r\n";  // So that the first boundary looks like the others.
  std::size_t used_ = 0;
  State state_ = State::kPreamble;
};

}  // namespace manx::net
