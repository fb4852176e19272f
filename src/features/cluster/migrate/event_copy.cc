#include "features/cluster/migrate/event_copy.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/bytes.h"
#include "base/text.h"

namespace manx::features {
namespace {

constexpr std::size_t kSendBytes = std::size_t{1} << 20;
constexpr std::size_t kScanBytes = std::size_t{4} << 20;
constexpr std::size_t kClaimsMax = 256;

// What a partition of the topic holds.
struct Arrivals {
  // Where the message `number` lies, or would come.
  [[nodiscard]] kafka::Offset OffsetOf(kafka::Offset number) const {
    for (const kafka::Offset offset : dropped) number += offset <= number ? 1 : 0;
    return number;
  }

  kafka::Offset count = 0;
  kafka::Offset end = 0;
  std::set<kafka::Offset> dropped;
  bool has_others = false;
};

class Copier {
 public:
  Copier(const ClusterContext& context, const Source& source, const StoredLog& log, std::size_t partitions)
      : context_(context), source_(source), log_(log), totals_(partitions), arrivals_(partitions) {}

  Result<EventCopy> Run() {
    MANX_TRY(Survey());
    MANX_TRY(Scan());
    if (!IsWhole() && std::ranges::any_of(arrivals_, &Arrivals::has_others)) {
      return Fail(ErrorCode::kConflict,
                  "the topic {} holds messages that are not a copy of this log; name a new topic in "
                  "cluster.kafka.topics, or for a pushed view a new `prefix`",
                  Quote(source_.topic));
    }
    if (!IsWhole()) {
      MANX_TRY(Send());
      MANX_TRY(Scan());
    }
    if (!IsWhole()) return Fail(ErrorCode::kConflict, "others wrote to the topic {} meanwhile", Quote(source_.topic));

    EventCopy copy{digest_};
    for (kafka::Partition partition = 0; const Arrivals& arrivals : arrivals_) {
      copy.in_folder += totals_[partition];
      copy.arrived += arrivals.count;
      copy.is_in_use |= arrivals.has_others;
      MANX_TRY(context_.database->WriteDropped({source_.name, partition}, arrivals.dropped));
      copy.ends[partition++] = arrivals.end;
    }
    MANX_ASSIGN(const bool has_other_erasures, CopyErasures());
    copy.is_in_use |= has_other_erasures;
    if (!copy.is_in_use) MANX_TRY(CopyClaims());
    MANX_TRY(context_.database->WriteCompleteSince(source_.name, log_.complete_since()));
    // The log has been through an intake of its own, which may have let an id come again after its window.
    for (const auto& [partition, end] : copy.ends)
      MANX_TRY(context_.database->WriteProgress(source_.name, partition, {end}));
    return copy;
  }

 private:
  using Visit = std::function<Status(storage::Sequence sequence, kafka::Offset number, kafka::Outgoing& message)>;

  [[nodiscard]] kafka::Partition PartitionOf(std::string_view key) const {
    return kafka::PartitionOf(key, static_cast<std::int32_t>(totals_.size()));
  }

  [[nodiscard]] bool IsWhole() const { return std::ranges::equal(totals_, arrivals_, {}, {}, &Arrivals::count); }

  Status ForEachMessage(const Visit& visit) const {
    const events::StreamConfig& stream = *source_.stream;
    std::vector<kafka::Offset> numbers(totals_.size());
    return log_.ForEach([&](storage::Sequence sequence, const events::Record& record) -> Status {
      MANX_ASSIGN(auto messages, MessagesOf(record.batch, stream, std::to_string(sequence)));
      for (std::size_t row = 0; kafka::Outgoing & message : messages) {
        const Time arrival = stream.time_field.empty() ? record.batch.times[row++] : record.batch.arrival;
        message.headers = {{kArrivalHeader, std::to_string(Micros(arrival))}};
        message.partition = PartitionOf(message.key);
        MANX_TRY(visit(sequence, numbers[*message.partition]++, message));
      }
      return {};
    });
  }

  Status Survey() {
    for (const auto& erasure : log_.LastingErasures()) counts_before_[erasure->position];
    auto unreached = counts_before_.begin();
    Hash128 digest{};
    MANX_TRY(ForEachMessage([&](storage::Sequence sequence, kafka::Offset, const kafka::Outgoing& message) {
      for (; unreached != counts_before_.end() && unreached->first <= sequence; ++unreached)
        unreached->second = totals_;
      ++totals_[*message.partition];
      digest = HashBytes128(
          fmt::format("{}{} {} {}", BytesOf(digest), *message.partition, message.headers[0].second, message.value));
      return Status();
    }));
    for (; unreached != counts_before_.end(); ++unreached) unreached->second = totals_;
    digest_ = fmt::format("{:016x}{:016x}", digest.high, digest.low);
    return {};
  }

  // Flink tells repeats by this header, whatever their partition.
  [[nodiscard]] std::string RowPrefix(kafka::Partition partition) const {
    return fmt::format("{:.28}{:04x}:", digest_, partition);
  }

  // Goes on from where the last one ended.
  Status Scan() {
    MANX_ASSIGN(const kafka::Offsets starts, context_.admin->Starts(source_.topic));
    MANX_ASSIGN(const kafka::Offsets ends, context_.eager_admin->Ends(source_.topic));
    for (kafka::Partition partition = 0; std::cmp_less(partition, arrivals_.size()); ++partition) {
      Arrivals& arrivals = arrivals_[partition];
      const std::string prefix = RowPrefix(partition);
      const kafka::Offset end = kafka::OffsetOf(ends, partition);
      arrivals.has_others |= kafka::OffsetOf(starts, partition) > arrivals.end;
      while (!arrivals.has_others && arrivals.end < end) {
        MANX_ASSIGN(const kafka::Run run,
                    context_.scanner->Read(source_.topic, partition, arrivals.end, end, kScanBytes));
        for (const kafka::Message& message : run.messages) {
          const std::string_view row = message.Header(kBatchRowHeader);
          if (message.offset() != arrivals.end || !row.starts_with(prefix)) break;
          row.substr(prefix.size()) == std::to_string(arrivals.count) ? void(++arrivals.count)
                                                                      : void(arrivals.dropped.insert(arrivals.end));
          ++arrivals.end;
        }
        arrivals.has_others = arrivals.end != run.next;
      }
    }
    return {};
  }

  Status Send() const {
    std::vector<kafka::Outgoing> waiting;
    std::size_t bytes = 0;
    MANX_TRY(ForEachMessage([&](storage::Sequence, kafka::Offset number, kafka::Outgoing& message) -> Status {
      if (number < arrivals_[*message.partition].count) return {};
      message.headers.emplace_back(kBatchRowHeader, RowPrefix(*message.partition) + std::to_string(number));
      bytes += message.key.size() + message.value.size();
      waiting.push_back(std::move(message));
      if (bytes < kSendBytes) return {};
      bytes = 0;
      return context_.publisher->PublishAndWait(source_.topic, std::exchange(waiting, {}));
    }));
    return waiting.empty() ? Status() : context_.publisher->PublishAndWait(source_.topic, waiting);
  }

  // Gives whether the cluster has erasures of its own.
  Result<bool> CopyErasures() const {
    std::set<std::pair<std::vector<std::string>, std::string>> copied;
    for (const auto& erasure : log_.LastingErasures()) {
      kafka::Offsets ends;
      for (kafka::Partition partition = 0; const kafka::Offset count : counts_before_.at(erasure->position)) {
        ends[partition] = arrivals_[partition].OffsetOf(count);
        ++partition;
      }
      MANX_TRY(context_.database->WriteErasure(source_.name, ends, *erasure));
      for (const std::string& value : erasure->values) copied.emplace(erasure->names, value);
    }
    // One from before the copy began has nothing before it.
    const auto fullest = static_cast<kafka::Partition>(std::ranges::max_element(totals_) - totals_.begin());
    MANX_ASSIGN(const Tombstones all, context_.database->ReadErasures({source_.name, fullest}, 0));
    return std::ranges::any_of(all.erasures(), [&](const auto& erasure) {
      return std::ranges::any_of(erasure->values,
                                 [&](const std::string& value) { return !copied.contains({erasure->names, value}); });
    });
  }

  // A client may repeat to the cluster a request that the embedded server took.
  Status CopyClaims() const {
    const Duration window = source_.stream->id_window;
    std::vector<std::pair<Hash128, kafka::Offset>> ids;
    std::map<kafka::Partition, std::map<std::string, BatchState>> batches;
    std::size_t waiting = 0;
    std::chrono::minutes life{};
    const auto write = [&]() -> Status {
      waiting = 0;
      MANX_TRY(context_.database->ClaimIds({source_.name}, std::exchange(ids, {}), life));
      for (const auto& [partition, states] : std::exchange(batches, {}))
        MANX_TRY(context_.database->WriteBatches({source_.name, partition}, 0, states, window));
      return {};
    };
    MANX_TRY(log_.ForEach([&](storage::Sequence, const events::Record& record) -> Status {
      const events::Batch& batch = record.batch;
      const auto left = std::chrono::ceil<std::chrono::minutes>(batch.arrival + window - context_.clock.Now());
      if (left.count() <= 0) return {};
      if (left != life || waiting >= kClaimsMax) MANX_TRY(write());
      life = left;
      for (std::size_t row = 0; row < batch.ids.size(); ++row) {
        if (batch.ids.IsNull(row)) continue;
        ids.emplace_back(HashBytes128(batch.ids.Text(row)), -1);
        if (++waiting >= kClaimsMax) MANX_TRY(write());
      }
      if (record.batch_key.empty()) return {};
      const std::string digest = DigestOfBatchKey(record.batch_key);
      batches[PartitionOf(digest)][digest] = {std::numeric_limits<std::uint64_t>::max(), batch.arrival};
      ++waiting;
      return {};
    }));
    return write();
  }

  const ClusterContext& context_;
  const Source& source_;
  const StoredLog& log_;
  std::string digest_;
  // By partition.
  std::vector<kafka::Offset> totals_;
  std::vector<Arrivals> arrivals_;
  std::map<storage::Sequence, std::vector<kafka::Offset>> counts_before_;  // The totals at each erasure's position.
};

}  // namespace

Result<EventCopy> CopyEvents(const ClusterContext& context, const Source& source, const StoredLog& log) {
  MANX_ASSIGN(const kafka::Offsets partitions, context.admin->Starts(source.topic));
  return Copier(context, source, log, partitions.size()).Run();
}

}  // namespace manx::features
