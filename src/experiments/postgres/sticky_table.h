// The table of sticky documents, with a row for each unit. It changes only under the lock of the log `sticky`, in the
// transaction that appends the same changes to that log. So the table is the log's snapshot.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "experiments/sticky/sticky_document.h"
#include "postgres/database.h"

namespace manx::experiments {

inline constexpr const char* kStickyLog = "sticky";

void DeclareStickyTable(postgres::Database& database);

using StickyDocuments = std::map<std::string, StickyDocument, std::less<>>;

// Of the units that `changes` name. One without a row gets an empty document.
Result<StickyDocuments> ReadStickyRows(postgres::Connection& connection, std::span<const StickyChange> changes);
Result<StickyDocument> ReadStickyRow(postgres::Database& database, std::string_view unit);

// Shows `visit` the rows until it returns false. Says whether it saw them all.
Result<bool> ScanStickyRows(postgres::Connection& connection,
                            const std::function<bool(std::string_view unit, StickyDocument document)>& visit);

// Gives `edit` each of `changes` in order, with its unit's document, and stores the documents that it alters.
Status EditStickyRows(postgres::Connection& transaction, std::span<const StickyChange> changes,
                      const std::function<void(const StickyChange& change, StickyDocument& document)>& edit);

}  // namespace manx::experiments
