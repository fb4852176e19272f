#include "media/common/secrets.h"

#include "base/text.h"

namespace manx::media {
namespace {

void HidePasswords(Json& value) {
  if (value.is_string()) value = WithoutPassword(PlainText(value));
  if (!value.is_structured()) return;
  for (Json& each : value) HidePasswords(each);
}

}  // namespace

std::string WithoutPassword(std::string_view text) {
  std::string shown;
  for (std::size_t scheme_end = 0; (scheme_end = text.find("://")) != std::string_view::npos;) {
    shown += text.substr(0, scheme_end + 3);
    text.remove_prefix(scheme_end + 3);
    text.remove_prefix(text.substr(0, text.find_first_of("/?# ")).rfind('@') + 1);
  }
  return shown.append(text);
}

Json WithoutSecrets(Json params) {
  HidePasswords(params);
  if (!Member(params, "steps").is_object()) return params;
  for (Json& step : params["steps"]) {
    const bool has_open_headers = Member(step, "robot") == "/s3/store" &&
                                  Lowered(TextOf(step, "headers")).find("customer-key") == std::string::npos;
    for (const std::string_view name : {"key", "secret", "session_token", "password", "headers"}) {
      if (step.contains(name) && (name != "headers" || !has_open_headers)) step[name] = "****";
    }
  }
  return params;
}

}  // namespace manx::media
