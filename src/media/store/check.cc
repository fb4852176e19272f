#include "media/store/check.h"

#include <map>

#include "media/common/crypto.h"
#include "media/files/blob.h"
#include "media/store/ended_assemblies.h"
#include "storage/log_reader.h"

namespace manx::media {
namespace {

class FileCheck {
 public:
  FileCheck(storage::FileSystem& files, const Path& folder) : files_(files), layout_{folder} {}

  CheckedFiles Run() && {
    for (const std::string& key : NamesIn(layout_.Ended())) {
      if (!IsHex(key)) continue;
      // A record outlives its Assembly's folder, so it may be all that knows a stored file's MD5.
      if (const auto record = LoadRecord(key)) NoteStored(FilesOf(*record));
    }
    for (const std::string& key : NamesIn(layout_.Temp())) {
      if (IsHex(key)) CheckAssembly(key);
    }
    Md5s stored = BlobsIn(layout_.Stored(), kStoredTokenBytes);
    for (auto& [name, md5] : stored) md5 = stored_[name];
    CheckBlobs(layout_.Stored(), stored);
    return std::move(checked_);
  }

 private:
  using Md5s = std::map<std::string, std::string>;  // By a blob's name. One that is not known is empty.

  struct Contents {
    std::vector<File> files;
    std::map<std::string, TusUpload> uploads;  // By id.
  };

  // Whoever lists the whole data folder reports one that cannot be listed.
  [[nodiscard]] std::vector<std::string> NamesIn(const Path& folder) const {
    return files_.List(folder).value_or(std::vector<std::string>());
  }

  [[nodiscard]] Result<Record> LoadRecord(const std::string& key) const {
    return EndedAssemblies::ReadRecord(files_, layout_.Ended() / key);
  }

  static std::vector<File> FilesOf(const Record& record) {
    std::vector<File> all = record.uploads;
    for (const Listing& result : record.results) all.push_back(result.file);
    return all;
  }

  void NoteStored(const std::vector<File>& files) {
    for (const File& file : files) {
      for (std::string& name : StoredNames(file)) stored_[std::move(name)] = file.md5;
    }
  }

  [[nodiscard]] Md5s BlobsIn(const Path& folder, std::size_t digits) const {
    Md5s blobs;
    for (std::string name : NamesIn(folder)) {
      if (name.ends_with(kSumsEnding)) name.resize(name.size() - kSumsEnding.size());
      if (IsBlobName(name, digits)) blobs[name];
    }
    return blobs;
  }

  // A Ledger would need the Assembly's steps, which are sealed with a key that only the configuration may have.
  [[nodiscard]] Contents ReadJournal(const std::string& key) const {
    Contents contents;
    storage::LogReader reader(files_, layout_.Journal(key), 0);
    try {
      while (const auto text = reader.Next()) {
        const Json entry = Json::parse(*text);
        if (entry.contains("upload")) contents.files.push_back(entry["upload"]);
        for (const Json& file : Member(entry, "files")) contents.files.push_back(file);
        if (entry.contains("tus")) contents.uploads[TextOf(entry["tus"], "id")] = entry["tus"];
        contents.uploads.erase(TextOf(entry, "drop"));
      }
    } catch (const Json::exception&) {
      return {};
    }
    return contents;
  }

  void CheckAssembly(const std::string& key) {
    const Path folder = layout_.Folder(key);
    Md5s blobs = BlobsIn(folder, kTokenBytes);
    Contents contents;
    if (const auto record = LoadRecord(key)) {
      contents.files = FilesOf(*record);
      for (const TusUpload& upload : record->tus_uploads) blobs.erase(upload.id);
    } else if (record.error().code == ErrorCode::kNotFound) {
      contents = ReadJournal(key);
      NoteStored(contents.files);
    }
    // With neither sums nor an entry, it is what a step or a crash has left behind.
    std::erase_if(blobs, [&](const auto& blob) { return !HasSums(folder / blob.first); });
    for (const auto& [id, upload] : contents.uploads) {
      if (upload.finished) continue;
      blobs.erase(id);
      Note(CheckStart(files_, folder / id, upload.offset, upload.md5));
    }
    for (const File& file : contents.files) blobs[file.blob] = file.md5;
    CheckBlobs(folder, blobs);
  }

  void CheckBlobs(const Path& folder, const Md5s& blobs) {
    for (const auto& [name, md5] : blobs) {
      Note(CheckBlob(files_, folder / name, md5));
      checked_.without_sums += HasSums(folder / name) ? 0 : 1;
    }
  }

  static bool HasSums(const Path& blob) {
    std::error_code unknown;
    return std::filesystem::exists(SumsOf(blob), unknown);
  }

  void Note(const Status& status) {
    if (!status) checked_.errors.push_back(status.error());
  }

  storage::FileSystem& files_;
  const Layout layout_;
  Md5s stored_;
  CheckedFiles checked_;
};

}  // namespace

CheckedFiles CheckFiles(storage::FileSystem& files, const Path& folder) { return FileCheck(files, folder).Run(); }

}  // namespace manx::media
