#include "experiments/results/results.h"

#include <new>
#include <utility>

#include "base/text.h"
#include "experiments/known_parameters.h"
#include "experiments/results/answer.h"
#include "experiments/results/warnings.h"

namespace manx::experiments {
namespace {

Failure Unknown(std::string_view experiment, const Definitions& definitions) {
  std::vector<std::string> known;
  known.reserve(definitions.experiments.size());
  for (const auto& [key, phases] : definitions.experiments) known.push_back(key);
  return Fail(ErrorCode::kNotFound, "no flag has run the experiment {}, and no exposure names it{}", Quote(experiment),
              Suggest(experiment, known));
}

Result<Buffer> Analyse(const net::Request& request, const ResultsConfig& config, const ResultSources& sources,
                       const std::atomic<bool>& stopping) {
  MANX_TRY(results::CheckRunning(stopping));
  MANX_TRY(CheckQuery(request, {"metrics", "control", "phase"}));
  std::string metrics;
  for (const auto& [name, value] : request.query) {
    if (name == "metrics") metrics += value + ',';
  }
  MANX_ASSIGN(const auto plan, results::Plan::Make(config.metrics, metrics));

  const std::string_view experiment = request.Parameter("experiment");
  const std::shared_ptr<const FlagState> flags = sources.flags();
  if (!flags->is_known) return FlagsUnknown();
  const auto found = flags->definitions.experiments.find(experiment);
  const Phases* phases = found != flags->definitions.experiments.end() ? &found->second : nullptr;
  MANX_ASSIGN(const auto period, results::Period::Choose(phases, request.Query("phase").value_or("")));

  const Status flushed = sources.exposures.Flush();
  const results::CohortQuery query{experiment, period, plan, config.memory_bytes, sources.is_sticky};
  MANX_ASSIGN(const results::Cohorts cohorts, ReadCohorts(query, sources, stopping));
  if (phases == nullptr && cohorts.variations.empty()) return Unknown(experiment, flags->definitions);
  std::vector<stats::Warning> warnings = WarnAboutData(query, cohorts, sources.exposures);
  if (!flushed) warnings.push_back({"not_logged", "the newest exposures are missing: " + flushed.error().message});
  return WriteAnswer(query, cohorts, request.Query("control").value_or(""), config.settings, warnings);
}

}  // namespace

Results::Results(ResultsConfig config, ResultSources sources, Metrics& metrics)
    : sources_(std::move(sources)), pool_("results", 1, kQueuedMax, metrics) {
  Configure(std::move(config));
}

void Results::AddRoutes(net::Router& router) {
  const auto handler = [this](const net::ExchangePtr& exchange) {
    const Status queued = pool_.Submit([this, exchange] { Answer(*exchange); });
    if (queued) return;
    if (queued.error().code != ErrorCode::kOverloaded) return exchange->Fail(queued.error());
    exchange->Fail(
        {ErrorCode::kOverloaded, fmt::format("{} requests already wait for results; try again", kQueuedMax)});
  };
  router.Add({"GET", "/experiments/admin/results/{experiment...}", net::Scope::kAdmin, handler});
}

void Results::Stop() {
  stopping_ = true;
  pool_.Stop();
}

void Results::Answer(net::Exchange& exchange) const {
  exchange.EndPhase("queue");
  Result<Buffer> body;
  try {
    body = Analyse(exchange.request(), *config_.Get(), sources_, stopping_);
  } catch (const std::bad_alloc&) {
    body = Fail(ErrorCode::kOverloaded, "the machine has too little memory; lower experiments.results.memory");
  }
  if (!body) return exchange.Fail(body.error());
  exchange.Reply({.body = std::move(*body)});
}

}  // namespace manx::experiments
