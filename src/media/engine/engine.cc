#include "media/engine/engine.h"

#include <algorithm>

#include "media/common/crypto.h"
#include "media/common/names.h"

namespace manx::media {
namespace {

// The id is all that guards an Assembly.
constexpr std::size_t kIdBytesMin = 16;
constexpr std::size_t kIdBytesMax = 128;
constexpr std::size_t kOwedMax = 10;

}  // namespace

Engine::Engine(Workshop& workshop)
    : workshop_(workshop),
      running_count_(workshop.metrics.GetGauge("manx_media_assemblies", "Assemblies that have not ended.")) {}

Outcome<std::unique_ptr<Engine::Claim>> Engine::ClaimId(std::string id) {
  if (id.empty()) id = RandomToken();
  if (id.size() < kIdBytesMin || id.size() > kIdBytesMax || UrlName(id) != id) {
    return Refuse("ASSEMBLY_COULD_NOT_BE_CREATED",
                  "an Assembly's id is its only secret, so it needs {} to {} letters, digits, '.', '-' or '_'",
                  kIdBytesMin, kIdBytesMax);
  }
  MANX_TRY(workshop().CheckRoom());
  return NewClaim(std::move(id));
}

Outcome<std::shared_ptr<Assembly>> Engine::Replay(const Record& parent, const Json& changes, const Caller& caller) {
  if (parent.uploaded == 0 && parent.uploads.empty())
    return Refuse(409, "ASSEMBLY_CANNOT_BE_REPLAYED", "none of its uploads came in");
  if (parent.uploaded == 0 && parent.ended == 0)
    return Refuse(409, "ASSEMBLY_CANNOT_BE_REPLAYED", "its uploads are still coming in");
  MANX_ASSIGN(auto sealed, Instructions::Recall(workshop(), parent.order));
  auto& [params, frozen_template] = sealed;
  const std::string reparse = TextOf(changes, "reparse_template");
  if (reparse == "1" || reparse == "true" || changes.contains("template_id")) frozen_template = nullptr;
  // The limits are now those of this request, whose signature may be one that was made for an upload.
  params["auth"] = Member(changes, "auth");
  if (frozen_template.is_object()) frozen_template.erase("auth");
  params["fields"] = parent.fields;
  for (const char* key : {"steps", "template_id", "fields", "notify_url"}) {
    if (!Member(changes, key).is_null()) MergeInto(params[key], changes[key]);
  }
  Caller owner = caller;
  owner.account = parent.order.account;
  MANX_ASSIGN(Instructions instructions, Instructions::Read(workshop(), params, owner, frozen_template));
  instructions.order.parent_id = parent.order.id;

  MANX_ASSIGN(const auto claim, ClaimId(""));
  Assembly::Opening opening{instructions.default_fields, {}, 0};
  for (const File& upload : parent.uploads) {
    const Status linked = claim->Adopt(KeyOfAssembly(parent.order.id), upload.blob);
    if (!linked && linked.error().code == ErrorCode::kNotFound)
      return Refuse(410, "ASSEMBLY_CANNOT_BE_REPLAYED", "its uploads have expired");
    MANX_TRY(Status(linked));
    opening.uploads.emplace_back(File::Original(upload.name, upload.blob, upload.size, upload.md5, upload.mime)).field =
        upload.field;
  }
  return claim->Start(std::move(instructions), opening);
}

Outcome<> Engine::ReplayNotification(const Record& record, const std::string& id, std::string url, Notified done) {
  if (record.ended == 0) return Refuse(409, "ASSEMBLY_NOT_FINISHED", "the Assembly has not ended yet");
  if (url.empty()) url = record.order.notify_url;
  if (url.empty()) return Refuse("ASSEMBLY_NO_NOTIFY_URL", "neither the Assembly nor this request has a notify_url");
  MANX_TRY(CheckNotifyUrl(workshop_, url));
  if (record.deliveries.size() >= kOwedMax)
    return Refuse(429, "RATE_LIMIT_REACHED", "{} notifications of this Assembly are still being tried", kOwedMax);
  MANX_TRY(Owe(KeyOfAssembly(record.order.id), {id, std::move(url)}, std::move(done)));
  return {};
}

Refusal Engine::IdIsTaken() { return Refuse(409, "DO_NOT_REUSE_ASSEMBLY_IDS", "an Assembly already has this id"); }

Refusal Engine::NonceIsUsed() {
  return Refuse(403, "SIGNATURE_REUSE_DETECTED", "an Assembly has already been made with this auth.nonce");
}

Refusal Engine::NoSuchAssembly() { return Refuse(404, "ASSEMBLY_NOT_FOUND", "there is no Assembly with this id"); }

Refusal Engine::TooManyRunning() const {
  return Refuse(429, "RATE_LIMIT_REACHED", "{} Assemblies are running, which is media.assemblies_max; try again",
                workshop_.config.assemblies_max);
}

Fault Engine::Expired() const {
  return {"ASSEMBLY_EXPIRED", fmt::format("the Assembly did not end within media.assembly_timeout, which is {}",
                                          FormatDuration(workshop_.config.assembly_timeout))};
}

Duration Engine::UpkeepPause() const {
  const Config& config = workshop_.config;
  return std::clamp<Duration>(std::min(config.keep_files, config.assembly_timeout) / 4, std::chrono::milliseconds(50),
                              std::chrono::minutes(1));
}

void Engine::CountEnd(const Record& record) const {
  const char* outcome = record.failed() ? "failed" : record.code == kCompleted ? "completed" : "canceled";
  workshop_.metrics
      .GetCounter("manx_media_assemblies_ended_total", "Assemblies that have ended.", {{"outcome", outcome}})
      .Add();
}

}  // namespace manx::media
