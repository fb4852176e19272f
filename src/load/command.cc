#include "load/command.h"

#include <algorithm>
#include <charconv>
#include <csignal>
#include <fstream>

#include "base/text.h"
#include "load/plan/scenario.h"
#include "load/run.h"
#include "net/syntax.h"

namespace manx::load {
namespace {

constexpr double kDefaultRate = 100;
constexpr std::chrono::seconds kDefaultDuration{10};

Result<Scenario> ScenarioOf(const Options& options) {
  if (options.scenario) return Scenario::Read(*options.scenario);
  Scenario scenario;
  RequestKind& kind = scenario.plan.requests.emplace_back(
      RequestKind{.name = "request", .method = options.method, .body = options.body, .body_is_template = false});
  if (options.body_file) {
    MANX_ASSIGN(kind.body, ReadWholeFile(*options.body_file));
  }
  return scenario;
}

// The run's headers may hold a key, so they go to the target's own origin only.
Status SetMetrics(const Options& options, const Plan& plan, Setup& setup) {
  if (options.metrics == "off" || (options.metrics.empty() && !options.html)) return {};
  const net::Url target = net::ParseUrl(plan.url).value_or(net::Url());
  const std::string origin = OriginOf(target);
  setup.metrics_url = options.metrics.empty()            ? origin + "/metrics"
                      : options.metrics.starts_with('/') ? origin + options.metrics
                                                         : options.metrics;
  const auto url = net::ParseUrl(setup.metrics_url);
  if (!url) return InvalidArgument("--metrics takes a URL, a path or `off`");
  std::vector<Header> headers = plan.headers;
  const auto authorizes = [](const Header& each) { return EqualsIgnoringCase(each.name, "Authorization"); };
  if (const auto login = LoginOf(target); login && std::ranges::none_of(headers, authorizes)) headers.push_back(*login);
  for (const Header& header : headers) {
    const bool is_about_bodies =
        Lowered(header.name).starts_with("accept") || Lowered(header.name).starts_with("content-");
    if (OriginOf(*url) == origin && !is_about_bodies && header.value.find("{{") == std::string::npos)
      setup.metrics_headers.push_back(header);
  }
  return {};
}

Result<Setup> SetupOf(const Options& options, const Scenario& scenario, const Plan& plan, std::size_t cores) {
  Setup setup{.cores = cores,
              .threads = options.threads,
              .workers = options.workers,
              .key = options.key,
              .requirements = options.requirements};
  for (const std::string& text : scenario.requirements) {
    if (!options.requirements.empty()) break;
    MANX_ASSIGN(setup.requirements.emplace_back(), Requirement::Parse(text));
  }
  MANX_TRY(CheckRequirements(setup.requirements, plan));
  if (options.find_max && setup.requirements.empty())
    return InvalidArgument("--find-max needs --require, to know what is good enough");
  MANX_TRY(SetMetrics(options, plan, setup));
  return setup;
}

Status Write(const std::filesystem::path& path, std::string_view text, std::ios::openmode mode = std::ios::trunc) {
  if ((std::ofstream(path, std::ios::binary | mode) << text).flush()) return {};
  return Fail(ErrorCode::kIo, "cannot write {}: {}", path.string(), std::generic_category().message(errno));
}

// Before the run, and without harm to an earlier report.
Status CheckWritable(const std::optional<std::filesystem::path>& path) {
  if (!path || *path == "-") return {};
  std::error_code unknown;
  const bool existed = std::filesystem::exists(std::filesystem::symlink_status(*path, unknown));
  MANX_TRY(Write(*path, "", std::ios::app));
  if (!existed) std::filesystem::remove(*path, unknown);
  return {};
}

Status Publish(const Report& report, const Options& options) {
  const bool json_is_output = options.json == "-";
  std::fputs(TextOf(report).c_str(), json_is_output ? stderr : stdout);
  std::fflush(stdout);
  for (const std::string& warning : report.Warnings())
    std::fputs(fmt::format("warning: {}\n", warning).c_str(), stderr);
  if (json_is_output) std::fputs(JsonOf(report).c_str(), stdout);
  Status json = options.json && !json_is_output ? Write(*options.json, JsonOf(report)) : Status();
  if (options.html) MANX_TRY(Write(*options.html, HtmlOf(report)));
  return json;
}

}  // namespace

Result<std::string> Options::ParseUrl(const std::string& text) {
  if (!net::ParseUrl(text) || text.find("://") == std::string::npos)
    return InvalidArgument("expected a URL that starts with http:// or https://");
  return text;
}

Result<double> Options::ParseRate(const std::string& text) {
  double rate = 0;
  const std::string_view rest(std::from_chars(text.data(), text.data() + text.size(), rate).ptr,
                              text.data() + text.size());
  if (rate > 0 && rate <= kRateMax && (rest.empty() || rest == "/s")) return rate;
  return InvalidArgument("expected requests a second, above 0 and at most {:.0f}, but found {}", kRateMax, Quote(text));
}

Result<Nanos> Options::ParseSpan(const std::string& text) {
  MANX_ASSIGN(const Duration span, ParseDuration(text));
  if (span <= Duration::zero() || span > kDurationMax)
    return InvalidArgument("expected a time above 0, and of at most 12h");
  return span;
}

Result<Header> Options::ParseHeader(const std::string& text) {
  std::string_view value = text;
  const std::string_view name = Trim(net::TakeUntil(value, ':'));
  if (text.find(':') == std::string::npos || !net::IsToken(name) || !net::FitsHeader(value))
    return InvalidArgument("expected 'Name: value', on one line");
  return Header{std::string(name), std::string(Trim(value))};
}

Result<Plan> PlanOf(const Options& options, Scenario& scenario) {
  Plan plan = std::move(scenario.plan);
  plan.url = options.url;
  if (!plan.stages.empty() && (options.rate || options.duration || options.find_max)) {
    return InvalidArgument("the scenario has `stages`, which leave no room for --rate, --duration or --find-max");
  }
  const double rate = options.rate.value_or(scenario.rate > 0 ? scenario.rate : kDefaultRate);
  if (plan.stages.empty())
    plan.stages.push_back(
        {rate, rate,
         options.duration.value_or(scenario.duration > Nanos::zero() ? scenario.duration : kDefaultDuration)});
  Overlay(plan.headers, options.headers);
  plan.warm_up = options.warm_up.value_or(plan.warm_up);
  plan.timeout = options.timeout.value_or(plan.timeout);
  plan.seed = options.seed.value_or(plan.seed);
  plan.connections_max = options.connections;
  plan.insecure = options.insecure;
  if (options.authorities) {
    MANX_ASSIGN(plan.authorities, ReadWholeFile(*options.authorities));
  }
  return plan;
}

Status RunLoad(const Options& options, std::size_t cores) {
  std::signal(SIGPIPE, SIG_IGN);
  MANX_ASSIGN(Scenario scenario, ScenarioOf(options));
  MANX_ASSIGN(const Plan plan, PlanOf(options, scenario));
  MANX_ASSIGN(const Setup setup, SetupOf(options, scenario, plan, cores));
  if (options.html && (options.html == "-" || options.html == options.json))
    return InvalidArgument("--html needs a file of its own");
  MANX_TRY(CheckWritable(options.json));
  MANX_TRY(CheckWritable(options.html));
  const Interruption interruption;
  MANX_ASSIGN(const Report report,
              options.find_max ? FindMax(plan, options.rate_max, setup, interruption) : Run(plan, setup, interruption));
  MANX_TRY(Publish(report, options));
  if (!report.breakdown.empty()) return Fail(ErrorCode::kIo, "{}", report.breakdown);
  if (report.interrupted) return Fail(ErrorCode::kUnavailable, "interrupted");
  if (!report.met()) return InvalidArgument("a requirement was missed");
  return {};
}

}  // namespace manx::load
