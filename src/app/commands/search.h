// manx search.
#pragma once

#include "app/commands/options.h"
#include "search/usage/command.h"

namespace manx::app {

inline constexpr const char* kGlobalScoringHelp =
    "Let protected indexes score by all their documents, as they must on OpenSearch";

inline CLI::App* AddSearch(CLI::App& app, search::UsageOptions& options) {
  CLI::App& command = *app.add_subcommand("search", "Look into a running server's indexes")->require_subcommand(1);
  CLI::App& usage = *command.add_subcommand("usage", "List each field's bytes beside how often searches used it");
  usage.add_option("INDEX", options.index, "An index, an alias or a pattern")->required();
  usage.add_option("--url", options.url, "The server")->type_name("URL")->capture_default_str();
  usage.add_option("--key", options.key, "A key with the read scope; for a protected index, admin too")
      ->type_name("SECRET")
      ->envname("MANX_KEY");
  usage.add_flag("--json", options.json, "Print every figure, as JSON");
  return &usage;
}

}  // namespace manx::app
