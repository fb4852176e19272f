// Copies one index to a server.
//
// From its creation until it has been verified, the copy has a mark: an alias whose name derives from the original's
// UUID. So a later run knows its own work from an unrelated index. One atomic change then swaps the mark for the real
// aliases, which thus never lead to a part of an index. Documents are written through the mark, so none reaches another
// index, perhaps an open one, that takes the copy's name meanwhile.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "search/copy/bulk_writer.h"
#include "search/copy/destination.h"
#include "search/copy/index_reader.h"

namespace manx::search::copy {

class Transfer {
 public:
  // What the target has under the copy's name.
  enum class Standing { kNothing, kEmpty, kUnfinished, kSame, kOther };

  struct Outcome {
    Digest digest;  // Of both sides.
    std::uint64_t written = 0;
    std::uint64_t deleted = 0;
  };

  // `wanted` defines the copy, and has the original's UUID. The references must outlive the transfer.
  Transfer(DocumentSource& original, IndexSpec wanted, Destination& target);

  // Changes nothing, and fails if the copy could not be made as protected as the original, or at all. Without
  // `compares`, it reads no documents and says kOther for kEmpty and kSame.
  Result<Standing> Inspect(bool compares);
  // Fails if the alias would come to mix the copy with other indexes than `siblings`, which it is to stand for too.
  Status CheckAlias(const std::string& alias, const std::vector<std::string>& siblings);
  // After Inspect(): makes the target's documents those of the original, whatever it had, and verifies that.
  Result<Outcome> Run();
  // In place of Run(), after kSame. Gives how many were missing.
  Result<std::size_t> AddMissingAliases();

  [[nodiscard]] const IndexSpec& wanted() const { return wanted_; }
  // Of the target's documents, once Inspect() has compared them.
  [[nodiscard]] const Digest& found() const { return found_; }

 private:
  Status Look();
  [[nodiscard]] Status CheckFit() const;
  [[nodiscard]] bool HasAllFields() const;
  Status Create();
  Status Reopen();
  Status DeleteStrays(Outcome& outcome);
  Status WriteDocuments(bool skips_equal, Outcome& outcome);
  Status Finish();
  [[nodiscard]] IndexReader ReaderOfCopy() const;
  [[nodiscard]] BulkWriter WriterOfCopy() const;
  [[nodiscard]] const std::string& url() const { return target_.remote().url(); }

  DocumentSource& original_;
  const IndexSpec wanted_;
  Destination& target_;
  const std::string mark_;
  std::optional<IndexSpec> there_;  // What was last seen under the copy's name.
  Digest found_;
};

// Whether an alias says that its index is a copy which has not been finished.
bool IsMark(std::string_view alias);

}  // namespace manx::search::copy
