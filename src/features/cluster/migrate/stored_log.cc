#include "features/cluster/migrate/stored_log.h"

#include <algorithm>

#include "features/pushed_view_config.h"
#include "storage/log.h"

namespace manx::features {
namespace {

constexpr std::size_t kPageBytes = std::size_t{4} << 20;

}  // namespace

Result<StoredLog> StoredLog::Open(storage::FileSystem& files, const storage::Path& data,
                                  const events::StreamConfig& stream) {
  const storage::Path folder = data / "streams" / stream.name;
  MANX_ASSIGN(const auto log, storage::Log::Open(files, folder, {}));
  MANX_ASSIGN(auto history, History::Open(files, folder, log->end()));
  return StoredLog(stream, std::move(history));
}

Status StoredLog::ForEach(const Visit& visit) const {
  // A pushed row belongs to one entity alone, and goes with it.
  std::vector<std::string> key;
  if (IsPushStream(stream_->name)) {
    for (const std::size_t field : stream_->key_fields) key.push_back(stream_->fields[field].name);
  }
  for (storage::Sequence from = 0; from < history_->end();) {
    MANX_ASSIGN(const LogPage page, history_->ReadPage(from, history_->end(), key, kPageBytes));
    from = page.next;
    for (storage::Sequence sequence = page.next - page.records.size(); const std::string& bytes : page.records) {
      MANX_ASSIGN(const std::vector<Field> fields, events::StoredFields(bytes));
      MANX_ASSIGN(events::Record record, events::DecodeBatch(bytes, fields, std::vector(fields.size(), true)));
      const auto blanked = history_->WithTombstones(
          [&](const Tombstones& tombstones) { return tombstones.Blanked(record.batch, fields, sequence); });
      record.batch = events::ConvertBatch(blanked ? *blanked : record.batch, fields, stream_->fields);
      // The stream may have gained its `id` since.
      while (!stream_->id_field.empty() && record.batch.ids.size() < record.batch.size()) record.batch.ids.AppendNull();
      MANX_TRY(visit(sequence++, record));
    }
  }
  return {};
}

std::vector<std::shared_ptr<const Erasure>> StoredLog::LastingErasures() const {
  auto erasures = history_->WithTombstones([](const Tombstones& tombstones) { return tombstones.erasures(); });
  std::erase_if(erasures, [](const auto& erasure) { return erasure->names.size() == 1; });
  return erasures;
}

Result<Time> StoredLog::LastMoment() const {
  Time last = history_->facts().clock;
  MANX_TRY(ForEach([&](storage::Sequence, const events::Record& record) {
    last = std::max(last, record.batch.arrival + Duration(1));
    return Status();
  }));
  return last;
}

}  // namespace manx::features
