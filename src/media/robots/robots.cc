#include "media/robots/robots.h"

#include "media/robots/filter.h"
#include "media/robots/http_import.h"
#include "media/robots/local.h"
#include "media/robots/s3.h"
#include "media/robots/search_index.h"
#include "media/spec/archive_spec.h"
#include "media/spec/av_spec.h"

namespace manx::media {
namespace {

template <auto kRead>
void Check(Parameters& parameters) {
  kRead(parameters);
}

}  // namespace

std::span<const Robot> AllRobots() {
  using enum Robot::Role;
  using enum Lane;
  constexpr std::string_view kInvalid = "ROBOT_VALIDATION_BASE_ERROR";
  constexpr std::string_view kFailed = "WORKER_JOB_ERROR";
  static const std::vector<Robot> kRobots{
      {"/upload/handle", kInvalid, kFailed, kUpload},
      {"/http/import",
       "HTTP_IMPORT_VALIDATION",
       "HTTP_IMPORT_FAILURE",
       kImport,
       kTransfers,
       CheckHttpImport,
       RunHttpImport,
       {},
       {},
       false,
       false,
       SplitUrls},
      {"/s3/import", "S3_IMPORT_VALIDATION", "S3_IMPORT_FAILURE", kImport, kTransfers, CheckS3Import, RunS3Import},
      {"/s3/store", "S3_STORE_VALIDATION", "S3_STORE_FAILURE", kStore, kTransfers, CheckS3Store, RunS3Store},
      {"/file/store", kInvalid, kFailed, kStore, kDisk, nullptr, RunFileStore},
      {"/file/hash", "FILE_HASH_VALIDATION", kFailed, kPass, kDisk, CheckHash, RunHash},
      {"/file/filter", "FILE_FILTER_VALIDATION", kFailed, kPass, kDisk, CheckFilter, RunFilter},
      {"/file/compress",
       "FILE_COMPRESS_VALIDATION",
       kFailed,
       kMake,
       kTranscodes,
       Check<ArchiveSpec::Read>,
       nullptr,
       {},
       {},
       true},
      {"/image/resize",
       "IMAGE_RESIZE_VALIDATION",
       "IMAGE_RESIZE_ERROR",
       kMake,
       kPictures,
       Check<ResizeSpec::Read>,
       nullptr,
       {"image"},
       {"watermark"},
       false,
       true},
      {"/image/placeholder",
       kInvalid,
       "IMAGE_RESIZE_ERROR",
       kPass,
       kPictures,
       Check<PlaceholderSpec::Read>,
       nullptr,
       {"image"},
       {},
       false,
       true},
      {"/image/optimize",
       "IMAGE_OPTIMIZE_VALIDATION",
       kFailed,
       kMake,
       kPictures,
       Check<OptimizeSpec::Read>,
       nullptr,
       {"image"}},
      {"/video/thumbs",
       "VIDEO_THUMBS_VALIDATION",
       kFailed,
       kMake,
       kPictures,
       Check<ThumbsSpec::Read>,
       nullptr,
       {"video"}},
      {"/video/encode",
       "VIDEO_ENCODE_VALIDATION",
       kFailed,
       kMake,
       kTranscodes,
       Check<TranscodeSpec::ReadVideo>,
       nullptr,
       {"video"},
       {"watermark", "audio"}},
      {"/audio/encode",
       "AUDIO_ENCODE_VALIDATION",
       kFailed,
       kMake,
       kTranscodes,
       Check<TranscodeSpec::ReadAudio>,
       nullptr,
       {"audio", "video"}},
      {.name = "/search/index",
       .validation_code = kInvalid,
       .failure_code = kFailed,
       .role = kPass,
       .lane = kDisk,
       .check = CheckSearchIndex,
       .run = RunSearchIndex,
       .bundles = true,
       .add_results = AddResults},
  };
  return kRobots;
}

}  // namespace manx::media
