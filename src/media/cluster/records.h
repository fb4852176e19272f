// An Assembly's own row.
#pragma once

#include <optional>

#include "media/cluster/queue.h"
#include "media/engine/engine.h"

namespace manx::media {

Result<Record> ParseRecord(std::string_view text);
// Of an Assembly that has ended; otherwise kNotFound.
Result<Record> LoadRecord(postgres::Database& database, const std::string& key);
Result<Engine::Page> ListRecords(postgres::Database& database, const std::string& account, const std::string& type,
                                 const ListWindow& window);
// Deletes a claim that has started no Assembly, and its files, if `form` is still held. Says whether it did.
Result<bool> DropClaim(postgres::Database& database, const Ticket& form);

// These are for a transaction.
// False when the id is taken.
Result<bool> AddClaim(postgres::Connection& connection, const std::string& key);
Status LockAssembly(postgres::Connection& connection, const std::string& key);
// Locks it, and changes the record of one that has ended.
Status ChangeRecord(postgres::Connection& connection, const std::string& key,
                    const std::function<void(Record&)>& change);
// Writes what lists show, and the whole record once it has ended. A nonce that is used is kConflict.
Status SaveRecord(postgres::Connection& connection, const Record& record);
// For one that has just ended: its record and its notifications take the place of its journal and its jobs.
Status SaveEnd(postgres::Connection& connection, const Record& record);

}  // namespace manx::media
