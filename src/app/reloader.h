#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "app/config.h"
#include "app/features_wiring.h"
#include "base/work_pool.h"
#include "experiments/service.h"
#include "net/http.h"

namespace manx::app {

// Reads the configuration file again, one reload at a time, on a thread of its own. Safe to call from any thread.
class Reloader {
 public:
  // `first` is what the server started with. The services must outlive this object.
  Reloader(std::optional<std::filesystem::path> file, Config first, FeatureService& features,
           experiments::Service& experiments, Metrics& metrics);

  // POST /admin/reload.
  void AddRoute(net::Router& router);
  // The outcome is logged.
  void Request();
  // Finishes the reloads that were asked for.
  void Stop() { thread_.Stop(); }

 private:
  // Gives the sections that changed and take effect only at a restart.
  Result<std::vector<std::string>> Reload();
  Result<std::vector<std::string>> ReloadAndLog();
  std::vector<std::string> TakeCredentials(const Config& config);
  void ReportExpiry();

  const std::optional<std::filesystem::path> file_;
  Config first_;  // The server shares its credentials and its certificate.
  FeatureService& features_;
  experiments::Service& experiments_;
  Metrics& metrics_;
  Counter& accepted_;
  Counter& refused_;
  WorkPool thread_;
};

}  // namespace manx::app
