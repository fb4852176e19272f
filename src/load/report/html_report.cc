// One page with no script and no outside request.
#include <algorithm>
#include <cmath>

#include "load/report/chart.h"
#include "load/report/growth.h"
#include "load/report/report.h"

namespace manx::load {
namespace {

constexpr std::size_t kPointsMax = 720;

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --ink: #1c2230; --soft: #5d6678; --line: #e0e4ec; --page: #fff;
  --a: #2563c9; --b: #0f8a6d; --c: #b7740a; --d: #8b45c9; --bad: #c92f3c }
@media (prefers-color-scheme: dark) { :root { --ink: #e4e8f0; --soft: #99a2b5; --line: #2e3543; --page: #14181f;
  --a: #6ea3ff; --b: #43c9a5; --c: #f0b44c; --d: #c490f5; --bad: #ff7b85 } }
body { max-width: 960px; margin: 2rem auto; padding: 0 1rem; font: 15px/1.5 system-ui, sans-serif;
  color: var(--ink); background: var(--page) }
h1 { font-size: 1.5rem; margin: 0 } h2 { font-size: 1.1rem; margin: 2.2rem 0 .3rem }
h1, p, figcaption { overflow-wrap: anywhere } p { margin: .3rem 0 } .soft, th { color: var(--soft) }
.note { border-left: 4px solid; padding: .3rem .8rem; margin: .5rem 0 }
.scroll { overflow-x: auto } .scroll svg { min-width: 640px }
table { border-collapse: collapse; width: 100%; margin-top: .8rem; font-variant-numeric: tabular-nums }
th, td { text-align: right; padding: .35rem .6rem; border-bottom: 1px solid var(--line); white-space: nowrap }
th { font-weight: 500 } tr > :first-child { text-align: left; padding-left: 0 }
svg { display: block; width: 100% } text { font-size: 12px; fill: var(--soft) } .grid { stroke: var(--line) }
polyline { fill: none; stroke: currentColor; stroke-width: 1.6; stroke-linejoin: round } circle { fill: currentColor }
.a { color: var(--a) } .b { color: var(--b) } .c { color: var(--c) } .d { color: var(--d) } .bad { color: var(--bad) }
.legend span { margin-right: 1.1rem; font-size: 13px; white-space: nowrap } .legend span::before { content: "━ " }
.many { display: grid; grid-template-columns: repeat(auto-fill, minmax(290px, 1fr)); gap: 1.2rem; margin: .8rem 0 }
.many svg { max-width: 360px }
figure { margin: 0; display: flex; flex-direction: column; justify-content: space-between } figcaption { font-size: 13px }
</style>)";

std::string SpellSeconds(double seconds) {
  const auto [scale, unit] = seconds >= 0.9995      ? std::pair{1.0, "s"}
                             : seconds >= 0.9995e-3 ? std::pair{1e3, "ms"}
                                                    : std::pair{1e6, "µs"};
  return fmt::format("{:.3g} {}", seconds * scale, unit);
}

std::string Paragraph(std::string_view look, std::string_view text) {
  return fmt::format("<p class=\"{}\">{}</p>\n", look, EscapeHtml(text));
}

std::string TableHtml(const Table& table) {
  std::string html;
  for (const auto& row : table) {
    html += "<tr>";
    for (const std::string& cell : row)
      html += fmt::format("<{0}>{1}</{0}>", &row == &table.front() ? "th" : "td", EscapeHtml(cell));
    html += "</tr>";
  }
  return table.empty() ? "" : fmt::format("<div class=\"scroll\"><table>{}</table></div>\n", html);
}

std::string Section(const Chart& chart) {
  return fmt::format("<h2>{}</h2><div class=\"scroll\">{}</div>\n", chart.title, chart.Html());
}

std::string Timelines(const Report& report) {
  const std::vector<const Second*> seconds = report.EverySecond();
  const std::size_t step = seconds.size() / (kPointsMax + 1) + 1;
  Chart latency{.title = step == 1 ? "Latency by second" : fmt::format("Latency, by {} seconds", step),
                .spell_y = SpellSeconds,
                .log_y = true};
  Chart rate{.title = "Requests a second",
             .height = 170,
             .lines = {{"planned", "a"}, {"failed", "bad"}},
             .spell_y = SpellAmount};
  constexpr std::array kLooks{"a", "b", "c", "d", "soft"};
  for (std::size_t i = 0; i < kPercentiles.size(); ++i) latency.lines.push_back({kPercentiles[i].name, kLooks[i]});
  for (std::size_t first = 0; first < seconds.size(); first += step) {
    Second sum;
    const auto group = std::span(seconds).subspan(first, std::min(step, seconds.size() - first));
    for (const Second* second : group) {
      sum.latency.Add(second->latency);
      sum.errors += second->errors;
    }
    const double length =
        std::clamp(Seconds(report.duration) - static_cast<double>(first), 1e-3, static_cast<double>(group.size()));
    const double middle = static_cast<double>(first) + length / 2;
    rate.lines[0].points.push_back({middle, static_cast<double>(sum.latency.count()) / length});
    rate.lines[1].points.push_back({middle, static_cast<double>(sum.errors) / length});
    for (std::size_t i = 0; i < kPercentiles.size() && sum.latency.count() > 0; ++i) {
      latency.lines[i].points.push_back({middle, Seconds(sum.latency.Quantile(kPercentiles[i].share))});
    }
  }
  // The median goes on top.
  std::ranges::reverse(latency.lines);
  return Section(latency) + Section(rate);
}

// Each step along x adds a nine to the percentile.
std::string Spread(const Report& report) {
  const Outcomes total = report.tally.Total();
  const int nines = std::max(1, static_cast<int>(std::ceil(std::log10(static_cast<double>(total.count() + 1)) - 0.01)));
  Chart chart{
      .title = "Distribution", .spell_y = SpellSeconds, .log_y = true, .x_ticks = {{0, "0%"}, {std::log10(2), "50%"}}};
  for (int nine = 1; nine <= nines; ++nine)
    chart.x_ticks.push_back(
        {static_cast<double>(nine), fmt::format("{:.{}f}%", 100 - std::pow(10, 2 - nine), std::max(nine - 2, 0))});
  const auto add = [&](const char* name, const char* look, const Distribution& times) {
    if (times.count() == 0) return;
    Line& line = chart.lines.emplace_back(Line{name, look});
    for (int i = 0; i <= nines * 40; ++i)
      line.points.push_back({i / 40.0, Seconds(times.Quantile(1 - std::pow(10, -i / 40.0)))});
  };
  add("the generator's lag", "soft", report.tally.effort.lag);
  add("the server's own time", "c", total.server);
  add("service time", "b", total.service);
  add("latency", "a", total.Latency());
  return Section(chart);
}

std::string Figure(const std::string& name, const std::vector<Sample>& samples, const std::optional<Growth>& growth) {
  const bool is_cpu = name.starts_with(kCpuSeries);
  Chart chart{.title = is_cpu ? "CPU, in cores" : name,
              .width = 310,
              .height = 140,
              .lines = {{"", growth ? "bad" : "a"}},
              .spell_y = SpellAmount};
  for (std::size_t i = is_cpu ? 1 : 0; i < samples.size(); ++i) {
    const double passed = is_cpu ? samples[i].second - samples[i - 1].second : 1;
    if (passed > 0.5)
      chart.lines[0].points.push_back(
          {samples[i].second,
           is_cpu ? std::max(samples[i].value - samples[i - 1].value, 0.0) / passed : samples[i].value});
  }
  const std::string flag =
      growth ? fmt::format("<br><b class=\"bad\">Steady growth: +{} a minute</b>", SpellAmount(growth->per_minute))
             : "";
  return fmt::format("<figure><figcaption>{}{}</figcaption>{}</figure>\n", EscapeHtml(chart.title), flag, chart.Html());
}

std::string Metrics(const Scraped& scraped) {
  const std::string heading = "<h2>The target's metrics</h2>";
  if (scraped.series.empty()) {
    return heading + Paragraph("soft", scraped.failures > 0 ? "They could not be read: " + scraped.last_failure +
                                                                  ". Name their URL with --metrics."
                                                            : "No series of memory, descriptors or queues was read.");
  }
  // Growth first, then the process, then the rest.
  std::array<std::string, 3> groups;
  std::string constant;
  for (const auto& [name, samples] : scraped.series) {
    const auto growth = FindGrowth(name, samples);
    const bool is_process = name.starts_with("process_");
    if (!is_process &&
        std::ranges::all_of(samples, [&](const Sample& each) { return each.value == samples.front().value; })) {
      constant += Paragraph("soft", fmt::format("{} = {}", name, SpellAmount(samples.front().value)));
    } else {
      groups[growth ? 0 : is_process ? 1 : 2] += Figure(name, samples, growth);
    }
  }
  return fmt::format(
      "{}<div class=\"many\">{}{}{}</div>{}", heading, groups[0], groups[1], groups[2],
      constant.empty() ? "" : "<details><summary>Series that did not change</summary>" + constant + "</details>");
}

}  // namespace

std::string HtmlOf(const Report& report) {
  std::string html = fmt::format("{0}<title>Load test of {1}</title></head><body>\n<h1>Load test of {1}</h1>\n", kHead,
                                 EscapeHtml(report.Target()));
  html += Paragraph("soft", FormatTime(std::chrono::floor<std::chrono::seconds>(report.started))) +
          Paragraph("", report.Headline());
  if (const auto cpu = report.TargetCpu())
    html += Paragraph("", fmt::format("The target used {} of CPU a request.", SpellTime(*cpu)));
  if (!report.search_outcome.empty()) html += Paragraph("note a", report.search_outcome);
  for (const auto& [requirement, met, found] : report.verdicts) {
    html +=
        Paragraph(met ? "note b" : "note bad", fmt::format("{}: {} ({})", met ? "Met" : "Missed", requirement, found));
  }
  for (const std::string& warning : report.Warnings()) html += Paragraph("note c", "Warning: " + warning);
  for (const Table& table : {report.Times(), report.Requests(), report.Errors(), report.Trials()})
    html += TableHtml(table);
  return html + Timelines(report) + Spread(report) + Metrics(report.scraped) + "</body></html>\n";
}

}  // namespace manx::load
