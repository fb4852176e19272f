#include "cql/wire.h"

#include "base/bytes.h"

namespace manx::cql {
namespace {

constexpr char kRequestVersion = 0x04;
constexpr char kReplyVersion = static_cast<char>(0x84);
constexpr std::size_t kHeadBytes = 9;
constexpr int kTypeDepthMax = 16;
constexpr std::int32_t kPageRows = 5000;

constexpr std::int64_t kRowsResult = 2;
constexpr std::int64_t kPreparedResult = 4;
constexpr std::int64_t kOneTable = 1;
constexpr std::int64_t kMorePages = 2;
constexpr std::int64_t kNoMetadata = 4;

void Put(std::string& out, std::int64_t value, int bytes) {
  for (int shift = 8 * (bytes - 1); shift >= 0; shift -= 8) out += static_cast<char>(value >> shift);
}

void PutCounted(std::string& out, std::string_view bytes, int count_bytes) {
  Put(out, std::ssize(bytes), count_bytes);
  out += bytes;
}

void PutParameters(std::string& out, const Values& values, std::string_view paging_state) {
  constexpr int kLocalQuorum = 6;
  constexpr int kLocalSerial = 9;
  constexpr int kValuesPageSizeAndSerial = 0x01 | 0x04 | 0x10;
  constexpr int kPagingState = 0x08;
  Put(out, kLocalQuorum, 2);
  Put(out, kValuesPageSizeAndSerial | (paging_state.empty() ? 0 : kPagingState), 1);
  Put(out, std::ssize(values), 2);
  for (const std::string& value : values) PutCounted(out, value, 4);
  Put(out, kPageRows, 4);
  if (!paging_state.empty()) PutCounted(out, paging_state, 4);
  Put(out, kLocalSerial, 2);
}

class Decoder : public ByteReader {
 public:
  using ByteReader::ByteReader;

  std::int64_t Int() { return NumberOf(Bytes(4)); }
  std::size_t Short() { return static_cast<std::uint16_t>(NumberOf(Bytes(2))); }
  std::string_view String() { return Bytes(Short()); }
  std::string_view Value() { return Bytes(static_cast<std::size_t>(std::max<std::int64_t>(Int(), 0))); }

  void SkipColumns(std::int64_t flags, std::int64_t count) {
    if ((flags & kOneTable) != 0) SkipStrings(2);
    for (; count > 0 && ok(); --count) {
      SkipStrings((flags & kOneTable) != 0 ? 1 : 3);
      SkipType(0);
    }
  }

 private:
  void SkipStrings(int count) {
    for (; count > 0; --count) String();
  }

  void SkipType(int depth) {
    enum : std::size_t { kCustom = 0, kList = 0x20, kMap = 0x21, kSet = 0x22, kUserType = 0x30, kTuple = 0x31 };
    if (depth > kTypeDepthMax) Bytes(rest().size() + 1);
    const std::size_t type = Short();
    SkipStrings(type == kCustom ? 1 : type == kUserType ? 2 : 0);
    std::size_t inner = type == kMap ? 2 : type == kList || type == kSet ? 1 : 0;
    if (type == kUserType || type == kTuple) inner = Short();
    for (; inner > 0 && ok(); --inner) {
      if (type == kUserType) String();
      SkipType(depth + 1);
    }
  }
};

Failure Garbled() { return Fail(ErrorCode::kUnavailable, "its reply is not of CQL's protocol, version 4"); }

}  // namespace

std::string Int(std::int32_t value) { return BigInt(value).substr(4); }

std::string BigInt(std::int64_t value) {
  std::string bytes;
  Put(bytes, value, 8);
  return bytes;
}

std::int64_t NumberOf(std::string_view bytes) {
  std::uint64_t value = !bytes.empty() && static_cast<signed char>(bytes.front()) < 0 ? ~std::uint64_t{0} : 0;
  for (const char byte : bytes) value = value << 8 | static_cast<std::uint8_t>(byte);
  return static_cast<std::int64_t>(value);
}

Values ItemsOf(std::string_view bytes) {
  Decoder in(bytes);
  Values items;
  for (std::int64_t left = in.Int(); left > 0 && !in.done(); --left) items.emplace_back(in.Value());
  return items;
}

Result<std::optional<Frame>> Frame::Take(std::string_view& bytes) {
  constexpr int kWarnings = 0x08;
  if (!bytes.empty() && bytes[0] != kReplyVersion) return Garbled();
  if (bytes.size() < kHeadBytes) return std::nullopt;
  const auto size = static_cast<std::size_t>(NumberOf(bytes.substr(5, 4)));
  // Compression, tracing and custom payloads were not asked for.
  if (size > kBodyBytesMax || (bytes[1] & ~kWarnings) != 0) return Garbled();
  if (bytes.size() < kHeadBytes + size) return std::nullopt;
  Decoder body(bytes.substr(kHeadBytes, size));
  for (std::size_t left = bytes[1] == kWarnings ? body.Short() : 0; left > 0; --left) body.String();
  if (!body.ok()) return Garbled();
  Frame frame{static_cast<Opcode>(bytes[4]), std::string(body.rest()),
              static_cast<std::int16_t>(NumberOf(bytes.substr(2, 2)))};
  bytes.remove_prefix(kHeadBytes + size);
  return frame;
}

void Frame::AppendTo(std::string& out) const {
  out += {kRequestVersion, '\0'};
  Put(out, stream, 2);
  out += static_cast<char>(opcode);
  PutCounted(out, body, 4);
}

Frame Startup() {
  Frame frame{Opcode::kStartup};
  Put(frame.body, 2, 2);
  for (const char* text : {"CQL_VERSION", "3.0.0", "DRIVER_NAME", "manx"}) PutCounted(frame.body, text, 2);
  return frame;
}

Frame PasswordResponse(std::string_view user, std::string_view password) {
  Frame frame{Opcode::kAuthResponse};
  PutCounted(frame.body, fmt::format("{0}{1}{0}{2}", '\0', user, password), 4);
  return frame;
}

Frame Prepare(std::string_view statement) {
  Frame frame{Opcode::kPrepare};
  PutCounted(frame.body, statement, 4);
  return frame;
}

Frame Query(std::string_view statement, std::string_view paging_state) {
  Frame frame{Opcode::kQuery};
  PutCounted(frame.body, statement, 4);
  PutParameters(frame.body, {}, paging_state);
  return frame;
}

Frame Execute(std::string_view id, const Values& values, std::string_view paging_state) {
  Frame frame{Opcode::kExecute};
  PutCounted(frame.body, id, 2);
  PutParameters(frame.body, values, paging_state);
  return frame;
}

Failure UnexpectedReply(const Frame& frame) {
  constexpr std::int64_t kUnprepared = 0x2500;
  if (frame.opcode != Opcode::kError) return Garbled();
  Decoder in(frame.body);
  const std::int64_t code = in.Int();
  // The server's own fault is 0, and the codes from 0x1000 to 0x1FFF are those of overload, outage and timeouts.
  const bool may_pass = code == 0 || code >> 12 == 1;
  return Fail(code == kUnprepared ? ErrorCode::kNotFound
              : may_pass          ? ErrorCode::kUnavailable
                                  : ErrorCode::kConflict,
              "{}", in.String());
}

Result<Prepared> ReadPrepared(const Frame& frame) {
  Decoder in(frame.body);
  if (frame.opcode != Opcode::kResult || in.Int() != kPreparedResult) return UnexpectedReply(frame);
  Prepared prepared{std::string(in.String())};
  in.Int();
  const std::int64_t value_count = in.Int();
  for (std::int64_t left = in.Int(); left > 0 && in.ok(); --left) {
    if (std::cmp_greater_equal(prepared.key_values.emplace_back(in.Short()), value_count)) return Garbled();
  }
  if (!in.ok()) return Garbled();
  return prepared;
}

Result<Page> ReadPage(const Frame& frame) {
  if (frame.opcode != Opcode::kResult) return UnexpectedReply(frame);
  Decoder in(frame.body);
  Page page;
  if (in.Int() == kRowsResult) {
    const std::int64_t flags = in.Int();
    const std::int64_t columns = in.Int();
    if ((flags & kMorePages) != 0) page.paging_state = in.Value();
    if ((flags & kNoMetadata) == 0) in.SkipColumns(flags, columns);
    if (columns <= 0) return Garbled();
    for (std::int64_t left = in.Int(); left > 0 && in.ok(); --left) {
      Values& row = page.rows.emplace_back();
      while (std::ssize(row) < columns && in.ok()) row.emplace_back(in.Value());
    }
  }
  if (!in.ok()) return Garbled();
  return page;
}

}  // namespace manx::cql
