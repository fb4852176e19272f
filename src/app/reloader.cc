#include "app/reloader.h"

#include <algorithm>
#include <utility>

#include "app/config.h"
#include "app/service_configs.h"
#include "base/json_writer.h"
#include "base/logging.h"

namespace manx::app {
namespace {

constexpr std::size_t kQueuedMax = 8;
constexpr std::string_view kReloadsHelp = "Reloads of the configuration file.";

bool Same(const ConfigNode& a, const ConfigNode& b) {
  if (a.key() != b.key() || a.present() != b.present() || a.is_map() != b.is_map() || a.is_list() != b.is_list())
    return false;
  if (a.is_map()) return std::ranges::equal(*a.Entries(), *b.Entries(), Same);
  if (a.is_list()) return std::ranges::equal(*a.Items(), *b.Items(), Same);
  return a.Text().value_or("") == b.Text().value_or("");
}

}  // namespace

Reloader::Reloader(std::optional<std::filesystem::path> file, Config first, FeatureService& features,
                   experiments::Service& experiments, Metrics& metrics)
    : file_(std::move(file)),
      first_(std::move(first)),
      features_(features),
      experiments_(experiments),
      metrics_(metrics),
      accepted_(metrics.GetCounter("manx_reloads_total", kReloadsHelp, {{"outcome", "accepted"}})),
      refused_(metrics.GetCounter("manx_reloads_total", kReloadsHelp, {{"outcome", "refused"}})),
      thread_("reload", 1, kQueuedMax, metrics) {
  ReportExpiry();
}

void Reloader::ReportExpiry() {
  if (!first_.tls) return;
  metrics_.GetGauge("manx_tls_certificate_expiry_seconds", "When the certificate expires, since the Unix epoch.")
      .Set(std::chrono::floor<std::chrono::seconds>(first_.tls->expiry()).time_since_epoch().count());
}

// To turn keys or TLS on or off waits for a restart: where the server listens, and who can reach it, depends on them.
std::vector<std::string> Reloader::TakeCredentials(const Config& config) {
  std::vector<std::string> waiting;
  if (first_.gate.has_keys() == config.gate.has_keys()) {
    first_.gate.TakeCredentials(config.gate);
  } else {
    waiting.emplace_back("keys");
    if (!Same(first_.root["jwt"], config.root["jwt"])) waiting.emplace_back("jwt");
  }
  if (first_.tls && config.tls) first_.tls->Take(*config.tls);
  if (first_.tls.has_value() != config.tls.has_value()) waiting.emplace_back("tls");
  ReportExpiry();
  return waiting;
}

Result<std::vector<std::string>> Reloader::Reload() {
  if (!file_) return InvalidArgument("this server was started without --config, so there is no file to read again");
  const Result<Config> config = LoadConfig(file_);
  if (!config) return InvalidArgument("{}", config.error().message);
  auto services = ServiceConfigs::Parse(config->root);
  if (!services) return InvalidArgument("{}", services.error().message);
  // Whatever rules the file out, it is the file that has to change.
  if (const Status reloaded = features_.Reload(*config); !reloaded) {
    const ErrorCode code = reloaded.error().code;
    if (code != ErrorCode::kConflict && code != ErrorCode::kNotFound) return Failure(reloaded.error());
    return InvalidArgument("{}", reloaded.error().message);
  }
  experiments_.Reload(std::move(services->experiments));
  std::vector<std::string> waiting = TakeCredentials(*config);
  for (const char* section : {"cors_origins", "limits", "access", "search", "media", "telemetry"}) {
    if (!Same(first_.root[section], config->root[section])) waiting.emplace_back(section);
  }
  // The feature store has taken it over, but the other services have not.
  if (!Same(first_.root["disk_free_min"], config->root["disk_free_min"])) waiting.emplace_back("disk_free_min");
  for (const std::string_view key : experiments::Config::kKeysReadOnce) {
    if (!Same(first_.root["experiments"][key], config->root["experiments"][key]))
      waiting.push_back(fmt::format("experiments.{}", key));
  }
  for (const char* key : {"staleness", "lag_max", "kafka", "cql", "postgres", "opensearch", "s3"}) {
    if (!Same(first_.root["cluster"][key], config->root["cluster"][key]))
      waiting.push_back(fmt::format("cluster.{}", key));
  }
  return waiting;
}

Result<std::vector<std::string>> Reloader::ReloadAndLog() {
  auto waiting = Reload();
  (waiting ? accepted_ : refused_).Add();
  if (!waiting) {
    LogWarning("the configuration was not reloaded, and stays as it was: {}", waiting.error().message);
    return waiting;
  }
  LogInfo("reloaded the configuration");
  for (const std::string& section : *waiting) LogWarning("the change to '{}' takes effect only at a restart", section);
  return waiting;
}

void Reloader::Request() {
  // A full queue already holds a reload that will see the file as it is now.
  std::ignore = thread_.Submit([this] { std::ignore = ReloadAndLog(); });
}

void Reloader::AddRoute(net::Router& router) {
  const auto reload = [this](const net::ExchangePtr& exchange) {
    const auto waiting = ReloadAndLog();
    if (!waiting) return exchange->Fail(waiting.error());
    net::Response response;
    JsonWriter json(response.body);
    json.BeginObject().Key("rebuilding").BeginArray();
    for (const auto catalog = features_.catalog(); const auto& view : catalog->views) {
      for (const std::string& feature : view->Rebuilding()) json.String(feature);
    }
    json.EndArray().Key("needs_restart").Strings(*waiting).EndObject();
    exchange->Reply(std::move(response));
  };
  router.Add({"POST", "/admin/reload", net::Scope::kAdmin, [this, reload](const net::ExchangePtr& exchange) {
                net::Offload(thread_, exchange, [reload, exchange] { reload(exchange); });
              }});
}

}  // namespace manx::app
