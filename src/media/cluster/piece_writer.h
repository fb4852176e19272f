#pragma once

#include "media/cluster/backends.h"
#include "media/cluster/fingerprint.h"

namespace manx::media {

// An upload on its way into the depot. The node's disk holds at most one piece of it.
class PieceWriter final : public Intake {
 public:
  // Goes on from the bytes that `so_far` stands for, which `file` has. New pieces go under `pending`, a name in the
  // same folder; for a new file that nobody knows of yet, that may be the file's own.
  PieceWriter(Backends& backends, Depot::Name file, std::string pending, Fingerprint so_far = {});

  Status Append(std::string_view bytes) override;
  [[nodiscard]] std::uint64_t size() const override { return fingerprint_.size(); }
  Result<File> Finish(std::string_view name) override;

  // Sends what the disk holds.
  Status Flush();
  [[nodiscard]] const Fingerprint& fingerprint() const { return fingerprint_; }
  // Whether pieces have gone under `pending` since the last NoteSpliced().
  [[nodiscard]] bool has_pending() const { return has_pending_; }
  void NoteSpliced() { has_pending_ = false; }

 private:
  Status OpenSpool();
  Status MakeRoom(std::uint64_t bytes);
  Status Send();

  Backends& backends_;
  const Depot::Name file_;
  const std::string pending_;
  Fingerprint fingerprint_;
  std::unique_ptr<storage::File> spool_;
  std::uint64_t spooled_ = 0;  // The file's last bytes.
  Scratch::Share room_;
  bool has_pending_ = false;
};

}  // namespace manx::media
