#pragma once

#include "media/steps/plan.h"
#include "media/store/record.h"
#include "media/store/status.h"
#include "media/workshop.h"

namespace manx::media {

struct Caller {
  enum class Proof {
    kNone,       // Only an account's key, which is public.
    kSignature,  // The account has vouched for the params, and whoever sends them may be a stranger.
    kFull,       // A key or a token, or the server asks for none.
  };

  std::string account;
  Proof proof = Proof::kFull;
  Viewer viewer;
  std::string referer;
};

// What a request asks for, merged with its template and checked.
struct Instructions {
  // `frozen_template`, unless it is null, stands in for the one that `template_id` names.
  static Outcome<Instructions> Read(const Workshop& workshop, Json params, const Caller& caller,
                                    const Json& frozen_template = nullptr);
  // The params and the template from which `order` was made.
  static Result<std::pair<Json, Json>> Recall(const Workshop& workshop, const Order& order);
  static Outcome<Plan> RecallPlan(const Workshop& workshop, const Order& order);

  // A form's fields beat the params' unless those are signed.
  [[nodiscard]] Json FieldsWith(const Json& form_fields) const;

  Order order;  // Without its id.
  Plan plan;
  Json default_fields = Json::object();
  Json signed_fields = Json::object();
};

// Checks a template's content as far as it can stand alone.
Outcome<> CheckTemplate(const Workshop& workshop, const Json& content);
Outcome<> CheckNotifyUrl(const Workshop& workshop, const std::string& url);

}  // namespace manx::media
