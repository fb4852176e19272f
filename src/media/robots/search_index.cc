#include "media/robots/search_index.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/text.h"
#include "media/store/status.h"

namespace manx::media {
namespace {

constexpr std::string_view kInvalid = "ROBOT_VALIDATION_BASE_ERROR";
constexpr std::string_view kFailed = "WORKER_JOB_ERROR";
constexpr int kAttemptsMax = 100;
constexpr std::chrono::milliseconds kPause{100};

struct IndexSpec {
  static IndexSpec Read(Parameters& parameters) {
    parameters.Require("index");
    IndexSpec spec{parameters.Text("index"), parameters.Text("id"), parameters.Texts("container"),
                   parameters.Take("document")};
    if (!spec.document.is_null() && !spec.document.is_object()) parameters.Reject("document", "must be an object");
    return spec;
  }

  std::string index;
  std::string id;
  std::vector<std::string> containers;
  Json document;
};

bool HasVariable(const Json& value) { return JsonText(value).find("${") != std::string::npos; }

// A signed URL expires too, so there is none.
Json Described(const Work& work, const JobInput& input) {
  File file = input.file;
  if (!input.is_stored) file.places = Json::object();
  Json facts = DescribeFile(file, KeyOfAssembly(work.bench.order.id), work.bench.order.origin);
  for (const char* key : {"signed_url", "signed_ssl_url", "tus_upload_url", "stored"}) facts.erase(key);
  return facts;
}

std::string MakerOf(const JobInput& input) {
  return input.maker == kOriginal ? std::string(kOriginalName) : input.maker;
}

Json DefaultDocument(const Work& work) {
  const Json scope = work.ScopeFor(&work.job.inputs.front());
  const Json& file = scope["file"];
  const Json& original = scope["results"].value(kOriginalName, file);
  Json document = work.bench.fields;
  document.update({{"name", file["original_name"]},
                   {"type", original["type"]},
                   {"meta", original["meta"]},
                   {"created", FormatTime(TimeFromMicros(work.bench.order.created / 1000 * 1000))},
                   {"renditions", Json::object()}});
  for (const JobInput& input : work.job.inputs) {
    const std::string step = MakerOf(input);
    const Json& result = scope["results"][step];
    // An upload that is not kept still lends its metadata, and so does a step that only adds to that.
    if (result["is_temp_url"] == true && result["md5hash"] == original["md5hash"]) {
      document["meta"].update(result["meta"]);
      continue;
    }
    Json& rendition =
        document["renditions"][step] = {{"url", result["url"]}, {"mime", result["mime"]}, {"size", result["size"]}};
    for (const char* key : {"width", "height"}) {
      if (result["meta"].contains(key)) rendition[key] = result["meta"][key];
    }
  }
  // Whoever finds the document need not learn where the upload was made.
  for (const char* key : {"latitude", "longitude"}) document["meta"].erase(key);
  return document;
}

// Removes every spelling of a dotted path, and says whether there was one.
bool Erase(Json& value, std::string_view path) {
  bool found = false;
  for (auto member = value.begin(); value.is_array() && member != value.end(); ++member) found |= Erase(*member, path);
  for (auto member = value.begin(); value.is_object() && member != value.end();) {
    const std::string& key = member.key();
    if (path == key) {
      member = value.erase(member);
      found = true;
      continue;
    }
    if (path.starts_with(key + ".")) found |= Erase(*member, path.substr(key.size() + 1));
    ++member;
  }
  return found;
}

// `parameters` are as they were written. Gives the index's container path.
Outcome<std::string> FindTarget(const Workshop& workshop, const std::string& account, const std::string& index,
                                const Json& parameters) {
  const auto owner = workshop.config.accounts.find(account);
  if (owner != workshop.config.accounts.end() && owner->second.indexes &&
      std::ranges::count(*owner->second.indexes, index) == 0)
    return Refuse(403, kInvalid, "the index {} is not among this account's `indexes`", Quote(index));
  const Result<std::string> path = workshop.indexes->ContainerPath(index);
  if (!path && path.error().code == ErrorCode::kUnavailable) return Refusal(path.error());
  if (!path) return Refuse(kInvalid, "{}; /search/index creates none", path.error().message);
  const bool names_container = !Member(parameters, "container").is_null();
  if (path->empty() && names_container)
    return Refuse(kInvalid, "the index {} is not protected, so `container` would hide nothing", Quote(index));
  if (Json document = Member(parameters, "document"); !path->empty() && !names_container && !Erase(document, *path))
    return Refuse(kInvalid, "the index {} is protected, so the step needs a `container`", Quote(index));
  return *path;
}

Result<bool> PutPatiently(const Work& work, const IndexSpec& spec, const std::string& path, const std::string& source) {
  for (int attempt = 1;; ++attempt) {
    Result<bool> replaced = work.bench.workshop.indexes->Put(spec.index, path, spec.id, source);
    if (replaced || replaced.error().code != ErrorCode::kOverloaded || attempt == kAttemptsMax || work.bench.give_up())
      return replaced;
    std::this_thread::sleep_for(kPause);
  }
}

}  // namespace

void CheckSearchIndex(Parameters& parameters) { IndexSpec::Read(parameters); }

void AddResults(const Work& work, Json& scope) {
  Json& results = scope["results"] = Json::object();
  for (const JobInput& input : work.job.inputs) {
    Json& result = results[MakerOf(input)];
    if (result.is_null() || (input.is_stored && result["is_temp_url"] == true)) result = Described(work, input);
    if (input.is_stored && !results.contains(input.step)) results[input.step] = Described(work, input);
  }
  if (work.job.original && !results.contains(kOriginalName))
    results[kOriginalName] = Described(work, {*work.job.original});
  scope["file"].update(Described(work, work.job.inputs.front()));
}

Outcome<> CheckIndexTarget(const Workshop& workshop, const std::string& account, const Json& parameters) {
  if (workshop.indexes == nullptr) return Refuse(kInvalid, "/search/index needs a server");
  if (!HasVariable(Member(parameters, "index")))
    MANX_TRY(FindTarget(workshop, account, TextOf(parameters, "index"), parameters));
  return {};
}

Product RunSearchIndex(const Work& work) {
  const Json& written = work.job.step->parameters;
  IndexSpec spec = work.Read(IndexSpec::Read);
  MANX_ASSIGN(const std::string path, FindTarget(work.bench.workshop, work.bench.order.account, spec.index, written));
  for (const auto& [name, is_empty] :
       {std::pair("id", spec.id.empty()), std::pair("container", spec.containers.empty())}) {
    if (is_empty && !Member(written, name).is_null())
      return Refuse(kInvalid, "`{}` is empty once its variables are filled in", name);
  }
  File file = work.input();
  if (spec.id.empty()) spec.id = file.original_id;
  Json document = spec.document.is_null() ? DefaultDocument(work) : std::move(spec.document);
  if (!spec.containers.empty()) {
    Erase(document, path);
    document[path] = spec.containers.size() == 1 ? Json(spec.containers.front()) : Json(spec.containers);
  }
  if (!path.empty() && Member(document, path) == "")  // NOLINT(readability-container-size-empty): null is empty too.
    return Refuse(kInvalid, "the document's {} is empty once its variables are filled in", Quote(path));
  const std::string source = JsonText(document);
  if (source.find(TempPath(KeyOfAssembly(work.bench.order.id))) != std::string::npos)
    return Refuse(kInvalid, "the document would hold a URL that expires; `use` a step of /file/store or /s3/store");

  const Result<bool> replaced = PutPatiently(work, spec, path, source);
  if (!replaced && replaced.error().code == ErrorCode::kUnavailable) return Refusal(replaced.error());
  if (!replaced) return Refuse(kFailed, "{}", replaced.error().message);
  if (*replaced)
    work.bench.warn(fmt::format("step {} replaced the document {}", Quote(work.job.step->name), Quote(spec.id)));
  file.meta.update({{"search_index", spec.index}, {"search_id", spec.id}});
  return std::vector{file};
}

}  // namespace manx::media
