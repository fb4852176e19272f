#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "base/result.h"
#include "load/plan/plan.h"

namespace manx::load {

// Reads HTTP/1.1 replies as they arrive, one after another. It keeps only as much of a body as it has to look at.
class ReplyReader {
 public:
  static constexpr std::size_t kKeptBytesMax = 1 << 20;

  ReplyReader();
  ~ReplyReader();

  void Begin(bool is_for_head, bool wants_body);
  // True once the reply is whole. Empty `bytes` say that the connection has ended.
  Result<bool> Feed(std::string_view bytes);

  // These describe a whole reply.
  [[nodiscard]] int status() const;
  [[nodiscard]] bool keeps_connection() const;
  [[nodiscard]] std::string_view body() const;
  // From Server-Timing, or else from a JSON body's `took`.
  [[nodiscard]] std::optional<Nanos> ServerTime() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace manx::load
