#pragma once

#include "media/engine/resumable_upload.h"
#include "media/files/incoming_file.h"

namespace manx::media {

// A tus upload into a file of this machine.
class LocalUpload final : public ResumableUpload {
 public:
  LocalUpload(Assembly& assembly, const TusUpload& saved, const Workshop& workshop, Path path);

 private:
  Outcome<> Acquire(TusUpload& /*saved*/) override { return {}; }
  void Release() override { file_.Close(); }
  [[nodiscard]] std::uint64_t Received() const override { return file_.size(); }
  Status Write(std::string_view bytes) override { return file_.Append(bytes); }
  [[nodiscard]] bool IsSaveDue(const TusUpload& saved) const override;
  Outcome<> Persist(const TusUpload& saved, const TusUpload& next) override;
  Status Mark() override;
  Status Rewind() override { return file_.Rewind(mark_); }
  Outcome<> Erase() override;

  Assembly& owner_;
  const Path path_;
  storage::FileSystem& files_;
  std::string saved_md5_;
  IncomingFile file_;
  IncomingFile::Mark mark_;
};

}  // namespace manx::media
