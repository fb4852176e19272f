#include "media/jobs/work.h"

#include "media/steps/variables.h"

namespace manx::media {

Json Work::ScopeFor(const JobInput* each) const {
  Json scope = ScopeOf({bench.order.id, bench.order.parent_id, bench.fields}, job.step->name,
                       each == nullptr ? nullptr : &each->file, each == nullptr ? "" : each->step);
  if (job.step->robot->add_results != nullptr) job.step->robot->add_results(*this, scope);
  return scope;
}

Outcome<Work> Work::Prepare(const Bench& bench, const Job& job) {
  Work work{bench, job};
  if (job.is_probe) return work;
  const Robot& robot = *job.step->robot;
  auto filled = FillVariables(job.step->parameters, work.ScopeFor(job.inputs.empty() ? nullptr : &job.inputs.front()));
  if (!filled) return Refuse(robot.validation_code, "{}", filled.error().message);
  work.parameters = std::move(*filled);
  Parameters parameters(work.parameters);
  if (robot.check != nullptr) robot.check(parameters);
  if (const auto fit = parameters.Finish(); !fit) {
    return Refuse(fit.error().code.empty() ? robot.validation_code : fit.error().code, "{}", fit.error().message);
  }
  return work;
}

}  // namespace manx::media
