#include "app/tune/findings.h"

#include <fmt/format.h>

#include <cmath>

#include "base/json_writer.h"
#include "load/plan/schedule.h"
#include "load/report/spelling.h"
#include "search/usage/size_text.h"

namespace manx::app::tune {
namespace {

using load::SpellCount;
using load::SpellTime;
using search::SizeText;

// If the whole index had this layout.
std::uint64_t WholeBytes(const Findings& findings, const Row& row) {
  return std::llround(static_cast<double>(row.figures.bytes) * load::Ratio(findings.whole_size, findings.sample_size));
}

double ShareOfRam(const Findings& findings, const Row& row) {
  return load::Ratio(WholeBytes(findings, row), findings.machines.free_bytes());
}

std::string Percent(double share) {
  return share > 0 && share < 0.0005 ? "<0.1%" : fmt::format("{:.1f}%", 100 * share);
}

std::vector<std::string> CellsOf(const Findings& findings, const Row& row) {
  const Variant& variant = row.variant;
  const bool is_first = &row == findings.rows.data();
  const bool is_compared = !is_first && row.change.searches > 0;
  return {variant.is_repeat ? "1 again" : std::to_string(&row - findings.rows.data() + 1),
          std::to_string(variant.shards),
          variant.codec,
          variant.concurrent,
          variant.without.empty() ? "-" : fmt::format("{}", fmt::join(variant.without, ",")),
          SpellTime(row.p50),
          SpellTime(row.p99),
          SpellCount(row.errors),
          SpellTime(row.shard_time),
          row.peak_rate == 0 ? "none" : fmt::format("{}{:g}/s", row.peak_is_bound ? ">=" : "", row.peak_rate),
          SizeText(WholeBytes(findings, row)),
          Percent(ShareOfRam(findings, row)),
          is_compared ? Percent(row.change.replaced) : "-",
          is_compared ? Percent(row.change.differing) : "-"};
}

JsonWriter& Count(JsonWriter& out, std::string_view key, std::uint64_t count) {
  return out.Key(key).Int(static_cast<std::int64_t>(count));
}

void WriteRow(const Findings& findings, const Row& row, JsonWriter& out) {
  const auto millis = [](load::Nanos time) { return load::Seconds(time) * 1000; };
  const Variant& variant = row.variant;
  out.BeginObject().Key("shards").Int(variant.shards).Key("codec").String(variant.codec);
  out.Key("concurrent").String(variant.concurrent).Key("without").Strings(variant.without);
  out.Key("repeat").Bool(variant.is_repeat).Key("scratch_index").String(row.scratch_index);
  Count(out, "documents", row.figures.documents);
  Count(out, "segments", row.figures.segments);
  Count(out, "sample_bytes", row.figures.bytes);
  Count(out, "bytes", WholeBytes(findings, row)).Key("share_of_ram").Double(ShareOfRam(findings, row));
  Count(out, "requests", row.requests);
  Count(out, "errors", row.errors).Key("latency_ms").BeginObject();
  out.Key("p50").Double(millis(row.p50)).Key("p99").Double(millis(row.p99)).EndObject();
  out.Key("shard_time_ms").Double(millis(row.shard_time));
  out.Key("peak_rate").Double(row.peak_rate).Key("peak_is_lower_bound").Bool(row.peak_is_bound);
  Count(out.Key("top_ten").BeginObject(), "searches", row.change.searches);
  out.Key("replaced").Double(row.change.replaced).Key("differing").Double(row.change.differing).EndObject().EndObject();
}

}  // namespace

std::string Findings::Text() const {
  load::Table table{{"layout", "shards", "codec", "concurrent", "without", "p50", "p99", "failed", "shard time", "peak",
                     "size", "of RAM", "top 10 replaced", "differing"}};
  for (const Row& row : rows) table.push_back(CellsOf(*this, row));
  return fmt::format(
      "{}: {} of {} documents, on {} data node{} with {} of RAM, {} of it outside the heap\n\n{}\n"
      "Times are at {:g} requests a second. The peak is the highest rate with {}.\n"
      "Sizes are scaled to the whole index, and set against the RAM outside the heap. Hits are compared with layout "
      "1's.\n",
      index, SpellCount(sample_size), SpellCount(whole_size), machines.nodes, machines.nodes == 1 ? "" : "s",
      SizeText(machines.ram_bytes), SizeText(machines.free_bytes()), load::SpellTable(table), rate,
      fmt::join(requirements, " and "));
}

std::string Findings::Json() const {
  Buffer text;
  JsonWriter out(text);
  out.BeginObject().Key("index").String(index);
  Count(out, "documents", whole_size);
  Count(out, "sample", sample_size);
  Count(out, "nodes", machines.nodes);
  Count(out, "ram_bytes", machines.ram_bytes);
  Count(out, "heap_bytes", machines.heap_bytes);
  out.Key("rate").Double(rate).Key("requirements").Strings(requirements).Key("layouts").BeginArray();
  for (const Row& row : rows) WriteRow(*this, row, out);
  out.EndArray().Key("warnings").Strings(warnings).EndObject();
  return std::string(text.view()) + '\n';
}

}  // namespace manx::app::tune
