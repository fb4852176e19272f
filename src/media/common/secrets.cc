#include "media/common/secrets.h"

namespace manx::media {
namespace {

void HidePasswords(Json& value) {
  if (value.is_string()) value = WithoutPassword(value);
  if (!value.is_structured()) return;
  for (Json& each : value) HidePasswords(each);
}

}  // namespace

std::string WithoutPassword(std::string text) {
  for (std::size_t start = 0; (start = text.find("://", start)) != std::string::npos;) {
    start += 3;
    const std::string_view rest = std::string_view(text).substr(start);
    const std::size_t at = rest.substr(0, rest.find_first_of("/?# ")).rfind('@');
    if (at != std::string_view::npos) text.erase(start, at + 1);
  }
  return text;
}

Json WithoutSecrets(Json params) {
  HidePasswords(params);
  if (!Member(params, "steps").is_object()) return params;
  for (Json& step : params["steps"]) {
    for (const char* name : {"key", "secret", "session_token", "password", "headers"}) {
      if (step.contains(name) && (std::string_view(name) != "headers" || Member(step, "robot") != "/s3/store"))
        step[name] = "****";
    }
  }
  return params;
}

}  // namespace manx::media
