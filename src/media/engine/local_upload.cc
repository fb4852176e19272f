#include "media/engine/local_upload.h"

#include "media/engine/assembly.h"
#include "media/files/blob.h"

namespace manx::media {
namespace {

// The most that a crash makes a client send again.
constexpr std::uint64_t kUnsavedBytesMax = 64 << 20;

}  // namespace

LocalUpload::LocalUpload(Assembly& assembly, const TusUpload& saved, const Workshop& workshop, Path path)
    : ResumableUpload(assembly, saved),
      owner_(assembly),
      path_(std::move(path)),
      files_(workshop.files),
      saved_md5_(saved.md5),
      file_(workshop, path_, saved.offset, saved.md5) {}

bool LocalUpload::IsSaveDue(const TusUpload& saved) const { return file_.size() - saved.offset >= kUnsavedBytesMax; }

Outcome<> LocalUpload::Persist(const TusUpload& saved, const TusUpload& next) {
  // After a failed sync the kernel may have dropped the bytes, and would not say so again.
  const auto forget = [&](const Error&) { file_.Forget(saved.offset, saved_md5_); };
  if (next.finished) {
    MANX_ASSIGN(File file, file_.Finish(next.name).or_else(forget));
    file.field = next.field;
    file.tus_id = next.id;
    return owner_.SaveTus(next, &file);
  }
  MANX_TRY(file_.Sync().or_else(forget));
  TusUpload summed = next;
  summed.md5 = next.offset == saved.offset ? saved_md5_ : file_.Md5();
  MANX_TRY(owner_.SaveTus(summed));
  saved_md5_ = summed.md5;
  return {};
}

Status LocalUpload::Mark() {
  MANX_ASSIGN(mark_, file_.Here());
  return {};
}

Outcome<> LocalUpload::Erase() {
  MANX_TRY(owner_.DropTus(path_.filename()));
  std::ignore = RemoveBlob(files_, path_);  // At worst it goes with its folder.
  return {};
}

}  // namespace manx::media
