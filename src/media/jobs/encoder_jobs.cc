#include "media/jobs/encoder_jobs.h"

#include "base/logging.h"
#include "base/text.h"
#include "media/common/crypto.h"
#include "media/common/names.h"
#include "media/common/protocol.h"
#include "media/files/blob.h"
#include "media/robots/download.h"
#include "media/steps/variables.h"

namespace manx::media {
namespace {

constexpr int kAttemptsMax = 3;
constexpr std::uint64_t kWatermarkBytesMax = 32 << 20;

// Gives its blob, which the Assembly's later jobs find in place.
Result<std::string> FetchWatermark(const Work& work, const std::string& url) {
  std::string blob = DeriveToken(fmt::format("watermark/{}/{}", work.bench.order.id, url));
  MANX_ASSIGN(const bool is_kept, work.bench.stock.Recall(blob));
  if (!is_kept) {
    MANX_ASSIGN(const File mark, Download(work, {.url = url, .bytes_max = kWatermarkBytesMax}));
    MANX_TRY(work.bench.stock.Keep(mark, blob));
  }
  return blob;
}

Outcome<Json> TaskOf(const Work& work) {
  const Step& step = *work.job.step;
  Json inputs = Json::array();
  for (const JobInput& input : work.job.inputs) {
    Json entry{{"blob", input.file.blob},
               {"name", input.file.name},
               {"role", input.side_role},
               {"step", input.step},
               {"folder", input.file.original_path}};
    if (!work.job.is_probe && step.robot->bundles && step.parameters.contains("path")) {
      MANX_ASSIGN(entry["path"], FillVariables(step.parameters["path"], work.ScopeFor(&input)));
    }
    inputs.push_back(std::move(entry));
  }
  if (const std::string url = TextOf(work.parameters, "watermark_url"); !url.empty()) {
    const auto mark = FetchWatermark(work, url);
    if (!mark) return Refuse(step.robot->failure_code, "the watermark cannot be fetched: {}", mark.error().message);
    inputs.push_back({{"blob", *mark}, {"role", "watermark"}});
  }
  return Json{{"robot", work.job.is_probe ? kProbeRobot : step.robot->name},
              {"parameters", work.parameters},
              {"wishes", step.wishes},
              {"inputs", inputs}};
}

// The encoder has read a stranger's file, so what it says is checked before it becomes a path.
Outcome<File> FileOf(const Work& work, const Json& made) {
  File file = work.input();
  const Json& meta = Member(made, "meta");
  if (!meta.is_object()) return Refuse(kKilledCode, "the encoder's reply is malformed");
  if (work.job.is_probe) file.SetMime(TextOf(made, "mime"));
  if (!made.contains("blob")) {
    file.meta.update(meta);
    return file;
  }
  file.blob = TextOf(made, "blob");
  file.md5 = TextOf(made, "md5");
  if (!IsBlobName(file.blob, kTokenBytes) || !IsHex(file.md5) || !Member(made, "size").is_number_unsigned())
    return Refuse(kKilledCode, "the encoder's reply is malformed");
  std::string base = TextOf(work.parameters, "archive_name");
  if (base.empty())
    base = work.job.step->robot->bundles && work.job.step->bundled && !work.job.step->grouped ? "archive"
                                                                                              : BaseNameOf(file.name);
  if (const std::string ending = "." + TextOf(made, "extension");
      work.parameters.contains("archive_name") && base.ends_with(ending)) {
    base.resize(base.size() - ending.size());
  }
  file.name = CleanName(fmt::format("{}{}.{}", base, TextOf(made, "suffix"), TextOf(made, "extension")));
  file.extension = ExtensionOf(file.name);
  file.size = made["size"];
  file.mime = TextOf(made, "mime");
  file.meta = meta;
  file.probed = true;
  file.tus_id.clear();
  file.places = Json::object();
  return file;
}

Product ProductOf(const Work& work, const Json& result) {
  if (!Member(result, "files").is_array()) {
    const std::string code = TextOf(result, "code");
    const bool keeps_code = code == kKilledCode || (code == "INVALID_INPUT_ERROR" && !work.job.is_probe);
    return Refuse(keeps_code          ? code
                  : work.job.is_probe ? "INVALID_FILE_META_DATA"
                                      : work.job.step->robot->failure_code,
                  "{}", TextOf(result, "message"));
  }
  std::vector<File> files;
  for (const Json& made : result["files"]) {
    MANX_ASSIGN(files.emplace_back(), FileOf(work, made));
    if (const std::string warning = TextOf(made, "warning"); !warning.empty()) {
      work.bench.warn(fmt::format("step {} on '{}': {}", Quote(work.job.step->name), work.input().name, warning));
    }
  }
  return files;
}

std::vector<Product> Attempt(EncoderPool& pool, std::span<const Work* const> works) {
  const Bench& bench = works.front()->bench;
  std::vector<Product> products(works.size());
  std::vector<std::size_t> asked;
  Json tasks = Json::array();
  for (std::size_t i = 0; i < works.size(); ++i) {
    if (auto task = TaskOf(*works[i])) {
      tasks.push_back(std::move(*task));
      asked.push_back(i);
    } else {
      products[i] = Refusal(task.error());
    }
  }
  if (asked.empty()) return products;
  const Config& config = bench.workshop.config;
  auto results = pool.Run({{"folder", bench.folder},
                           {"pixels_max", config.pixels_max},
                           {"frames_max", config.frames_max},
                           {"tasks", tasks}},
                          bench.give_up, bench.report_progress);
  for (std::size_t i = 0; i < asked.size(); ++i) {
    products[asked[i]] = results ? ProductOf(*works[asked[i]], (*results)[i]) : Refusal(results.error());
  }
  return products;
}

}  // namespace

std::vector<Product> RunInEncoder(EncoderPool& pool, std::span<const Work* const> works) {
  std::vector<Product> products = Attempt(pool, works);
  for (std::size_t i = 0; i < works.size(); ++i) {
    const auto was_killed = [&] {
      return !products[i] && products[i].error().code == kKilledCode && !works[i]->bench.give_up();
    };
    for (int attempt = 1; attempt < kAttemptsMax && was_killed(); ++attempt) {
      LogWarning("trying step {} again: {}", Quote(works[i]->job.step->name), products[i].error().message);
      products[i] = std::move(Attempt(pool, works.subspan(i, 1)).front());
    }
  }
  return products;
}

}  // namespace manx::media
