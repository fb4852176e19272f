// The stored forms of sticky assignments: the log's records, and the checkpoint's entries (docs/storage.md).
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "experiments/sticky/sticky_document.h"
#include "storage/key_value_store.h"
#include "storage/log_format.h"

namespace manx::experiments {

Buffer EncodeStickyRecord(std::span<const StickyChange> changes);
Result<std::vector<StickyChange>> DecodeStickyRecord(std::string_view record);

// Before a unit, in the checkpoint's keys.
inline constexpr std::string_view kStickyUnitPrefix = "u";

Result<std::unique_ptr<storage::KeyValueStore>> OpenStickyCheckpoint(const storage::Path& folder);
// The checkpoint has every record before its position, which must not be past `log_end`.
Result<storage::Sequence> ReadStickyPosition(const storage::KeyValueStore& checkpoint, storage::Sequence log_end);
// It must be the batch's first entry.
Status PutStickyPosition(storage::SortedBatch& batch, storage::Sequence position);

// Shows `visit` each unit that has assignments, once. No store may have `folder` open.
Status ScanStickyFolder(storage::FileSystem& files, const storage::Path& folder,
                        const std::function<Status(StickyChange unit)>& visit);

}  // namespace manx::experiments
