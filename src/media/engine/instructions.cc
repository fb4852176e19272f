#include "media/engine/instructions.h"

#include <fmt/format.h>

#include "base/clock.h"
#include "base/text.h"
#include "media/common/crypto.h"
#include "media/common/secrets.h"
#include "media/robots/pattern.h"
#include "media/robots/robots.h"
#include "media/robots/search_index.h"
#include "net/http_client.h"

namespace manx::media {
namespace {

constexpr std::size_t kUrlBytesMax = 4096;
constexpr double kHuge = 1e18;

// Each takes tens of bytes of memory for as long as its Assembly runs.
constexpr std::size_t kFieldValuesMax = 10'000;

std::size_t CountValues(const Json& value) {
  std::size_t count = 1;
  for (auto each = value.begin(); value.is_structured() && each != value.end(); ++each) count += CountValues(*each);
  return count;
}

Json Merged(const Json& params, const Json& content) {
  Json merged = content.is_object() ? content : Json::object();
  for (const auto& [key, value] : params.items()) {
    // PHP writes an empty object as a list.
    if (!value.is_null() && !(value == Json::array() && (key == "fields" || merged.contains(key))))
      MergeInto(merged[key], value);
  }
  return merged;
}

Outcome<> ReadOptions(const Json& merged, Order& order) {
  Parameters options(merged);
  for (const char* key : {"steps", "template_id", "auth", "quiet", "allow_steps_override"}) options.Has(key);
  if (options.Has("fields") && !options.Take("fields").is_object()) options.Reject("fields", "must be an object");
  if (CountValues(Member(merged, "fields")) - 1 > kFieldValuesMax)
    options.Reject("fields", fmt::format("has over {} values", kFieldValuesMax));
  order.notify_url = options.Text("notify_url");
  order.notification_payload = options.Texts("notification_payload");
  for (const std::string& word : order.notification_payload) {
    constexpr std::array kWords{"without_params", "without_results", "without_result_meta_data", "without_uploads",
                                "without_upload_meta_data"};
    if (std::ranges::find(kWords, word) == kWords.end()) {
      options.Reject("notification_payload",
                     fmt::format("has {}, which is not one of {}", Quote(word), fmt::join(kWords, ", ")));
    }
  }
  if (const auto fit = options.Finish(); !fit) return Refuse("INVALID_PARAMS_FIELD", "{}", fit.error().message);
  return {};
}

// The template's limits and the request's both hold.
Outcome<> ApplyAuthLimits(const Json& auth, const Caller& caller, Order& order) {
  Parameters limits(auth, Parameters::Variables::kFilled, "auth.");
  for (const char* key : {"key", "expires", "nonce"}) limits.Has(key);
  order.bytes_max = std::min(order.bytes_max, static_cast<std::uint64_t>(limits.Number("max_size", 0, kHuge, kHuge)));
  order.files_max =
      std::min(order.files_max, static_cast<std::size_t>(limits.Number("max_number_of_files", 0, kHuge, kHuge)));
  const std::string referer = limits.Text("referer");
  if (const auto fit = limits.Finish(); !fit) return Refuse("INVALID_PARAMS_FIELD", "{}", fit.error().message);
  const auto matches = referer.empty() ? Result<bool>(true) : MatchesPattern(referer, caller.referer);
  if (!matches) return Refuse("INVALID_AUTH_REFERER_PARAMETER", "{}", matches.error().message);
  if (!*matches)
    return Refuse(403, "REFERER_MISMATCH", "the Referer {} does not match auth.referer", Quote(caller.referer));
  return {};
}

Outcome<Json> TemplateFor(const Workshop& workshop, const Json& params, const Caller& caller) {
  const std::string id = TextOf(params, "template_id");
  Json found;
  if (!id.empty()) {
    MANX_ASSIGN(found, workshop.templates->Find(caller.account, id));
  }
  if (!id.empty() && found.is_null()) return Refuse(404, "TEMPLATE_NOT_FOUND", "there is no template {}", Quote(id));
  bool is_open = Member(found, "require_signature_auth") == 0;
  for (const auto& [key, value] : params.items())
    is_open &= value.is_null() || key == "auth" || key == "template_id" || key == "fields" || key == "quiet";
  if (caller.proof == Caller::Proof::kNone && !is_open) {
    return Refuse(401, "NO_SIGNATURE_FIELD",
                  "without a signature, a request can only name a template that asks for none, and add fields");
  }
  return Outcome<Json>(tl::in_place, Member(found, "content"));
}

Outcome<> CheckCredentialsExist(const Workshop& workshop, const Plan& plan, const std::string& account) {
  for (const Step& step : plan.steps) {
    const std::string name = TextOf(step.parameters, "credentials");
    if (name.empty() || name.find("${") != std::string::npos) continue;
    MANX_ASSIGN(const Json found, workshop.credentials->Find(account, name));
    if (!found.is_null()) continue;
    return Refuse("TEMPLATE_CREDENTIALS_INJECTION_ERROR", "step {}: there are no credentials named {}",
                  Quote(step.name), Quote(name));
  }
  return {};
}

Outcome<> CheckIndexesExist(const Workshop& workshop, const Plan& plan, const std::string& account) {
  for (const Step& step : plan.steps) {
    if (step.robot->run != RunSearchIndex) continue;
    if (const auto fit = CheckIndexTarget(workshop, account, step.parameters); !fit)
      return Refuse(fit.error().http_status, fit.error().code, "step {}: {}", Quote(step.name), fit.error().message);
  }
  return {};
}

}  // namespace

Outcome<> CheckNotifyUrl(const Workshop& workshop, const std::string& url) {
  const auto parts = url.size() > kUrlBytesMax ? std::nullopt : net::ParseUrl(url);
  if (!parts)
    return Refuse("ASSEMBLY_INVALID_NOTIFY_URL", "notify_url must be an http or https URL of at most {} bytes",
                  kUrlBytesMax);
  if (workshop.config.addresses.Bars(parts->host)) {
    return Refuse("ASSEMBLY_INVALID_NOTIFY_URL",
                  "notify_url names {}, a private address that is not in media.allow_hosts", parts->host);
  }
  return {};
}

Outcome<> CheckTemplate(const Workshop& workshop, const Json& content) {
  if (!content.is_object()) return Refuse("TEMPLATE_INVALID_JSON", "`template` must be a JSON object");
  Order unused;
  MANX_TRY(ReadOptions(content, unused));
  // Otherwise requests may yet complete the steps.
  if (Member(content, "allow_steps_override") == false)
    MANX_TRY(Plan::Read(Member(content, "steps"), AllRobots(), workshop.config.steps_max));
  return {};
}

Outcome<Instructions> Instructions::Read(const Workshop& workshop, Json params, const Caller& caller,
                                         const Json& frozen_template) {
  Json content = frozen_template;
  if (content.is_null()) {
    MANX_ASSIGN(content, TemplateFor(workshop, params, caller));
  }
  if (TextOf(content, "allow_steps_override") == "false" && !Member(params, "steps").empty()) {
    return Refuse(403, "TEMPLATE_DENIES_STEPS_OVERRIDE",
                  "the template has allow_steps_override: false, so the request can have no steps");
  }
  const Json merged = Merged(params, content);
  Instructions read;
  Order& order = read.order;
  order = {.account = caller.account,
           .template_id = TextOf(params, "template_id"),
           .origin = caller.viewer.origin,
           .client = caller.viewer.client,
           .created = Micros(Clock::MachineTime()),
           .bytes_max = workshop.config.bytes_max,
           .files_max = workshop.config.files_max};
  MANX_TRY(ReadOptions(merged, order));
  MANX_TRY(ApplyAuthLimits(Member(content, "auth"), caller, order));
  MANX_TRY(ApplyAuthLimits(Member(params, "auth"), caller, order));
  if (!order.notify_url.empty()) MANX_TRY(CheckNotifyUrl(workshop, order.notify_url));
  MANX_ASSIGN(read.plan, Plan::Read(Member(merged, "steps"), AllRobots(), workshop.config.steps_max));
  MANX_TRY(CheckCredentialsExist(workshop, read.plan, caller.account));
  MANX_TRY(CheckIndexesExist(workshop, read.plan, caller.account));

  if (const std::string nonce = TextOf(Member(params, "auth"), "nonce"); !nonce.empty())
    order.nonce = DeriveToken(nonce);
  if (Member(merged, "fields").is_object()) read.default_fields = merged["fields"];
  if (caller.proof == Caller::Proof::kSignature && Member(params, "fields").is_object())
    read.signed_fields = params["fields"];
  order.shown_params = JsonText(WithoutSecrets(params));
  order.shown_merged = JsonText(WithoutSecrets(merged));
  MANX_ASSIGN(order.sealed, workshop.vault.Seal({{"params", std::move(params)}, {"template", content}}));
  return read;
}

Result<std::pair<Json, Json>> Instructions::Recall(const Workshop& workshop, const Order& order) {
  MANX_ASSIGN(const Json sealed, workshop.vault.Unseal(order.sealed));
  return std::pair(Member(sealed, "params"), Member(sealed, "template"));
}

Outcome<Plan> Instructions::RecallPlan(const Workshop& workshop, const Order& order) {
  MANX_ASSIGN(const auto sealed, Recall(workshop, order));
  return Plan::Read(Member(Merged(sealed.first, sealed.second), "steps"), AllRobots(), SIZE_MAX);
}

Json Instructions::FieldsWith(const Json& form_fields) const {
  Json fields = default_fields;
  for (const auto& [name, value] : form_fields.items()) {
    // ${fields.user.id} would find a field named "user.id" before a signed object.
    if (!signed_fields.contains(name) && !signed_fields.contains(name.substr(0, name.find('.')))) fields[name] = value;
  }
  return fields;
}

}  // namespace manx::media
