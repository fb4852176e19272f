#include "postgres/values.h"

#include <libpq-fe.h>

#include <cstdlib>
#include <vector>

#include "base/check.h"

namespace manx::postgres {
namespace {

// The numbers of built-in types, from pg_type.
constexpr Oid kBool = 16;
constexpr Oid kBytea = 17;
constexpr Oid kInt8 = 20;
constexpr Oid kInt2 = 21;
constexpr Oid kInt4 = 23;
constexpr Oid kText = 25;
constexpr Oid kByteaArray = 1001;
constexpr Oid kTextArray = 1009;
constexpr Oid kInt8Array = 1016;

std::string BigEndian(std::uint64_t number, std::size_t width) {
  std::string bytes(width, '\0');
  for (std::size_t i = width; i-- > 0; number >>= 8) bytes[i] = static_cast<char>(number);
  return bytes;
}

std::string ArrayOf(Oid item_type, std::span<const std::string> items) {
  // One dimension, no NULLs, the items' type, the length, the first index.
  std::string bytes;
  for (const std::uint64_t word : std::initializer_list<std::uint64_t>{1, 0, item_type, items.size(), 1})
    bytes += BigEndian(word, 4);
  for (const std::string& item : items) bytes.append(BigEndian(item.size(), 4)).append(item);
  return bytes;
}

}  // namespace

Value::Value(std::string_view text) : Value(kText, std::string(text)) {}

Value Value::Flag(bool is_true) { return {kBool, std::string(1, static_cast<char>(is_true))}; }

Value Value::Integer(std::int64_t number) { return {kInt8, BigEndian(static_cast<std::uint64_t>(number), 8)}; }

Value Value::Bytes(std::string_view bytes) { return {kBytea, std::string(bytes)}; }

Value Value::TextList(std::span<const std::string> items) { return {kTextArray, ArrayOf(kText, items)}; }

Value Value::BytesList(std::span<const std::string> items) { return {kByteaArray, ArrayOf(kBytea, items)}; }

Value Value::IntList(std::span<const std::int64_t> numbers) {
  std::vector<std::string> items;
  items.reserve(numbers.size());
  for (const std::int64_t number : numbers) items.push_back(BigEndian(static_cast<std::uint64_t>(number), 8));
  return {kInt8Array, ArrayOf(kInt8, items)};
}

Rows::Rows(pg_result* result) : result_(result, PQclear) {}

std::size_t Rows::size() const { return static_cast<std::size_t>(PQntuples(result_.get())); }

std::uint64_t Rows::affected() const { return std::strtoull(PQcmdTuples(result_.get()), nullptr, 10); }

bool Rows::IsNull(std::size_t row, int column) const {
  MANX_CHECK(row < size() && column < PQnfields(result_.get()));
  return PQgetisnull(result_.get(), static_cast<int>(row), column) != 0;
}

std::string_view Rows::Text(std::size_t row, int column) const {
  if (IsNull(row, column)) return {};
  return {PQgetvalue(result_.get(), static_cast<int>(row), column),
          static_cast<std::size_t>(PQgetlength(result_.get(), static_cast<int>(row), column))};
}

std::int64_t Rows::Int(std::size_t row, int column) const {
  const Oid type = PQftype(result_.get(), column);
  MANX_CHECK(type == kInt8 || type == kInt4 || type == kInt2);
  const std::string_view bytes = Text(row, column);
  std::uint64_t number = !bytes.empty() && (bytes[0] & 0x80) != 0 ? ~std::uint64_t{0} : 0;
  for (const char byte : bytes) number = number << 8 | static_cast<unsigned char>(byte);
  return static_cast<std::int64_t>(number);
}

bool Rows::Bool(std::size_t row, int column) const {
  MANX_CHECK(PQftype(result_.get(), column) == kBool);
  return Text(row, column) == "\1";
}

}  // namespace manx::postgres
