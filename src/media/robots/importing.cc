#include "media/robots/importing.h"

#include "base/text.h"

namespace manx::media {

Refusal ImportFailure(std::string_view family, const Error& error) {
  if (error.code == ErrorCode::kTooLarge) return Refusal(error);
  const char* kind = error.code == ErrorCode::kNotFound    ? "NOT_FOUND"
                     : error.code == ErrorCode::kForbidden ? "ACCESS_DENIED"
                                                           : "FAILURE";
  return Refuse(fmt::format("{}_{}", family, kind), "{}", error.message);
}

Product ImportEach(const Work& work, const std::vector<std::string>& sources, std::string_view family,
                   const std::function<Result<File>(const std::string&, std::uint64_t)>& fetch) {
  if (sources.size() > work.bench.files_left) {
    return Refuse("MAX_NUMBER_OF_FILES_EXCEEDED", "it would bring the Assembly over its {} files",
                  work.bench.order.files_max);
  }
  const Json& forced = Member(work.parameters, "force_name");
  std::uint64_t bytes_left = work.bench.bytes_left;
  std::vector<File> files;
  for (std::size_t i = 0; i < sources.size() && !work.bench.give_up(); ++i) {
    auto file = fetch(sources[i], bytes_left);
    if (!file && (!work.job.step->ignores_failures || work.bench.give_up())) return ImportFailure(family, file.error());
    if (!file) {
      work.bench.warn(fmt::format("step {}: {}", Quote(work.job.step->name), file.error().message));
      continue;
    }
    const std::string name = PlainText(!forced.is_array() ? forced : i < forced.size() ? forced[i] : Json());
    File& named =
        files.emplace_back(name.empty() ? *file : File::Original(name, file->blob, file->size, file->md5, file->mime));
    named.import_url = file->import_url;
    named.original_path = file->original_path;
    named.from_batch_import = sources.size() > 1;
    bytes_left -= named.size;
    work.bench.report_progress(static_cast<double>(i + 1) / static_cast<double>(sources.size()));
  }
  if (work.bench.give_up()) return ImportFailure(family, {ErrorCode::kUnavailable, "the job was given up"});
  return files;
}

}  // namespace manx::media
