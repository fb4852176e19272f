#include "features/cluster/flink/partials.h"

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "base/json_reader.h"
#include "base/text.h"
#include "features/topics/dead_letters.h"
#include "net/base64.h"

namespace manx::features::flink {
namespace {

// What a run holds of one partition of the stream's topic.
struct Share {
  Share(const ClusterContext& context, const Route& route)
      : newest(*route.source.stream, context.clock, MessageReader::Reading::kAgain, context.limits.nesting_max) {
    for (const PartialLayout::Entry& entry : route.partials.entries) statistics.emplace_back(entry.column.type);
  }

  MessageReader newest;
  std::vector<Column> statistics;
  std::vector<kafka::Offset> first_places;  // Of each partial tile's events.
  std::vector<kafka::Offset> offsets;

  std::deque<std::string> texts;
  std::vector<Written> whole;
  std::map<kafka::Offset, kafka::Offset> offsets_of_whole;  // By place.
};

Status AppendStatistic(Json root, const PartialLayout::Entry& entry, bool is_null, Column& column) {
  std::int64_t whole = 0;
  double number = 0;
  if (is_null) {
    column.AppendNull();
  } else if (column.type() == ValueType::kInt && root[entry.column.name].get(whole) == simdjson::SUCCESS) {
    column.AppendInt(whole);
  } else if (column.type() == ValueType::kFloat && root[entry.column.name].get(number) == simdjson::SUCCESS) {
    // Rounding may leave a sum of squares just below zero.
    column.AppendFloat(entry.statistic == PartialLayout::Statistic::kSquares ? std::max(number, 0.0) : number);
  } else {
    return InvalidArgument("the partial tile lacks {}", Quote(entry.column.name));
  }
  return {};
}

class RunReader {
 public:
  RunReader(const ClusterContext& context, const Route& route) : context_(context), route_(route) {}

  Status Add(const kafka::Message& message) {
    MANX_ASSIGN(const Json root, ParseJson(Buffer(message.value()), context_.limits.nesting_max));
    std::int64_t partition = 0;
    std::int64_t place = 0;
    std::int64_t micros = 0;
    std::string_view text;
    const bool is_whole = root["message"].get(text) == simdjson::SUCCESS;
    if (root["part"].get(partition) != simdjson::SUCCESS || root["place"].get(place) != simdjson::SUCCESS ||
        (!is_whole && root["newest"].get(text) != simdjson::SUCCESS) || !std::in_range<kafka::Partition>(partition)) {
      return InvalidArgument("this was not written by the job of `manx export flink-sql`");
    }
    const bool is_stamped =
        root["arrival"].get(micros) == simdjson::SUCCESS && Clock::CheckRange(TimeFromMicros(micros));
    const Time arrival = is_stamped ? TimeFromMicros(micros) : message.time();
    Share& share = shares_.try_emplace(static_cast<kafka::Partition>(partition), context_, route_).first->second;
    if (!is_whole) return AddTile(root, text, arrival, place, message.offset(), share);
    auto bytes = net::DecodeBase64(text);
    if (!bytes) return InvalidArgument("the member 'message' is not base64");
    share.whole.push_back({place, share.texts.emplace_back(std::move(*bytes)), arrival});
    share.offsets_of_whole[place] = message.offset();
    return {};
  }

  Result<Shuffle> Finish() && {
    const SourceLog log(context_, route_.source);
    const std::vector<std::string> key = KeyNames(route_.view());
    Shuffle all(route_);
    for (auto& [partition, share] : shares_) {
      MANX_ASSIGN(Placed events, log.EventsOf(partition, share.whole, key));
      for (kafka::Offset& offset : events.offsets) offset = share.offsets_of_whole[offset];
      all.events.Append(events);

      // A tile goes with the first of its events that was erased.
      Placed tiles{std::move(share.newest).Finish(), std::move(share.first_places)};
      MANX_ASSIGN(const std::vector<std::size_t> rows, log.Surviving(partition, tiles, route_.fields(), key));
      tiles.batch.columns.insert(tiles.batch.columns.end(), share.statistics.begin(), share.statistics.end());
      tiles.offsets = std::move(share.offsets);
      std::vector<std::size_t> kept;
      std::ranges::copy_if(rows, std::back_inserter(kept), [&](std::size_t row) { return tiles.offsets[row] >= 0; });
      all.partials.Append(tiles.Select(kept));
    }
    return all;
  }

 private:
  Status AddTile(Json root, std::string_view newest, Time arrival, kafka::Offset place, kafka::Offset offset,
                 Share& share) {
    MANX_TRY(share.newest.Add(newest, arrival));
    const std::size_t row = share.offsets.size();
    Status read;
    for (std::size_t i = 0; i < share.statistics.size(); ++i) {
      const PartialLayout::Entry& entry = route_.partials.entries[i];
      const bool is_null = i > 0 && share.newest.batch().columns[entry.field].IsNull(row);
      if (Status added = AppendStatistic(root, entry, is_null, share.statistics[i]); !added) {
        share.statistics[i].AppendNull();
        read = std::move(added);
      }
    }
    share.first_places.push_back(place);
    share.offsets.push_back(read ? offset : -1);  // Its event cannot be taken back, so Finish() leaves it out.
    return read;
  }

  const ClusterContext& context_;
  const Route& route_;
  std::map<kafka::Partition, Share> shares_;
};

}  // namespace

Result<Shuffle> ReadPartials(const ClusterContext& context, const Route& route, const kafka::Run& run) {
  RunReader reader(context, route);
  DeadLetters letters(route.split_topic, run.partition);
  for (const kafka::Message& message : run.messages) {
    if (const Status added = reader.Add(message); !added) letters.Add(message, added.error());
  }
  MANX_ASSIGN(Shuffle all, std::move(reader).Finish());
  MANX_TRY(letters.Send(context.topics(), route.source.stream->name, *context.publisher, context.metrics));
  for (const auto& [kind, placed] : {std::pair("tile", &all.partials), std::pair("event", &all.events)}) {
    context.metrics
        .GetCounter("manx_flink_messages_total", "Partial tiles, and events that Flink passed on whole.",
                    {{"view", route.view().name}, {"kind", kind}})
        .Add(placed->offsets.size());
  }
  return all;
}

}  // namespace manx::features::flink
