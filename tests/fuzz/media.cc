// An Assembly's `steps` and `fields`. The steps are read, filled in and read again, as for a job; no robot runs.
#include "fuzz/support.h"
#include "media/robots/robots.h"
#include "media/spec/image_spec.h"
#include "media/steps/plan.h"
#include "media/steps/variables.h"

namespace manx::fuzz {
namespace {

void PlacePictures(const media::Json& step) {
  media::Parameters parameters(step);
  const media::ResizeSpec spec = media::ResizeSpec::Read(parameters);
  if (!parameters.Finish()) return;
  for (const media::Size size : {media::Size{1, 1}, {640, 480}, {media::kSideMax, 1}}) {
    const auto placement = media::Place(size, spec.framing);
    MANX_CHECK(!placement || (placement->canvas.width > 0 && placement->canvas.height > 0));
  }
}

}  // namespace

bool FuzzMedia(std::string_view input) {
  const auto params = media::ReadJson(input);
  if (!params) return false;
  const auto plan = media::Plan::Read(media::Member(*params, "steps"), media::AllRobots(), 100);
  if (!plan) return false;
  const auto file = media::File::Original(media::TextOf(*params, "name"), "blob", 1000, "md5", "image/jpeg");
  const media::Surroundings assembly{"id", "", media::Member(*params, "fields")};
  for (const media::Step& step : plan->steps) {
    const auto filled = media::FillVariables(step.parameters, media::ScopeOf(assembly, step.name, &file, ":original"));
    if (!filled || step.robot->check == nullptr) continue;
    media::Parameters parameters(*filled);
    step.robot->check(parameters);
    if (step.robot->name == "/image/resize") PlacePictures(*filled);
  }
  return true;
}

}  // namespace manx::fuzz
