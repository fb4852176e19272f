// The commands that read CSV and JSON files: ingest, backfill and analyze.
#pragma once

#include <algorithm>

#include "app/commands/options.h"
#include "app/config.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "events/ingest/ingest.h"
#include "experiments/analyze/analyze.h"
#include "features/backfill/backfill.h"

namespace manx::app {

inline constexpr std::uint64_t kMemoryBytesMin = 64'000;

inline void AddReadOptions(CLI::App& command, std::string& on_error, std::string& encoding) {
  command.add_option("--on-error", on_error, "What a bad row does")
      ->check(CLI::IsMember({"stop", "skip"}))
      ->capture_default_str();
  command.add_option("--encoding", encoding, "For files in neither Unicode nor Windows-1252")->type_name("NAME");
}

inline CLI::App* AddIngest(CLI::App& app, events::IngestOptions& options) {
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
inline Result<std::uint64_t> ParseSize(const std::string& text) {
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

inline void AddRowOptions(CLI::App& command, features::backfill::Options& options) {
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

inline CLI::App* AddBackfill(CLI::App& app, std::filesystem::path& config, features::backfill::Options& options) {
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

// Rankers are not read: their model may be the one that is yet to be trained.
inline Status Backfill(const std::filesystem::path& file, const features::backfill::Options& options) {
  MANX_ASSIGN(const Config config, LoadConfig(file));
  MANX_ASSIGN(const auto store, features::StoreConfig::Parse(config.root));
  return features::backfill::RunBackfill(store, config.limits.nesting_max, options);
}

inline CLI::App* AddAnalyze(CLI::App& app, experiments::analyze::Options& options) {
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

}  // namespace manx::app
