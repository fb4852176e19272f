#include "features/cluster/intake.h"

#include <charconv>
#include <utility>

#include "features/topics/dead_letters.h"

namespace manx::features {
namespace {

// Each id takes a round of Paxos, so a longer run would hold back its first events for seconds.
constexpr std::size_t kIdRunMessages = 1024;
// A request's state must outlast any outage that falls between two of its messages.
constexpr Duration kBatchSlack = std::chrono::days(30);
constexpr std::size_t kDigestLetters = 32;

struct BatchRow {
  std::string digest;
  std::uint64_t row = 0;
};

std::optional<BatchRow> BatchRowOf(const kafka::Message& message) {
  const std::string_view text = message.Header(kBatchRowHeader);
  if (text.size() <= kDigestLetters + 1 || text[kDigestLetters] != ':') return std::nullopt;
  BatchRow found{std::string(text.substr(0, kDigestLetters))};
  std::from_chars(&text[kDigestLetters + 1], text.data() + text.size(), found.row);
  return found;
}

kafka::Reader::Options OptionsOf(const ClusterContext& context, const Source& source) {
  kafka::Reader::Options options{"stream:" + source.stream->name, source.topic,
                                 context.topics().Own(source.stream->name + ".intake")};
  if (!source.stream->id_field.empty()) options.run_messages = kIdRunMessages;
  return options;
}

}  // namespace

Intake::Intake(const ClusterContext& context, Source source)
    : context_(context),
      source_(std::move(source)),
      duplicates_(context.metrics.GetCounter("manx_kafka_duplicates_total",
                                             "Messages dropped for their id or Idempotency-Key.",
                                             {{"stream", source_.stream->name}})),
      reader_(context.topics().settings, OptionsOf(context, source_), *this, *context.admin, context.metrics) {}

Status Intake::Begin(kafka::Offsets& partitions) { return context_.database->Resume(source_.name, partitions); }

Status Intake::Take(const kafka::Run& run) {
  std::set<kafka::Offset> dropped;
  MANX_TRY(DropRepeatedRequests(run, dropped));
  MessageReader events(*source_.stream, context_.clock, MessageReader::Reading::kFirst, context_.limits.nesting_max);
  DeadLetters letters(source_.topic, run.partition);
  std::vector<kafka::Offset> offsets;
  std::vector<kafka::Offset> bad;
  for (const kafka::Message& message : run.messages) {
    if (dropped.contains(message.offset())) continue;
    const Status added = events.Add(message);
    (added ? offsets : bad).push_back(message.offset());
    if (!added) letters.Add(message, added.error());
  }
  MANX_TRY(DropSeenIds(run, events.batch().ids, offsets, dropped));
  const std::size_t duplicate_count = dropped.size();
  dropped.insert(bad.begin(), bad.end());
  MANX_TRY(letters.Send(context_.topics(), source_.stream->name, *context_.publisher, context_.metrics));
  MANX_TRY(context_.database->WriteDropped({source_.name, run.partition}, dropped));
  MANX_TRY(context_.database->WriteProgress(source_.name, run.partition, {run.next}));
  duplicates_.Add(duplicate_count);
  return {};
}

// A request's rows come in order, on one partition, and a failed try leaves any part of them. Only the next row that is
// due counts, so tries add up to the request exactly.
Status Intake::DropRepeatedRequests(const kafka::Run& run, std::set<kafka::Offset>& dropped) const {
  std::map<std::string, BatchState> batches;
  for (const kafka::Message& message : run.messages) {
    if (auto found = BatchRowOf(message)) batches.try_emplace(std::move(found->digest));
  }
  if (batches.empty()) return {};
  const Part part{source_.name, run.partition};
  const Duration window = source_.stream->id_window;
  MANX_TRY(context_.database->ReadBatches(part, run.messages.front().offset(), batches));
  for (const kafka::Message& message : run.messages) {
    const auto found = BatchRowOf(message);
    if (!found) continue;
    BatchState& state = batches[found->digest];
    if (found->row == 0 && (state.rows == 0 || ArrivalOf(message) - state.began >= window))
      state = {0, ArrivalOf(message)};
    if (found->row == state.rows) {
      ++state.rows;
    } else {
      dropped.insert(message.offset());
    }
  }
  return context_.database->WriteBatches(part, run.next, batches, window + kBatchSlack);
}

Status Intake::DropSeenIds(const kafka::Run& run, const Column& ids, std::span<const kafka::Offset> offsets,
                           std::set<kafka::Offset>& dropped) const {
  std::set<Hash128> seen;
  std::vector<std::pair<Hash128, kafka::Offset>> claims;
  for (std::size_t row = 0; row < ids.size(); ++row) {
    if (ids.IsNull(row)) continue;
    if (const Hash128 id = HashBytes128(ids.Text(row)); seen.insert(id).second) {
      claims.emplace_back(id, offsets[row]);
    } else {
      dropped.insert(offsets[row]);
    }
  }
  MANX_ASSIGN(const auto is_first,
              context_.database->ClaimIds({source_.name, run.partition}, claims, source_.stream->id_window));
  for (std::size_t i = 0; i < claims.size(); ++i) {
    if (!is_first[i]) dropped.insert(claims[i].second);
  }
  return {};
}

}  // namespace manx::features
