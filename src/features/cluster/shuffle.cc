#include "features/cluster/shuffle.h"

#include <utility>

#include "base/bytes.h"
#include "events/batch_codec.h"

namespace manx::features {
namespace {

constexpr char kShuffleVersion = 1;

// A stream's field may have any name, so these get a mark that a partial tile's other columns lack.
std::vector<Field> Named(const Route& route, bool are_partials) {
  std::vector<Field> named;
  for (const Field& field : route.fields()) named.push_back({"." + field.name, field.type});
  if (!are_partials) return named;
  for (const PartialLayout::Entry& entry : route.partials.entries) named.push_back(entry.column);
  return named;
}

std::vector<bool> Wanted(const ViewConfig& view, std::size_t stream_fields, std::size_t all_fields) {
  std::vector<bool> wanted(stream_fields);
  MarkFieldsRead(view, wanted);
  wanted.resize(all_fields, true);
  return wanted;
}

void PutPlaced(Buffer& out, const Placed& placed, std::span<const Field> fields, const std::vector<bool>& wanted) {
  PutVarint(out, placed.offsets.size());
  if (placed.offsets.empty()) return;
  kafka::Offset previous = 0;
  for (const kafka::Offset offset : placed.offsets) PutSigned(out, offset - std::exchange(previous, offset));
  events::Batch slim({});
  slim.times = placed.batch.times;
  slim.arrival = slim.times.front();
  std::vector<Field> kept;
  for (std::size_t field = 0; field < fields.size(); ++field) {
    if (!wanted[field]) continue;
    kept.push_back(fields[field]);
    slim.columns.push_back(placed.batch.columns[field]);
  }
  Buffer record;
  events::EncodeBatch(slim, kept, "", record);
  PutText(out, record.view());
}

Status ReadPlaced(ByteReader& in, std::span<const Field> fields, Placed& placed) {
  kafka::Offset offset = 0;
  for (std::uint64_t left = in.Varint(); left > 0 && in.ok(); --left) placed.offsets.push_back(offset += in.Signed());
  if (placed.offsets.empty()) return {};
  MANX_ASSIGN(events::Record record, events::DecodeBatch(in.Text(), fields, std::vector(fields.size(), true)));
  placed.batch = std::move(record.batch);
  return {};
}

}  // namespace

kafka::Partition PartitionOfKey(std::string_view key, std::int32_t partitions) {
  return static_cast<kafka::Partition>(HashBytes(key) % static_cast<std::uint64_t>(partitions));
}

Shuffle::Shuffle(const Route& route)
    : events{events::Batch(route.fields())}, partials{events::Batch(Named(route, true))} {}

std::string Shuffle::Encode(const Route& route) const {
  Buffer out;
  out.Append(kShuffleVersion);
  PutSigned(out, source);
  PutSigned(out, source_next);
  for (const Placed* placed : {&events, &partials}) {
    const std::vector<Field> named = Named(route, placed == &partials);
    PutPlaced(out, *placed, named, Wanted(route.view(), route.fields().size(), named.size()));
  }
  for (const std::string& key : erased) PutText(out, key);
  return std::string(out.view());
}

Result<Shuffle> Shuffle::Decode(std::string_view bytes, const Route& route) {
  const auto unreadable = [&] {
    return Fail(ErrorCode::kCorrupt, "a record in the topic of the view '{}' is damaged, or of a newer format",
                route.view().name);
  };
  ByteReader in(bytes);
  if (in.Fixed<char>() != kShuffleVersion) return unreadable();
  Shuffle shuffle(route);
  shuffle.source = static_cast<kafka::Partition>(in.Signed());
  shuffle.source_next = in.Signed();
  for (Placed* placed : {&shuffle.events, &shuffle.partials}) {
    MANX_TRY(ReadPlaced(in, Named(route, placed == &shuffle.partials), *placed));
    if (placed->batch.size() != placed->offsets.size()) return unreadable();
  }
  while (!in.done()) shuffle.erased.emplace_back(in.Text());
  if (!in.ok()) return unreadable();
  return shuffle;
}

}  // namespace manx::features
