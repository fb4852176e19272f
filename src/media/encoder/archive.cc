#include "media/encoder/archive.h"

#include <archive.h>
#include <archive_entry.h>

#include <clocale>
#include <ctime>
#include <fstream>
#include <memory>

#include "media/common/names.h"
#include "media/spec/archive_spec.h"

namespace manx::media::encoder {
namespace {

// CleanName() keeps an entry inside the folder that it is unpacked in.
std::string EntryName(const ArchiveSpec& spec, const Json& input) {
  std::string name = SegmentName(TextOf(input, "name"));
  if (const std::string path = TextOf(input, "path"); !path.empty())
    return CleanName(path.ends_with('/') ? path + name : path);
  if (spec.layout == "relative-path") return CleanName(TextOf(input, "folder") + TextOf(input, "name"));
  if (spec.layout == "simple") return name;
  const std::string step = TextOf(input, "step");
  return SegmentName(step == ":original" ? "original" : step) + "/" + name;
}

}  // namespace

Outputs Compress(const Context& context, const Task& task) {
  const auto spec = task.Read(ArchiveSpec::Read);
  // libarchive takes names in the locale's encoding.
  static const locale_t kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  uselocale(kUtf8);
  const std::unique_ptr<archive, decltype(&archive_write_free)> writer(archive_write_new(), archive_write_free);
  const auto check = [&](auto status) {
    if (status >= ARCHIVE_OK) return;
    const char* reason = archive_error_string(writer.get());
    throw TaskError(reason == nullptr ? "the archive cannot be written" : reason);
  };
  Output output{context.NewBlob(), "tar", "application/x-tar"};
  check(spec.zip ? archive_write_set_format_zip(writer.get()) : archive_write_set_format_pax_restricted(writer.get()));
  if (spec.zip) {
    output = {output.path, "zip", "application/zip"};
  } else if (spec.gzip) {
    output = {output.path, "tar.gz", "application/gzip"};
    check(archive_write_add_filter_gzip(writer.get()));
  }
  if (spec.zip || spec.gzip)
    check(archive_write_set_option(writer.get(), nullptr, "compression-level", std::to_string(spec.level).c_str()));
  if (!spec.password.empty()) {
    // The one scheme that every system's own unzip opens.
    check(archive_write_set_option(writer.get(), "zip", "encryption", "zipcrypt"));
    check(archive_write_set_passphrase(writer.get(), spec.password.c_str()));
  }
  check(archive_write_open_filename(writer.get(), output.path.c_str()));

  std::set<std::string> taken;
  std::vector<char> piece(256 << 10);
  for (const Input& input : task.inputs) {
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(), archive_entry_free);
    auto left = static_cast<std::int64_t>(std::filesystem::file_size(input.path));
    archive_entry_set_pathname(entry.get(), TakeUniqueName(EntryName(spec, input.facts), taken).c_str());
    archive_entry_set_size(entry.get(), left);
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_mtime(entry.get(), std::time(nullptr), 0);
    check(archive_write_header(writer.get(), entry.get()));
    for (std::ifstream file(input.path, std::ios::binary); left > 0; left -= file.gcount()) {
      if (!file.read(piece.data(), std::min(left, std::ssize(piece)))) throw TaskError("an input cannot be read");
      check(archive_write_data(writer.get(), piece.data(), static_cast<std::size_t>(file.gcount())));
    }
    context.report_progress(static_cast<double>(taken.size()) / static_cast<double>(task.inputs.size()));
  }
  check(archive_write_close(writer.get()));
  return {output};
}

}  // namespace manx::media::encoder
