// The one file that includes CLI11, which is slow to compile.
#include "app/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <exception>
#include <string>
#include <type_traits>

#include "app/config.h"
#include "app/export.h"
#include "app/serve.h"
#include "base/clock.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "base/time_parser.h"
#include "events/ingest/ingest.h"
#include "experiments/analyze/analyze.h"
#include "features/backfill/backfill.h"
#include "load/command.h"
#include "load/compare.h"
#include "load/remote/worker.h"
#include "media/command/run.h"
#include "search/usage/command.h"

namespace manx::app {
namespace {

constexpr int kExitFailed = 1;
constexpr int kExitUsage = 2;
constexpr int kThreadsMax = 1024;
constexpr int kRetriesMax = 1000;
constexpr std::uint64_t kMemoryBytesMin = 64'000;

// An option that `parse` reads into `target`. Its failure is wrong usage.
template <typename Target, typename Parse>
CLI::Option* AddParsed(CLI::App& command, const std::string& name, Target& target, const Parse& parse,
                       const std::string& help) {
  const auto store = [name, &target, parse = std::decay_t<Parse>(parse)](const std::string& text) {
    auto value = parse(text);
    if (!value) throw CLI::ValidationError(name, value.error().message);
    target = std::move(*value);
  };
  return command.add_option_function<std::string>(name, store, help);
}

Result<std::filesystem::path> ParsePath(const std::string& text) {
  if (text.empty()) return InvalidArgument("the path is empty");
  return text;
}

Result<Time> ParseNow(const std::string& text) {
  MANX_ASSIGN(const Time now, ParseTime(text));
  MANX_TRY(Clock::CheckRange(now));
  return now;
}

CLI::App* AddServe(CLI::App& app, ServeOptions& options) {
  CLI::App& command = *app.add_subcommand("serve", "Run the server until SIGTERM or Ctrl-C");
  options.threads = UsableCores();
  AddParsed(command, "--config", options.config, ParsePath, "The YAML configuration")->type_name("FILE");
  AddParsed(command, "--data", options.data, ParsePath, "The data folder, created if missing")
      ->type_name("DIR")
      ->default_str(options.data.string());
  AddParsed(command, "--listen", options.listen, net::Address::Parse, "Where to listen; without keys, loopback only")
      ->type_name("HOST:PORT")
      ->default_str(options.listen.Text());
  AddParsed(command, "--grpc-listen", options.grpc_listen, net::Address::Parse,
            "Where to listen for gRPC; by default nowhere")
      ->type_name("HOST:PORT");
  command.add_option("--threads", options.threads, "Event loops, and as many workers; by default one for each core")
      ->check(CLI::Range(1, kThreadsMax).description(""))
      ->type_name("N");
  AddParsed(command, "--roles", options.roles, cluster::Roles::Parse, "In a cluster: serve, writer, or by default both")
      ->type_name("ROLE,...");
  command.add_flag("--realtime", options.realtime, "Run the event loops ahead of all ordinary processes");
  AddParsed(command, "--now", options.now, ParseNow, "Pin the clock, for historic data and tests")->type_name("TIME");
  return &command;
}

CLI::App* AddCheck(CLI::App& app, std::filesystem::path& config) {
  CLI::App& command = *app.add_subcommand("check", "Validate a configuration file");
  AddParsed(command, "--config", config, ParsePath, "The YAML configuration")->type_name("FILE")->required();
  return &command;
}

CLI::App* AddExport(CLI::App& app, std::filesystem::path& config, std::string& url) {
  CLI::App& command =
      *app.add_subcommand("export", "Print the configuration in another system's terms")->require_subcommand(1);
  CLI::App& feast = *command.add_subcommand("feast", "The definitions that Feast's Python client needs");
  AddParsed(feast, "--config", config, ParsePath, "The YAML configuration")->type_name("FILE")->required();
  feast.add_option("--url", url, "The server that the client will use")->type_name("URL")->capture_default_str();
  return &feast;
}

CLI::App* AddExportFlink(CLI::App& command, std::filesystem::path& config, std::vector<std::string>& views) {
  CLI::App& flink = *command.add_subcommand("flink-sql", "Flink jobs that aggregate busy topics into partial tiles");
  AddParsed(flink, "--config", config, ParsePath, "The YAML configuration")->type_name("FILE")->required();
  flink.add_option("--view", views, "Only this view's job; may be repeated")->type_name("NAME");
  return &flink;
}

void AddReadOptions(CLI::App& command, std::string& on_error, std::string& encoding) {
  command.add_option("--on-error", on_error, "What a bad row does")
      ->check(CLI::IsMember({"stop", "skip"}))
      ->capture_default_str();
  command.add_option("--encoding", encoding, "For files in neither Unicode nor Windows-1252")->type_name("NAME");
}

CLI::App* AddIngest(CLI::App& app, events::IngestOptions& options) {
  CLI::App& command = *app.add_subcommand("ingest", "Send files of events to a running server");
  command.add_option("STREAM", options.stream, "The stream that gets the events")->required();
  command.add_option("FILE", options.files, "CSV or JSON, plain or gzip; - is standard input")->required();
  command.add_option("--url", options.url, "The server")->type_name("URL")->capture_default_str();
  command.add_option("--key", options.key, "A key with the write scope")->type_name("SECRET")->envname("MANX_KEY");
  AddReadOptions(command, options.on_error, options.encoding);
  command.add_option("--resume", options.resume, "Go on from where a run stopped; that run printed the token")
      ->type_name("TOKEN");
  command.add_option("--retries", options.retries, "Further tries of a batch after a 503 or a lost connection")
      ->check(CLI::Range(0, kRetriesMax).description(""))
      ->type_name("N")
      ->capture_default_str();
  return &command;
}

// As the configuration writes sizes.
Result<std::uint64_t> ParseSize(const std::string& text) {
  Buffer yaml;
  JsonWriter(yaml).BeginObject().Key("size").String(text).EndObject();
  const auto bytes = ConfigNode::Parse(yaml.view(), "").and_then([](const auto& root) { return root["size"].Bytes(); });
  if (bytes && *bytes >= kMemoryBytesMin) return *bytes;
  return InvalidArgument("expected a size of 64KB or more, such as 512MB or 4GB, but found {}", Quote(text));
}

// An option that takes the values of one of a stream's settings.
template <typename T, std::size_t kCount>
void AddChoice(CLI::App& command, const std::string& name, std::optional<T>& target,
               const std::array<events::Choice<T>, kCount>& choices, const std::string& help) {
  std::string names;
  for (const auto& choice : choices) names.append(names.empty() ? "" : "|").append(choice.name);
  const auto parse = [&choices, names](const std::string& text) -> Result<T> {
    for (const auto& choice : choices) {
      if (EqualsIgnoringCase(choice.name, text)) return choice.value;
    }
    return InvalidArgument("{} is not one of {}", Quote(text), names);
  };
  AddParsed(command, name, target, parse, help)->type_name(names);
}

void AddRowOptions(CLI::App& command, features::backfill::Options& options) {
  command.add_option("--rows", options.rows, "CSV with the views' keys and a time")->type_name("FILE")->required();
  command.add_option("--time", options.time_column, "The rows' time")->type_name("COLUMN")->required();
  AddParsed(command, "--time-zone", options.time_zone, TimeZone::Named, "Of the rows' times that have no offset")
      ->type_name("ZONE");
  AddChoice(command, "--date-order", options.date_order, events::kDateOrders, "Of the rows' dates");
  AddChoice(command, "--time-unit", options.time_unit, events::kTimeUnits, "Of the rows' times that are numbers");
  AddChoice(command, "--dst", options.dst, events::kDstChoices, "For a row's time that the clocks skip or repeat");
  AddChoice(command, "--decimal", options.decimal, events::kDecimalMarks, "The mark in the rows' keys");
  command.add_option("--rows-encoding", options.rows_encoding, "In place of --encoding")->type_name("NAME");
}

CLI::App* AddBackfill(CLI::App& app, std::filesystem::path& config, features::backfill::Options& options) {
  CLI::App& command = *app.add_subcommand("backfill", "Add to each row the features as they stood before its time");
  AddParsed(command, "--config", config, ParsePath, "The YAML configuration")->type_name("FILE")->required();
  command.add_option("--features", options.features, "Such as movie:stars_30d,user:*")
      ->delimiter(',')
      ->type_name("LIST");
  command.add_option("--feature-service", options.feature_service, "A list from the configuration")->type_name("NAME");
  const auto add_events = [&options](const std::vector<std::string>& pairs) {
    for (const std::string& pair : pairs) {
      const std::size_t equals = pair.find('=');
      if (equals == std::string::npos || equals + 1 == pair.size()) {
        throw CLI::ValidationError("--events", fmt::format("expected STREAM=FILE, but found {}", Quote(pair)));
      }
      options.events.push_back({pair.substr(0, equals), pair.substr(equals + 1)});
    }
  };
  command
      .add_option_function<std::vector<std::string>>("--events", add_events,
                                                     "CSV or JSON, plain or gzip; - is standard input")
      ->type_name("STREAM=FILE");
  command.add_option("--url", options.url, "A server whose log to read")->type_name("URL")->excludes("--events");
  command.add_option("--key", options.key, "A key with the admin scope")->type_name("SECRET")->envname("MANX_KEY");
  AddRowOptions(command, options);
  AddReadOptions(command, options.on_error, options.encoding);
  AddParsed(command, "--memory", options.memory_bytes, ParseSize, "For sorting; what does not fit goes to disk")
      ->type_name("SIZE")
      ->default_str("512MB");
  AddParsed(command, "--temp", options.temp, ParsePath, "Where that goes; by default TMPDIR or /tmp")->type_name("DIR");
  command.callback([&options] {
    if (options.features.empty() && options.feature_service.empty()) {
      throw CLI::RequiredError("--features or --feature-service");
    }
    if (options.events.empty() && options.url.empty()) throw CLI::RequiredError("--events or --url");
    if (std::ranges::count(options.events, "-", &features::backfill::EventFile::path) > (options.rows == "-" ? 0 : 1)) {
      throw CLI::ValidationError("standard input (-) can be read only once");
    }
  });
  return &command;
}

// An option with any number of values, each of which `parse` reads.
template <typename T>
CLI::Option* AddParsedList(CLI::App& command, const std::string& name, std::vector<T>& target,
                           Result<T> (*parse)(const std::string&), const std::string& help) {
  const auto store = [name, &target, parse](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      auto value = parse(text);
      if (!value) throw CLI::ValidationError(name, value.error().message);
      target.push_back(std::move(*value));
    }
  };
  return command.add_option_function<std::vector<std::string>>(name, store, help);
}

CLI::App* AddAnalyze(CLI::App& app, experiments::analyze::Options& options) {
  using experiments::analyze::Options;
  using experiments::stats::Settings;
  CLI::App& command = *app.add_subcommand("analyze", "Say which variation won, from a table with a row for each unit");
  command.add_option("FILE", options.file, "CSV or JSON, plain or gzip; - is standard input")->required();
  command.add_option("--unit", options.unit, "What was split, such as the user")->type_name("COLUMN")->required();
  command.add_option("--variation", options.variation, "What the unit got")->type_name("COLUMN")->required();
  command.add_option("--control", options.control, "The variation to compare with")->type_name("NAME")->required();
  command.add_option("--metric", options.metrics, "Numbers, or TRUE and FALSE")->type_name("COLUMN");
  AddParsedList(command, "--ratio", options.ratios, Options::ParseRatio, "A metric such as basket=spend/orders")
      ->type_name("NAME=COLUMN/COLUMN");
  command.add_option("--covariate", options.covariates, "From before the test, for CUPED; one, or one for each metric")
      ->type_name("COLUMN");
  AddParsedList(command, "--weights", options.weights, Options::ParseWeight, "The planned split; by default equal")
      ->delimiter(',')
      ->type_name("NAME=WEIGHT");
  command.add_option("--alpha", options.settings.alpha, "The accepted rate of false findings")
      ->check(CLI::Range(Settings::kAlphaMin, Settings::kAlphaMax).description(""))
      ->type_name("P")
      ->capture_default_str();
  command.add_option("--sequential-tuning", options.settings.sequential_tuning, "The units expected at the decision")
      ->check(CLI::Range(std::int64_t{1}, Settings::kSequentialTuningMax).description(""))
      ->type_name("N")
      ->capture_default_str();
  command.add_option("--repeats", options.repeats, "What to do with several rows of one unit")
      ->check(CLI::IsMember({"sum", "first"}))
      ->capture_default_str();
  command.add_flag("--json", options.json, "Print every figure, as JSON");
  AddReadOptions(command, options.on_error, options.encoding);
  AddChoice(command, "--decimal", options.decimal, events::kDecimalMarks, "The mark before a number's fraction");
  command.callback([&options] {
    if (const Status fit = options.Check(); !fit) throw CLI::ValidationError(fit.error().message);
  });
  return &command;
}

CLI::App* AddSearch(CLI::App& app, search::UsageOptions& options) {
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

CLI::App* AddMedia(CLI::App& app, std::optional<std::filesystem::path>& config, media::RunOptions& options) {
  CLI::App& command = *app.add_subcommand("media", "Work on pictures, video and other files")->require_subcommand(1);
  CLI::App& run = *command.add_subcommand("run", "Run an Assembly's steps on files, with no server");
  AddParsed(run, "STEPS", options.steps, ParsePath, "JSON: the steps, or params that hold them")->required();
  AddParsedList(run, "FILE", options.files, ParsePath, "The uploads; steps that import need none");
  AddParsed(run, "--out", options.out, ParsePath, "Gets a folder for each step's results")
      ->type_name("DIR")
      ->required();
  const auto parse_field = +[](const std::string& text) -> Result<std::string> {
    if (text.find('=') == std::string::npos) return InvalidArgument("expected NAME=VALUE, but found {}", Quote(text));
    return text;
  };
  AddParsedList(run, "--field", options.fields, parse_field, "For ${fields.NAME}")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  AddParsed(run, "--config", config, ParsePath, "A configuration, for its `media` section")->type_name("FILE");
  return &run;
}

void AddLoadRequests(CLI::App& command, load::Options& options) {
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

void AddLoadJudging(CLI::App& command, load::Options& options) {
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

void AddLoad(CLI::App& app, LoadCommands& load) {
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

Status RunMedia(const std::optional<std::filesystem::path>& file, const media::RunOptions& options) {
  MANX_ASSIGN(const Config config, LoadConfig(file));
  MANX_ASSIGN(media::Config settings, media::Config::Parse(config.root));
  return media::RunAssembly(std::move(settings), UsableCores(), options);
}

// Rankers are not read: their model may be the one that is yet to be trained.
Status Backfill(const std::filesystem::path& file, const features::backfill::Options& options) {
  MANX_ASSIGN(const Config config, LoadConfig(file));
  MANX_ASSIGN(const auto store, features::StoreConfig::Parse(config.root));
  return features::backfill::RunBackfill(store, config.limits.nesting_max, options);
}

int Finish(const Status& status) {
  if (status) return 0;
  fmt::print(stderr, "manx: {}\n", status.error().message);
  return kExitFailed;
}

int ExplainUsage(CLI::App& app, const CLI::ParseError& error) {
  if (error.get_exit_code() == 0) return app.exit(error);
  const auto chosen = app.get_subcommands();
  CLI::App& last = chosen.empty() ? app : *chosen.front();
  const bool lacks_command = last.get_require_subcommand_min() > last.get_subcommands().size();
  if (!chosen.empty() && (!lacks_command || last.remaining().empty())) {
    fmt::print(stderr, "manx: {}\nSee 'manx {} --help'.\n", error.what(), chosen.front()->get_name());
  } else if (const auto words = last.remaining(); !words.empty()) {
    std::vector<std::string> commands;
    for (const CLI::App* command : last.get_subcommands(nullptr)) commands.push_back(command->get_name());
    fmt::print(stderr, "manx: unknown command {}{}\nSee 'manx --help'.\n", Quote(words.front()),
               Suggest(words.front(), commands));
  } else {
    fmt::print(stderr, "{}", app.help());
  }
  return kExitUsage;
}

int Run(int argc, const char* const* argv) {
  CLI::App app("Manx turns events into live features, and ranks by them.", "manx");
  app.set_version_flag("--version", "manx " MANX_VERSION);
  app.require_subcommand(1);
  ServeOptions serve_options;
  std::filesystem::path checked_file;
  events::IngestOptions ingest_options;
  const CLI::App* serve = AddServe(app, serve_options);
  const CLI::App* check = AddCheck(app, checked_file);
  std::string exported_url = ingest_options.url;
  CLI::App* export_feast = AddExport(app, checked_file, exported_url);
  std::vector<std::string> exported_views;
  const CLI::App* export_flink = AddExportFlink(*export_feast->get_parent(), checked_file, exported_views);
  AddIngest(app, ingest_options);
  features::backfill::Options backfill_options;
  const CLI::App* backfill = AddBackfill(app, checked_file, backfill_options);
  experiments::analyze::Options analyze_options;
  const CLI::App* analyze = AddAnalyze(app, analyze_options);
  search::UsageOptions usage_options;
  const CLI::App* search_usage = AddSearch(app, usage_options);
  std::optional<std::filesystem::path> media_config;
  media::RunOptions media_options;
  const CLI::App* media_run = AddMedia(app, media_config, media_options);
  LoadCommands load;
  AddLoad(app, load);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return ExplainUsage(app, error);
  }

  if (serve->parsed()) return Finish(Serve(serve_options));
  if (check->parsed()) {
    return Finish(CheckConfig(checked_file).map([&] { fmt::print("{} is valid\n", checked_file.string()); }));
  }
  if (export_feast->parsed()) return Finish(ExportFeast(checked_file, exported_url));
  if (export_flink->parsed()) return Finish(ExportFlinkSql(checked_file, exported_views));
  if (backfill->parsed()) return Finish(Backfill(checked_file, backfill_options));
  if (analyze->parsed()) return Finish(experiments::analyze::RunAnalyze(analyze_options));
  if (search_usage->parsed()) return Finish(search::RunUsage(usage_options));
  if (load.run->parsed()) return Finish(load.Obey());
  if (media_run->parsed()) return Finish(RunMedia(media_config, media_options));
  return Finish(events::RunIngest(ingest_options));
}

}  // namespace

int RunCommandLine(int argc, const char* const* argv) {
  try {
    return Run(argc, argv);
  } catch (const std::exception& exception) {
    return Finish(Fail(ErrorCode::kIo, "{}", exception.what()));
  }
}

}  // namespace manx::app
