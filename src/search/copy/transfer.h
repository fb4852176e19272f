// Copies one index to a server.
//
// From its creation until it has been verified, the copy has a mark: an alias whose name derives from the original's
// UUID. So a later run knows its own work from an unrelated index. One atomic change then swaps the mark for the real
// aliases, which thus never lead to a part of an index. Documents are written through the mark, so none reaches another
// index, perhaps an open one, that takes the copy's name meanwhile. A second mark says that the documents which are
// there already must be written again, since they lack a field that is mapped only now.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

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
  // How many of the first transfers must be published together: no later one has an alias of theirs.
  static std::size_t GroupSize(std::span<Transfer* const> transfers);
  // After Run() or kSame of each: gives all their aliases in one change. They must have one target.
  static Status Publish(std::span<Transfer* const> group);

  // Those that the target lacked when it was last seen.
  [[nodiscard]] IndexSpec::Aliases MissingAliases() const;

  [[nodiscard]] const IndexSpec& wanted() const { return wanted_; }
  // Of the target's documents, once Inspect() has compared them.
  [[nodiscard]] const Digest& found() const { return found_; }

 private:
  Status Look();
  [[nodiscard]] Status CheckFit() const;
  [[nodiscard]] bool HasAllFields() const;
  Status Create();
  [[nodiscard]] bool NeedsRewrite() const;
  Status Reopen(bool rewrites);
  Status DeleteStrays(Outcome& outcome);
  Status WriteDocuments(bool existed, bool rewrites, Outcome& outcome);
  Status CheckMarked();
  [[nodiscard]] IndexReader ReaderOfCopy() const;
  [[nodiscard]] BulkWriter WriterOfCopy() const;
  [[nodiscard]] const std::string& url() const { return target_.remote().url(); }

  DocumentSource& original_;
  const IndexSpec wanted_;
  Destination& target_;
  const std::string mark_;
  std::optional<IndexSpec> there_;  // What was last seen under the copy's name.
  Digest found_;
  bool has_run_ = false;
};

// Calls each job's Fill(), and `report` for it once it has been published. An alias never stands for only some of its
// indexes. `explain` gives the failure for an index's name and its error.
template <typename Job, typename Report, typename Explain>
Status RunJobs(std::deque<Job>& jobs, const Report& report, const Explain& explain) {
  std::vector<Transfer*> transfers;
  transfers.reserve(jobs.size());
  for (Job& job : jobs) transfers.push_back(&job.transfer());
  for (std::size_t first = 0; first < jobs.size();) {
    const std::span rest = std::span(transfers).subspan(first);
    const std::size_t end = first + Transfer::GroupSize(rest);
    for (std::size_t i = first; i < end; ++i) {
      if (const Status filled = jobs[i].Fill(); !filled) return explain(jobs[i].name(), filled.error());
    }
    if (const Status published = Transfer::Publish(rest.first(end - first)); !published)
      return explain(jobs[end - 1].name(), published.error());
    for (; first < end; ++first) {
      if (const Status told = report(jobs[first]); !told) return explain(jobs[first].name(), told.error());
    }
  }
  return {};
}

// Whether an alias says that its index is a copy which has not been finished.
bool IsMark(std::string_view alias);

}  // namespace manx::search::copy
