// manx search.
#pragma once

#include "app/commands/options.h"
#include "app/serve.h"
#include "app/tune/command.h"
#include "base/text.h"
#include "search/copy/command.h"
#include "search/usage/command.h"

namespace manx::app {

inline constexpr const char* kGlobalScoringHelp =
    "Let protected indexes score by all their documents, as they must on OpenSearch";

struct SearchCommands {
  search::UsageOptions usage_options;
  search::copy::Options copy_options;
  tune::Options tune_options;
  CLI::App* any = nullptr;
  CLI::App* copy = nullptr;
  CLI::App* tune = nullptr;

  [[nodiscard]] Status Obey() const {
    if (copy->parsed()) return search::copy::RunCopy(copy_options);
    return tune->parsed() ? tune::RunTune(tune_options, UsableCores()) : search::RunUsage(usage_options);
  }
};

inline void AddUsage(CLI::App& command, search::UsageOptions& options) {
  CLI::App& usage = *command.add_subcommand("usage", "List each field's bytes beside how often searches used it");
  usage.add_option("INDEX", options.index, "An index, an alias or a pattern")->required();
  usage.add_option("--url", options.url, "The server")->type_name("URL")->capture_default_str();
  usage.add_option("--key", options.key, "A key with the read scope; for a protected index, admin too")
      ->type_name("SECRET")
      ->envname("MANX_KEY");
  usage.add_flag("--json", options.json, "Print every figure, as JSON");
}

// `name` is such as "--from".
inline CLI::Option* AddServer(CLI::App& command, const std::string& name, const std::string& variable,
                              search::copy::Address& address, const std::string& help) {
  CLI::Option* url = AddParsed(command, name, address.url, load::Options::ParseUrl, help)->type_name("URL");
  command.add_option(name + "-key", address.key, "For that server alone; OpenSearch's is USER:PASSWORD")
      ->type_name("SECRET")
      ->envname(variable);
  return url;
}

inline void AddReach(CLI::App& command, search::copy::Reach& reach) {
  command.add_option("--key", reach.manx_key, "For any Manx; reading a protected index needs the admin scope")
      ->type_name("SECRET")
      ->envname("MANX_KEY");
  command.add_option("--retries", reach.retries, "Further tries after a 429, a 503 or a lost connection")
      ->check(CLI::Range(0, kRetriesMax).description(""))
      ->type_name("N")
      ->capture_default_str();
  const auto read = [](const std::string& file) { return load::ReadWholeFile(file); };
  AddParsed(command, "--cacert", reach.authorities, read, "Certificates to trust, in PEM")->type_name("FILE");
}

inline CLI::App* AddCopy(CLI::App& command, search::copy::Options& options) {
  CLI::App& copy = *command.add_subcommand("copy", "Copy indexes from one Manx or OpenSearch to another");
  copy.add_option("INDEX", options.index, "An index, an alias or a pattern")->required();
  AddServer(copy, "--from", "MANX_FROM_KEY", options.from, "The server that has it")->required();
  AddServer(copy, "--to", "MANX_TO_KEY", options.to, "The server that gets it")->required();
  copy.add_option("--as", options.new_name, "The copy's name; by default the same")->type_name("NAME");
  const auto parse_setting = +[](const std::string& text) -> Result<std::pair<std::string, std::string>> {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos) return InvalidArgument("expected NAME=VALUE, but found {}", Quote(text));
    return std::pair(text.substr(0, equals), text.substr(equals + 1));
  };
  AddParsedList(copy, "--setting", options.settings, parse_setting, "Such as number_of_shards=4; may be repeated")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  copy.add_flag("--no-aliases", options.no_aliases, "Leave the aliases out");
  copy.add_flag("--global-scoring", options.global_scoring, kGlobalScoringHelp);
  copy.add_flag("--overwrite", options.overwrite, "Replace all documents of an index that has the name already");
  AddReach(copy, options.reach);
  copy.add_flag("--insecure", options.reach.insecure, "Take any TLS certificate");
  return &copy;
}

inline void AddTuneSample(CLI::App& command, tune::Options& options) {
  constexpr std::uint64_t kSampleMax = 1'000'000'000'000;
  options.from.url = search::UsageOptions().url;
  AddServer(command, "--from", "MANX_FROM_KEY", options.from, "The server that has the index")
      ->default_str(options.from.url);
  AddParsed(command, "--file", options.file, ParsePath, "In its place: documents as JSON, plain or gzip")
      ->type_name("FILE")
      ->excludes("--from");
  AddParsed(command, "--definition", options.definition, ParsePath, "JSON: their mappings, settings and aliases")
      ->type_name("FILE")
      ->needs("--file");
  AddParsed(command, "--grants", options.grants, ParsePath, "From GET /access/export; by default those of --from")
      ->type_name("FILE");
  command.add_option("--sample", options.sample, "The most documents to load")
      ->check(CLI::Range(std::uint64_t{1}, kSampleMax).description(""))
      ->type_name("N")
      ->capture_default_str();
}

inline void AddTuneLayouts(CLI::App& command, tune::Options& options) {
  constexpr int kShardsMax = 1024;
  const auto add_list = [&](const std::string& name, auto& target, const std::string& help) {
    return command.add_option(name, target, help)->delimiter(',')->allow_extra_args(false);
  };
  add_list("--shards", options.shards, "By default the index's own count, and two near it")
      ->check(CLI::Range(1, kShardsMax).description(""))
      ->type_name("N,...");
  add_list("--codecs", options.codecs, "OpenSearch's index.codec")
      ->type_name("NAME,...")
      ->default_str("default,best_compression");
  add_list("--concurrent", options.concurrent, "Concurrent segment search: off, on or auto")
      ->check(CLI::IsMember({"off", "on", "auto"}).description(""))
      ->type_name("MODE,...")
      ->default_str("off,on");
  command.add_option("--without", options.without, "Try it without these fields too; may be repeated")
      ->type_name("FIELD,...")
      ->allow_extra_args(false);
  command.add_option("--replicas", options.replicas, "Of each scratch index")
      ->check(CLI::Range(0, kShardsMax).description(""))
      ->type_name("N")
      ->capture_default_str();
}

inline void AddTuneLoad(CLI::App& command, load::Options& options) {
  using load::Options;
  AddParsed(command, "--scenario", options.scenario, ParsePath, "As for manx load")->type_name("FILE")->required();
  AddParsed(command, "--rate", options.rate, Options::ParseRate, "For p50 and p99; by default the scenario's, or 100")
      ->type_name("N");
  AddParsed(command, "--duration", options.duration, Options::ParseSpan, "Of that run, and of each trial of the peak")
      ->type_name("TIME");
  AddParsed(command, "--warm-up", options.warm_up, Options::ParseSpan, "By default the scenario's, or 5s")
      ->type_name("TIME");
  const auto parse = +[](const std::string& text) { return load::Requirement::Parse(text); };
  AddParsedList(command, "--require", options.requirements, parse, "What the peak rate must meet, such as 'p99<50ms'")
      ->type_name("BOUND")
      ->delimiter(',')
      ->allow_extra_args(false);
  AddParsed(command, "--max-rate", options.rate_max, Options::ParseRate, "Where the search for the peak stops")
      ->type_name("N");
}

inline CLI::App* AddTune(CLI::App& command, tune::Options& options) {
  CLI::App& tune =
      *command.add_subcommand("tune", "Compare layouts of an index on OpenSearch, under a scenario's load");
  tune.add_option("INDEX", options.index, "The index; with --file, the name that the scenario uses")->required();
  AddServer(tune, "--on", "MANX_ON_KEY", options.on, "The OpenSearch that gets the scratch indexes")->required();
  AddTuneLoad(tune, options.load);
  AddTuneSample(tune, options);
  AddTuneLayouts(tune, options);
  tune.add_flag("--json", options.json, "Print every figure, as JSON");
  AddReach(tune, options.reach);
  return &tune;
}

inline void AddSearch(CLI::App& app, SearchCommands& search) {
  search.any = app.add_subcommand("search", "Look into, copy and tune running servers' indexes")->require_subcommand(1);
  AddUsage(*search.any, search.usage_options);
  search.copy = AddCopy(*search.any, search.copy_options);
  search.tune = AddTune(*search.any, search.tune_options);
}

}  // namespace manx::app
