#include "media/engine/local_upload.h"

#include "media/engine/assembly.h"

namespace manx::media {
namespace {

// The most that a crash makes a client send again.
constexpr std::uint64_t kUnsavedBytesMax = 64 << 20;

}  // namespace

LocalUpload::LocalUpload(Assembly& assembly, const TusUpload& saved, const Workshop& workshop, Path path)
    : ResumableUpload(assembly, saved),
      owner_(assembly),
      path_(std::move(path)),
      file_(workshop, path_, saved.offset) {}

bool LocalUpload::IsSaveDue(const TusUpload& saved) const { return file_.size() - saved.offset >= kUnsavedBytesMax; }

Outcome<> LocalUpload::Persist(const TusUpload& saved, const TusUpload& next) {
  // After a failed sync the kernel may have dropped the bytes, and would not say so again.
  const auto forget = [&](const Error&) { file_.Forget(saved.offset); };
  if (next.finished) {
    MANX_ASSIGN(File file, file_.Finish(next.name).or_else(forget));
    file.field = next.field;
    file.tus_id = next.id;
    return owner_.SaveTus(next, &file);
  }
  MANX_TRY(file_.Sync().or_else(forget));
  return owner_.SaveTus(next);
}

Status LocalUpload::Mark() {
  MANX_ASSIGN(mark_, file_.Here());
  return {};
}

Outcome<> LocalUpload::Erase() {
  MANX_TRY(owner_.DropTus(path_.filename()));
  Discard(path_);
  return {};
}

}  // namespace manx::media
