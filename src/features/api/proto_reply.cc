#include "features/api/proto_reply.h"

#include <cstring>
#include <vector>

#include "features/api/proto_fields.h"
#include "net/grpc/fields.h"

namespace manx::features {
namespace {

using google::protobuf::io::CodedOutputStream;
using net::grpc::BytesTag;
using net::grpc::DoubleTag;
using net::grpc::PutBytesField;
using net::grpc::PutVarintField;
using net::grpc::VarintTag;
using Stamps = std::span<const OnlineValues::Stamp>;

// The tag and length of a Value, its own tag, and the longest varint.
constexpr std::size_t kNumberBytesMax = 13;
constexpr std::size_t kColumnHeadBytesMax = 12;

// Nearly every cell takes this path. `put` writes a number, and gives its end.
template <typename Put>
void PutNumbers(Buffer& out, const Column& column, std::uint32_t tag, const Put& put) {
  const std::size_t rows = column.size();
  const bool has_nulls = column.has_nulls();
  auto* next = reinterpret_cast<std::uint8_t*>(out.Prepare(rows * kNumberBytesMax));
  for (std::size_t row = 0; row < rows; ++row) {
    std::uint8_t* value = next + 2;
    std::uint8_t* end = value;
    if (!has_nulls || !column.IsNull(row)) {
      *value = static_cast<std::uint8_t>(tag);
      end = put(row, value + 1);
    }
    next[0] = BytesTag(proto::kValues);
    next[1] = static_cast<std::uint8_t>(end - value);
    next = end;
  }
  out.Commit(reinterpret_cast<const char*>(next));
}

// Writes the Value of a list that a column keeps as `stored`.
void PutList(Buffer& value, ValueType item, std::string_view stored, Buffer& list, Buffer& packed) {
  list.Clear();
  packed.Clear();
  ByteReader in(stored);
  if (item == ValueType::kString) {
    while (!in.done()) PutBytesField(list, proto::kItems, in.Text());
    return PutBytesField(value, proto::kStringList, list.view());
  }
  if (item == ValueType::kFloat) {
    if (!stored.empty()) PutBytesField(list, proto::kItems, stored);
    return PutBytesField(value, proto::kDoubleList, list.view());
  }
  while (!in.done()) PutVarint(packed, static_cast<std::uint64_t>(in.Signed()));
  if (!packed.empty()) PutBytesField(list, proto::kItems, packed.view());
  PutBytesField(value, item == ValueType::kBool ? proto::kBoolList : proto::kInt64List, list.view());
}

void PutValues(Buffer& out, const Column& column) {
  if (column.type() == ValueType::kFloat) {
    const auto put = [floats = column.floats()](std::size_t row, std::uint8_t* to) {
      std::memcpy(to, &floats[row], sizeof(double));
      return to + sizeof(double);
    };
    return PutNumbers(out, column, DoubleTag(proto::kDouble), put);
  }
  if (!column.holds_text()) {
    const auto put = [ints = column.ints()](std::size_t row, std::uint8_t* to) {
      return CodedOutputStream::WriteVarint64ToArray(static_cast<std::uint64_t>(ints[row]), to);
    };
    return PutNumbers(out, column, VarintTag(column.type() == ValueType::kBool ? proto::kBool : proto::kInt64), put);
  }
  Buffer value;
  Buffer list;
  Buffer packed;
  for (std::size_t row = 0; row < column.size(); ++row) {
    value.Clear();
    if (!column.IsNull(row)) {
      IsList(column.type()) ? PutList(value, ItemOf(column.type()), column.Text(row), list, packed)
                            : PutBytesField(value, proto::kString, column.Text(row));
    }
    PutBytesField(out, proto::kValues, value.view());
  }
}

void PutStatuses(Buffer& out, const Column& column, Stamps stamps) {
  const std::size_t rows = column.size();
  PutVarint(out, BytesTag(proto::kStatuses));
  PutVarint(out, rows);
  char* statuses = out.Extend(rows);
  std::memset(statuses, static_cast<int>(CellStatus::kPresent), rows);
  if (!column.has_nulls()) return;
  for (std::size_t row = 0; row < rows; ++row) {
    if (column.IsNull(row)) statuses[row] = static_cast<char>(stamps[row].status_of_null);
  }
}

Buffer ProtoTimestamps(Stamps stamps) {
  Buffer all;
  Buffer one;
  for (const OnlineValues::Stamp& stamp : stamps) {
    const std::int64_t seconds = UnixSeconds(stamp.time);
    const std::int64_t nanos = (Micros(stamp.time) - seconds * 1'000'000) * 1'000;
    one.Clear();
    if (seconds != 0) PutVarintField(one, proto::kSeconds, seconds);
    if (nanos != 0) PutVarintField(one, proto::kNanos, nanos);
    PutBytesField(all, proto::kEventTimestamps, one.view());
  }
  return all;
}

Buffer Metadata(std::span<const std::string> names) {
  Buffer list;
  for (const std::string& name : names) PutBytesField(list, proto::kItems, name);
  Buffer metadata;
  PutBytesField(metadata, proto::kFeatureNames, list.view());
  return metadata;
}

}  // namespace

Buffer WriteProtoReply(const Selection& selection, std::span<const std::string> names, const OnlineValues& values) {
  // All the columns of a view share their timestamps.
  const Buffer epoch = ProtoTimestamps(std::vector<OnlineValues::Stamp>(selection.row_count));
  std::vector<Buffer> timestamps;
  timestamps.reserve(values.stamps.size());
  for (const auto& stamps : values.stamps) timestamps.push_back(ProtoTimestamps(stamps));

  Buffer out;
  PutBytesField(out, proto::kMetadata, Metadata(names).view());
  std::size_t usual_bytes = names.size() * (selection.row_count * (kNumberBytesMax + 1) + kColumnHeadBytesMax);
  usual_bytes += selection.keys.size() * epoch.size();
  for (const Selection::Output& output : selection.outputs) usual_bytes += timestamps[output.view].size();
  out.Prepare(usual_bytes);

  // A column's length comes before it, so its cells are written here first.
  Buffer cells;
  const auto put_column = [&](const Column& column, Stamps stamps, const Buffer& times) {
    cells.Clear();
    PutValues(cells, column);
    PutStatuses(cells, column, stamps);
    PutVarint(out, BytesTag(proto::kResults));
    PutVarint(out, cells.size() + times.size());
    out.Append(cells.view());
    out.Append(times.view());
  };
  for (const Selection::KeyColumn& key : selection.keys) put_column(*key.values, {}, epoch);
  for (std::size_t i = 0; i < values.columns.size(); ++i) {
    const std::size_t view = selection.outputs[i].view;
    put_column(values.columns[i], values.stamps[view], timestamps[view]);
  }
  return out;
}

Buffer WriteProtoInfo(std::string_view version) {
  Buffer out;
  PutBytesField(out, proto::kVersion, version);
  return out;
}

}  // namespace manx::features
