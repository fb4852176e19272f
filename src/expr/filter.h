#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/column.h"
#include "base/result.h"

namespace manx::expr {

// A compiled `where`: a condition on an event's fields. Immutable, cheap to copy, and safe to use from any thread.
class Filter {
 public:
  // Fails, with the position, on bad syntax, an unknown field, a clash of types, and age(), which would make a stored
  // event's answer change.
  static Result<Filter> Compile(std::string_view text, std::span<const Field> fields);

  // Appends the rows in [begin, end) for which the condition is true (not false, not null) to `rows`, in order.
  // `columns` are those of the fields given to Compile().
  void Select(std::span<const Column> columns, std::size_t begin, std::size_t end,
              std::vector<std::uint32_t>& rows) const;

  // The positions of the fields that it reads, ascending.
  [[nodiscard]] std::span<const std::size_t> fields_read() const;

 private:
  struct Compiled;
  explicit Filter(std::shared_ptr<const Compiled> compiled);

  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace manx::expr
