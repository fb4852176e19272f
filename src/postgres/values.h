// What goes into a statement and what comes out, in PostgreSQL's binary forms.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

struct pg_result;

namespace manx::postgres {

// A parameter: text, bigint, boolean or NULL. It holds a copy.
// `text` takes neither NUL nor broken UTF-8, so names and ids from users belong in Bytes().
class Value {
 public:
  // NOLINTBEGIN(google-explicit-constructor): parameters are written as a braced list.
  Value(std::nullopt_t /*null*/) {}
  Value(std::string_view text);
  Value(const std::string& text) : Value(std::string_view(text)) {}
  Value(const char* text) : Value(std::string_view(text)) {}
  template <std::integral T>
  Value(T number) : Value(std::same_as<T, bool> ? Flag(number != T{}) : Integer(static_cast<std::int64_t>(number))) {}
  // NOLINTEND(google-explicit-constructor)

  static Value Bytes(std::string_view bytes);                   // bytea
  static Value TextList(std::span<const std::string> items);    // text[]
  static Value BytesList(std::span<const std::string> items);   // bytea[]
  static Value IntList(std::span<const std::int64_t> numbers);  // bigint[]

 private:
  friend class Connection;
  Value(unsigned type, std::string bytes) : type_(type), bytes_(std::move(bytes)) {}
  static Value Flag(bool is_true);
  static Value Integer(std::int64_t number);

  unsigned type_ = 0;
  std::optional<std::string> bytes_;
};

// A statement's answer. Views last as long as it does.
class Rows {
 public:
  explicit Rows(pg_result* result);

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] bool empty() const { return size() == 0; }
  // How many rows an INSERT, UPDATE or DELETE touched.
  [[nodiscard]] std::uint64_t affected() const;

  [[nodiscard]] bool IsNull(std::size_t row, int column) const;
  // Of text or bytea. NULL is empty.
  [[nodiscard]] std::string_view Text(std::size_t row, int column) const;
  // Of smallint, integer or bigint; a sum() needs a cast to one. NULL is 0.
  [[nodiscard]] std::int64_t Int(std::size_t row, int column) const;
  [[nodiscard]] bool Bool(std::size_t row, int column) const;

 private:
  std::unique_ptr<pg_result, void (*)(pg_result*)> result_;
};

}  // namespace manx::postgres
