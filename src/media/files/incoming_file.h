#pragma once

#include <memory>

#include "media/common/crypto.h"
#include "media/files/block_sums.h"
#include "media/files/file.h"
#include "media/workshop.h"

namespace manx::media {

// A file that is written as it arrives, and hashed on the way. One thread uses it at a time.
class Intake {
 public:
  virtual ~Intake() = default;

  virtual Status Append(std::string_view bytes) = 0;
  [[nodiscard]] virtual std::uint64_t size() const = 0;
  // Makes it durable.
  virtual Result<File> Finish(std::string_view name) = 0;
};

// One on this machine's disk.
class IncomingFile final : public Intake {
 public:
  struct Mark {
    void Add(std::string_view bytes);

    std::uint64_t size = 0;
    Digest md5{"md5"};
    BlockSums sums;
  };

  // Touches no disk. The first `kept_bytes` of a file that is there already count as received, and
  // are kCorrupt unless they have `kept_md5`, which may be empty.
  IncomingFile(const Workshop& workshop, Path path, std::uint64_t kept_bytes = 0, std::string kept_md5 = {});

  // After a failure the size is as before.
  Status Append(std::string_view bytes) override;
  Status Sync();
  // Gives up the descriptor until the next call needs it.
  void Close() { file_.reset(); }

  [[nodiscard]] std::uint64_t size() const override { return now_.size; }
  // Of all its bytes, once one has been appended.
  [[nodiscard]] std::string Md5() const { return now_.md5.Hex(); }
  Result<Mark> Here();
  Status Rewind(const Mark& mark);
  // The same without a mark, at the cost of hashing the kept bytes again.
  void Forget(std::uint64_t kept_bytes, std::string kept_md5);

  // Syncs it, saves its checksums and closes it.
  Result<File> Finish(std::string_view name) override;

 private:
  Status Open();
  Status HashKept(const storage::File& file);

  const Workshop& workshop_;
  Path path_;
  std::unique_ptr<storage::File> file_;
  Mark now_;
  bool hashed_;
  std::string kept_md5_;
  std::uint64_t unchecked_bytes_ = 0;  // Since the disk's room was last looked at.
};

}  // namespace manx::media
