// manx load.
#pragma once

#include "app/commands/options.h"
#include "app/serve.h"
#include "load/command.h"
#include "load/compare.h"
#include "load/remote/worker.h"

namespace manx::app {

inline void AddLoadRequests(CLI::App& command, load::Options& options) {
  using load::Options;
  AddParsed(command, "URL", options.url, Options::ParseUrl, "The target; a scenario's paths follow it");
  AddParsed(command, "--rate", options.rate, Options::ParseRate, "Requests a second")
      ->type_name("N")
      ->default_str("100");
  AddParsed(command, "--duration", options.duration, Options::ParseSpan, "At most 12h")
      ->type_name("TIME")
      ->default_str("10s");
  AddParsed(command, "--warm-up", options.warm_up, Options::ParseSpan, "Comes first, and is not counted")
      ->type_name("TIME");
  AddParsed(command, "--timeout", options.timeout, Options::ParseSpan, "From a request's planned time")
      ->type_name("TIME")
      ->default_str("10s");
  command.add_option("--method", options.method, "By default GET, or POST with a body")->type_name("NAME");
  command.add_option("--body", options.body, "Sent as it is")->type_name("TEXT");
  AddParsed(command, "--body-file", options.body_file, ParsePath, "The same, from a file")
      ->type_name("FILE")
      ->excludes("--body");
  AddParsedList(command, "--header", options.headers, Options::ParseHeader, "May be repeated")
      ->type_name("'NAME: VALUE'")
      ->allow_extra_args(false);
  AddParsed(command, "--scenario", options.scenario, ParsePath, "YAML: weighted requests, variables and ramps")
      ->type_name("FILE")
      ->excludes("--method", "--body", "--body-file");
  command.add_option("--seed", options.seed, "For a scenario's draws")->type_name("N")->default_str("1");
  command.add_flag("--insecure", options.insecure, "Take any TLS certificate");
  AddParsed(command, "--cacert", options.authorities, ParsePath, "Certificates to trust, in PEM")->type_name("FILE");
}

inline void AddLoadJudging(CLI::App& command, load::Options& options) {
  const auto parse = +[](const std::string& text) { return load::Requirement::Parse(text); };
  AddParsedList(command, "--require", options.requirements, parse,
                "Such as 'p99.9<10ms' or 'errors<0.1%'; a miss exits with 1")
      ->type_name("BOUND")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_flag("--find-max", options.find_max, "Search, from --rate on, for the highest rate that meets --require");
  AddParsed(command, "--max-rate", options.rate_max, load::Options::ParseRate, "Where that search stops")
      ->type_name("N")
      ->default_str("1000000")
      ->needs("--find-max");
  AddParsed(command, "--json", options.json, ParsePath, "Write every figure; - is standard output")->type_name("FILE");
  AddParsed(command, "--html", options.html, ParsePath, "Write a page with charts")->type_name("FILE");
  command.add_option("--metrics", options.metrics, "The target's Prometheus text, or off; with --html, /metrics")
      ->type_name("URL");
}

struct LoadCommands {
  load::Options run_options;
  load::CompareOptions compare_options;
  load::WorkerOptions worker_options;
  CLI::App* run = nullptr;
  CLI::App* compare = nullptr;
  CLI::App* worker = nullptr;

  [[nodiscard]] Status Obey() const {
    if (compare->parsed()) return load::RunCompare(compare_options);
    return worker->parsed() ? load::RunWorker(worker_options, UsableCores())
                            : load::RunLoad(run_options, UsableCores());
  }
};

inline void AddLoad(CLI::App& app, LoadCommands& load) {
  CLI::App& run = *app.add_subcommand("load", "Load-test an HTTP service at a fixed rate")->require_subcommand(0, 1);
  load::Options& options = load.run_options;
  AddLoadRequests(run, options);
  AddLoadJudging(run, options);
  run.add_option("--connections", options.connections, "The most that are open at once")
      ->check(CLI::Range(1, 1'000'000).description(""))
      ->type_name("N")
      ->capture_default_str();
  run.add_option("--threads", options.threads, "By default one for each 20,000 requests a second")
      ->check(CLI::Range(1, kThreadsMax).description(""))
      ->type_name("N");
  run.add_option("--workers", options.workers, "Have these send the requests")
      ->type_name("HOST:PORT,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  run.add_option("--key", options.key, "The workers' key")->type_name("SECRET")->envname("MANX_LOAD_KEY");
  load.run = &run;

  load.compare = run.add_subcommand("compare", "Tell a regression from noise; one exits with 1");
  load.compare->add_option("FILE", load.compare_options.files, "From --json: before and after, and more such pairs")
      ->required();
  load.compare->add_option("--threshold", load.compare_options.threshold_percent, "The least slowdown that matters")
      ->check(CLI::Range(0.0, 1000.0).description(""))
      ->type_name("PERCENT")
      ->capture_default_str();
  load.compare->add_flag("--json", load.compare_options.json, "Print every figure, as JSON");

  load.worker = run.add_subcommand("worker", "Send requests for a manx load --workers elsewhere");
  AddParsed(*load.worker, "--listen", load.worker_options.listen, net::Address::Parse, "Where to listen")
      ->type_name("HOST:PORT")
      ->default_str(load.worker_options.listen.Text());
  load.worker->add_option("--key", load.worker_options.key, "What a command must know")
      ->type_name("SECRET")
      ->envname("MANX_LOAD_KEY")
      ->required();

  run.callback([&load, &options] {
    if (load.compare->parsed() && load.compare_options.files.size() % 2 != 0)
      throw CLI::ValidationError("give the files in pairs: before, then after");
    if (load.compare->parsed() || load.worker->parsed()) return;
    if (options.url.empty()) throw CLI::RequiredError("URL");
    if (!options.workers.empty() && options.key.empty())
      throw CLI::RequiredError("With --workers, --key or MANX_LOAD_KEY");
    if (options.find_max && options.requirements.empty() && !options.scenario)
      throw CLI::RequiredError("With --find-max, --require");
  });
}

}  // namespace manx::app
