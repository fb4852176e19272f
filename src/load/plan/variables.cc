#include "load/plan/variables.h"

#include <set>

#include "base/text.h"
#include "events/read/record_file.h"
#include "load/plan/template.h"

namespace manx::load {
namespace {

using Draw = Variable::Draw;

// A template that is wrong is reported when the plan is compiled.
std::vector<std::string> ColumnsNamed(const Plan& plan, const std::string& variable) {
  std::set<std::string> names;
  const auto look_in = [&](const std::string& text) {
    const Template parsed = Template::Parse(text, Setting::kPlain).value_or(Template());
    for (const Placeholder& each : parsed.placeholders) {
      if (each.variable == variable) names.insert(each.column);
    }
  };
  for (const Header& header : plan.headers) look_in(header.value);
  for (const RequestKind& kind : plan.requests) {
    for (const Header& header : kind.headers) look_in(header.value);
    look_in(kind.path);
    if (kind.body_is_template) look_in(kind.body);
  }
  return {names.begin(), names.end()};
}

Result<std::vector<Column>> ReadColumns(const std::string& path, const std::vector<std::string>& names) {
  const events::ColumnNames wanted(names);
  MANX_ASSIGN(const auto input, events::InputFile::Open(path));
  events::RecordFile file(*input, "", wanted, {events::FormatOfFile(path)});
  std::vector<Column> columns(names.size());
  std::size_t bytes = 0;
  for (events::TextRecord record;;) {
    MANX_ASSIGN(const events::Supply supply, file.Next(record));
    if (supply == events::Supply::kEnd) break;
    if (supply == events::Supply::kStalled) continue;
    if (!record.fault.empty()) return InvalidArgument("line {}: {}", record.line, record.fault);
    for (std::size_t i = 0; i < names.size(); ++i)
      bytes += sizeof(std::string) + columns[i].cells.emplace_back(record.cells[i].text).size();
    if (bytes > kPlanBytesMax)
      return InvalidArgument("its columns take over {} bytes; use a sample of its rows", kPlanBytesMax);
  }
  if (columns.front().cells.empty()) return InvalidArgument("it has no rows");
  for (std::size_t i = 0; i < names.size(); ++i) columns[i].name = names[i];
  return columns;
}

Status ReadCsv(const ConfigNode& node, const Plan& plan, Variable& variable) {
  MANX_ASSIGN(const auto path, node.Path());
  const std::vector<std::string> names = ColumnsNamed(plan, variable.name);
  if (names.empty()) {
    variable.columns.push_back({"", {""}});
    return {};
  }
  if (names.front().empty()) return node.Invalid("requests must name its columns, as in {{{{{}.id}}}}", variable.name);
  auto columns = ReadColumns(path, names);
  if (!columns) return node.Invalid("{}: {}", path.string(), columns.error().message);
  variable.columns = std::move(*columns);
  return {};
}

Status ReadChoices(const ConfigNode& node, Variable& variable) {
  MANX_ASSIGN(const auto items, node.Items());
  if (items.empty()) return node.Invalid("expected a list of values");
  Column& column = variable.columns.emplace_back();
  for (const ConfigNode& item : items) {
    MANX_ASSIGN(column.cells.emplace_back(), item.Text());
  }
  return {};
}

Status ReadRange(const ConfigNode& node, Variable& variable) {
  const auto ends = node.Items();
  if (!ends || ends->size() != 2) return node.Invalid("expected the lowest and the highest, such as [1, 1000]");
  MANX_ASSIGN(variable.low, ends->front().Int(-kNumberMax, kNumberMax));
  MANX_ASSIGN(variable.high, ends->back().Int(variable.low, kNumberMax));
  return {};
}

Result<Draw> DrawNamed(const std::string& name, const ConfigNode& node) {
  if (name == "uniform") return Draw::kUniform;
  if (name == "zipf") return Draw::kZipf;
  if (name == "sequence") return Draw::kSequence;
  return node.Invalid("expected uniform, zipf or sequence");
}

Result<Variable> ReadVariable(const ConfigNode& node, const Plan& plan) {
  MANX_TRY(node.AllowKeys({"uniform", "zipf", "sequence", "choice", "csv", "order", "exponent"}));
  if (!IsIdentifier(node.key())) return node.Invalid("a variable's name has letters, digits and '_'");
  std::vector<std::string> sources{"uniform", "zipf", "sequence", "choice", "csv"};
  std::erase_if(sources, [&](const std::string& key) { return !node[key].present(); });
  if (sources.size() != 1) return node.Invalid("expected one of uniform, zipf, sequence, choice and csv");
  const std::string& source = sources.front();
  Variable variable{.name = node.key()};
  std::string draw = source;
  if (source == "csv" || source == "choice") {
    MANX_TRY(source == "csv" ? ReadCsv(node[source], plan, variable) : ReadChoices(node[source], variable));
    variable.high = std::ssize(variable.columns.front().cells) - 1;
    MANX_ASSIGN(draw, node["order"].present() ? node["order"].Text() : "uniform");
  } else {
    if (node["order"].present()) return node["order"].Invalid("this is for `csv` and `choice`");
    MANX_TRY(ReadRange(node[source], variable));
  }
  MANX_ASSIGN(variable.draw, DrawNamed(draw, node["order"]));
  if (!node["exponent"].present()) return variable;
  if (variable.draw != Draw::kZipf) return node["exponent"].Invalid("this is for zipf");
  MANX_ASSIGN(variable.exponent, node["exponent"].Number());
  return variable;
}

}  // namespace

Result<std::vector<Variable>> ReadVariables(const ConfigNode& section, const Plan& plan) {
  MANX_ASSIGN(const auto entries, section.Entries());
  std::vector<Variable> variables;
  for (const ConfigNode& node : entries) {
    MANX_ASSIGN(variables.emplace_back(), ReadVariable(node, plan));
  }
  return variables;
}

}  // namespace manx::load
