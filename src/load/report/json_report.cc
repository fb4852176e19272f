#include <cmath>

#include "base/json_writer.h"
#include "load/report/growth.h"
#include "load/report/report.h"

namespace manx::load {
namespace {

double Millis(Nanos time) { return static_cast<double>(time.count()) / 1e6; }

void WriteCount(JsonWriter& json, std::string_view key, std::uint64_t count) {
  json.Key(key).Int(static_cast<std::int64_t>(count));
}

void WriteTimes(JsonWriter& json, std::string_view key, const Distribution& times) {
  const auto write = [&](std::string_view name, Nanos time) {
    times.count() == 0 ? json.Key(name).Null() : json.Key(name).Double(Millis(time));
  };
  json.Key(key).BeginObject();
  for (const auto& [name, share] : kPercentiles) write(name, times.Quantile(share));
  write("mean", times.mean());
  json.EndObject();
}

void WriteOutcomes(JsonWriter& json, const Outcomes& outcomes) {
  WriteCount(json, "requests", outcomes.count());
  WriteCount(json, "errors", outcomes.failed.count());
  WriteTimes(json, "latency_ms", outcomes.Latency());
  WriteTimes(json, "failed_latency_ms", outcomes.failed);
  WriteTimes(json, "service_ms", outcomes.service);
  WriteTimes(json, "server_ms", outcomes.server);
  json.Key("statuses").BeginObject();
  for (const auto& [status, count] : outcomes.statuses) WriteCount(json, std::to_string(status), count);
  json.EndObject().Key("error_causes").BeginObject();
  for (const auto& [cause, count] : outcomes.errors) WriteCount(json, cause, count);
  json.EndObject();
}

void WriteMetrics(JsonWriter& json, const Report& report) {
  if (const auto cpu = report.TargetCpu()) json.Key("target_cpu_ms").Double(Millis(*cpu));
  json.Key("metrics").BeginObject();
  for (const auto& [name, samples] : report.scraped.series) {
    const auto growth = FindGrowth(name, samples);
    json.Key(name).BeginObject().Key("growth_per_minute");
    growth ? json.Double(growth->per_minute) : json.Null();
    json.Key("samples").BeginArray();
    for (const auto& [second, value] : samples)
      json.BeginArray().Double(std::round(second * 100) / 100).Double(value).EndArray();
    json.EndArray().EndObject();
  }
  json.EndObject();
}

void WriteVerdicts(JsonWriter& json, const Report& report) {
  json.Key("requirements").BeginArray();
  for (const auto& [requirement, met, found] : report.verdicts) {
    json.BeginObject()
        .Key("requirement")
        .String(requirement)
        .Key("met")
        .Bool(met)
        .Key("found")
        .String(found)
        .EndObject();
  }
  json.EndArray().Key("warnings").BeginArray();
  for (const std::string& warning : report.Warnings()) json.String(warning);
  json.EndArray();
  if (report.trials.empty()) return;
  report.met() ? json.Key("max_rate").Double(report.workload->schedule().peak_rate()) : json.Key("max_rate").Null();
  json.Key("trials").BeginArray();
  for (const Trial& trial : report.trials) {
    json.BeginObject().Key("rate").Double(trial.rate).Key("met").Bool(trial.met).Key("found").String(trial.found);
    json.Key("generator_is_limit").Bool(trial.generator_is_limit).EndObject();
  }
  json.EndArray();
}

}  // namespace

std::string JsonOf(const Report& report) {
  Buffer text;
  JsonWriter json(text);
  json.BeginObject().Key("target").String(report.Target()).Key("started").String(FormatTime(report.started));
  json.Key("duration_s").Double(Seconds(report.duration)).Key("interrupted").Bool(report.interrupted);
  WriteOutcomes(json, report.tally.Total());
  const Effort& effort = report.tally.effort;
  WriteTimes(json, "lag_ms", effort.lag);
  json.Key("generator")
      .BeginObject()
      .Key("is_limit")
      .Bool(!report.GeneratorLimit().empty())
      .Key("cpu_s")
      .Double(Seconds(effort.cpu));
  WriteCount(json, "connections_opened", effort.connections_opened);
  WriteCount(json, "held_back", effort.held_back);
  json.EndObject();
  WriteVerdicts(json, report);
  json.Key("by_request").BeginObject();
  for (const auto& [kind, outcomes] : report.tally.kinds) {
    WriteOutcomes(json.Key(report.workload->plan().requests[kind].name).BeginObject(), outcomes);
    json.EndObject();
  }
  json.EndObject().Key("seconds").BeginArray();
  for (const Second* second : report.EverySecond()) {
    WriteCount(json.BeginObject(), "requests", second->latency.count());
    WriteCount(json, "errors", second->errors);
    WriteTimes(json, "latency_ms", second->latency);
    json.EndObject();
  }
  WriteMetrics(json.EndArray(), report);
  json.EndObject();
  return std::string(text.view()) + '\n';
}

}  // namespace manx::load
