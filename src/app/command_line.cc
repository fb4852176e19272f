// The one file that compiles CLI11, which is slow.
#include "app/command_line.h"

#include <cstdio>
#include <exception>
#include <string>

#include "app/commands/backup.h"
#include "app/commands/load.h"
#include "app/commands/options.h"
#include "app/commands/search.h"
#include "app/commands/tables.h"
#include "app/config.h"
#include "app/export.h"
#include "app/migrate.h"
#include "app/serve.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/time_parser.h"
#include "media/command/run.h"

namespace manx::app {
namespace {

constexpr int kExitFailed = 1;
constexpr int kExitUsage = 2;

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
  AddParsed(command, "--roles", options.roles, cluster::Roles::Parse,
            "In a cluster: serve, writer, encoder; by default all")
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

CLI::App* AddMigrate(CLI::App& app, MigrateOptions& options) {
  CLI::App& command = *app.add_subcommand("migrate", "Copy a stopped server's data folder into a cluster's back ends");
  AddParsed(command, "--config", options.config, ParsePath, "The YAML configuration, which names the back ends")
      ->type_name("FILE")
      ->required();
  AddParsed(command, "--data", options.data, ParsePath, "The data folder")
      ->type_name("DIR")
      ->default_str(options.data.string());
  command.add_flag("--global-scoring", options.global_scoring, kGlobalScoringHelp);
  command.add_flag("--json", options.json, "Print the counts as JSON");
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

Status RunMedia(const std::optional<std::filesystem::path>& file, const media::RunOptions& options) {
  MANX_ASSIGN(const Config config, LoadConfig(file));
  MANX_ASSIGN(media::Config settings, media::Config::Parse(config.root));
  return media::RunAssembly(std::move(settings), UsableCores(), options);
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
  CLI::App app("Features and ranking, search, experiments and media for a content app.", "manx");
  app.set_version_flag("--version", "manx " MANX_VERSION);
  app.require_subcommand(1);
  ServeOptions serve_options;
  std::filesystem::path checked_file;
  events::IngestOptions ingest_options;
  const CLI::App* serve = AddServe(app, serve_options);
  const CLI::App* check = AddCheck(app, checked_file);
  BackupCommands backups(app);  // NOLINT(misc-const-correctness): parsing fills it.
  MigrateOptions migrate_options;
  const CLI::App* migrate = AddMigrate(app, migrate_options);
  std::string exported_url = ingest_options.url;
  CLI::App* export_feast = AddExport(app, checked_file, exported_url);
  std::vector<std::string> exported_views;
  const CLI::App* export_flink = AddExportFlink(*export_feast->get_parent(), checked_file, exported_views);
  AddIngest(app, ingest_options);
  features::backfill::Options backfill_options;
  const CLI::App* backfill = AddBackfill(app, checked_file, backfill_options);
  experiments::analyze::Options analyze_options;
  const CLI::App* analyze = AddAnalyze(app, analyze_options);
  SearchCommands search;
  AddSearch(app, search);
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
  if (backups.parsed()) return Finish(backups.Obey());
  if (migrate->parsed()) return Finish(Migrate(migrate_options));
  if (export_feast->parsed()) return Finish(ExportFeast(checked_file, exported_url));
  if (export_flink->parsed()) return Finish(ExportFlinkSql(checked_file, exported_views));
  if (backfill->parsed()) return Finish(Backfill(checked_file, backfill_options));
  if (analyze->parsed()) return Finish(experiments::analyze::RunAnalyze(analyze_options));
  if (search.any->parsed()) return Finish(search.Obey());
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
