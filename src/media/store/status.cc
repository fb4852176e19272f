#include "media/store/status.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <charconv>

#include "base/clock.h"
#include "media/common/secrets.h"
#include "media/files/layout.h"

namespace manx::media {
namespace {

bool IsOldNodeSdk(std::string_view client) {
  constexpr std::string_view kName = "node-sdk:4.";
  int minor = 0;
  if (!client.starts_with(kName)) return false;
  std::from_chars(client.data() + kName.size(), client.data() + client.size(), minor);
  return minor < 11;
}

double Seconds(std::int64_t from, std::int64_t to) {
  const std::int64_t millis = ((to != 0 ? to : Micros(Clock::MachineTime())) - from) / 1000;
  return from == 0 ? 0 : static_cast<double>(std::max<std::int64_t>(millis, 0)) / 1000;
}

Json FailureOf(const Record& record, const Viewer& viewer) {
  Json failure{{"error", CodeFor(viewer.client, record.code)}, {"message", record.message}};
  if (!record.failed_step.empty()) failure["step"] = record.failed_step;
  return failure;
}

void AddUploads(const Record& record, const std::string& key, const std::string& origin, Json& status) {
  std::uint64_t received = record.form_bytes;
  std::uint64_t expected = record.form_bytes;
  Json& list = status["tus_uploads"] = Json::array();
  for (const TusUpload& upload : record.tus_uploads) {
    const std::uint64_t size =
        upload.size == TusUpload::kDeferred ? upload.offset : static_cast<std::uint64_t>(upload.size);
    received += upload.offset;
    expected += size;
    list.push_back({{"filename", upload.name},
                    {"fieldname", upload.field},
                    {"size", size},
                    {"offset", upload.offset},
                    {"finished", upload.finished},
                    {"upload_url", TusUrl(origin, key, upload.id)}});
  }
  Json& uploads = status["uploads"] = Json::array();
  for (const File& file : record.uploads) uploads.push_back(DescribeFile(file, key, origin));
  status.update({{"bytes_received", received},
                 {"bytes_expected", expected},
                 {"num_input_files", record.uploads.size()},
                 {"expected_tus_uploads", record.expected_tus_uploads},
                 {"started_tus_uploads", record.tus_uploads.size()},
                 {"finished_tus_uploads", std::ranges::count(record.tus_uploads, true, &TusUpload::finished)}});
}

}  // namespace

Json DescribeFile(const File& file, const std::string& key, const std::string& origin) {
  Json entry = file.Facts();
  const std::string url = TempUrl(origin, key, file);
  entry.update({{"url", url},
                {"ssl_url", url},
                {"is_temp_url", file.places.empty()},
                {"tus_upload_url", file.tus_id.empty() ? Json() : Json(TusUrl(origin, key, file.tus_id))}});
  Json places = file.places;
  for (Json& place : places) {
    if (!place.contains("token")) continue;
    const std::string stored = StoredUrl(origin, TextOf(place, "token"), file);
    place = {{"url", stored}, {"ssl_url", stored}};
  }
  if (!places.empty()) entry.update(places.front());
  if (places.size() > 1) entry["stored"] = std::move(places);
  return entry;
}

std::string CodeFor(std::string_view client, std::string code) {
  if (!IsOldNodeSdk(client)) return code;
  if (code == "S3_IMPORT_NOT_FOUND") return "S3_NOT_FOUND";
  if (code == "S3_IMPORT_FAILURE") return "IMPORT_FILE_ERROR";
  if (code == "S3_STORE_FAILURE") return "WORKER_JOB_ERROR";
  if (code == "MAX_NUMBER_OF_FILES_EXCEEDED") return "MAX_SIZE_EXCEEDED";
  return code == "FILE_FILTER_VALIDATION" || code == "HTTP_IMPORT_VALIDATION" || code == "IMAGE_RESIZE_VALIDATION" ||
                 code == "VIDEO_ENCODE_VALIDATION" || code.starts_with("S3_") || !code.ends_with("_VALIDATION")
             ? code
             : "ROBOT_VALIDATION_BASE_ERROR";
}

std::string StatusDate(std::int64_t micros) {
  return fmt::format("{:%Y/%m/%d %H:%M:%S} GMT", fmt::gmtime(micros / 1'000'000));
}

Json StatusOf(const Record& record, const Viewer& viewer) {
  const Order& order = record.order;
  const std::string key = KeyOfAssembly(order.id);
  const std::string base = viewer.origin + "/media";
  Json status = record.failed() ? FailureOf(record, viewer) : Json{{"ok", record.code}, {"message", record.message}};
  status.update(
      {{"http_code", 200},
       {"assembly_id", order.id},
       {"parent_id", TextOrNull(order.parent_id)},
       {"template_id", TextOrNull(order.template_id)},
       {"assembly_url", base + "/assemblies/" + order.id},
       {"assembly_ssl_url", base + "/assemblies/" + order.id},
       {"tus_url", base + "/resumable/files/"},
       {"websocket_url", base + "/stream"},
       {"update_stream_url", base + "/stream?assembly=" + order.id},
       {"transloadit_client", TextOrNull(order.client)},
       {"start_date", StatusDate(order.created)},
       {"upload_duration", Seconds(order.created, record.uploaded != 0 ? record.uploaded : record.ended)},
       {"execution_start", record.execution_started == 0 ? Json() : Json(StatusDate(record.execution_started))},
       {"execution_duration", Seconds(record.execution_started, record.ended)},
       {"upload_meta_data_extracted", record.uploaded != 0 && std::ranges::all_of(record.uploads, &File::probed)},
       {"fields", record.fields},
       {"params", order.shown_params},
       {"merged_params", order.shown_merged},
       {"notify_url", TextOrNull(WithoutPassword(order.notify_url))},
       {"notify_status", TextOrNull(record.notify_status)},
       {"notify_error", TextOrNull(record.notify_error)},
       {"notify_response_code", record.notify_response_code == 0 ? Json() : Json(record.notify_response_code)}});
  AddUploads(record, key, viewer.origin, status);
  Json& results = status["results"] = Json::object();
  for (const Listing& result : record.results)
    results[result.step].push_back(DescribeFile(result.file, key, viewer.origin));
  Json& warnings = status["warnings"] = Json::array();
  for (const std::string& text : record.warnings) warnings.push_back({{"level", "warning"}, {"msg", text}});
  for (const std::string& text : record.notices) warnings.push_back({{"level", "notice"}, {"msg", text}});
  return status;
}

Event EventOf(const Record& record, std::size_t number, const Viewer& viewer) {
  const auto& [word, place] = record.events[number];
  const auto describe = [&](const File& file) {
    return DescribeFile(file, KeyOfAssembly(record.order.id), viewer.origin);
  };
  if (word == kUploadEvent) return {word, JsonText(describe(record.uploads[place]))};
  if (word == kResultEvent)
    return {word, JsonText(Json::array({record.results[place].step, describe(record.results[place].file)}))};
  if (word == kErrorEvent) return {word, JsonText(FailureOf(record, viewer))};
  return {"", word};
}

}  // namespace manx::media
