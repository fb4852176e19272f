#include "load/plan/scenario.h"

#include <array>
#include <fstream>

#include "base/config_node.h"
#include "base/names.h"
#include "base/text.h"
#include "load/plan/variables.h"

namespace manx::load {
namespace {

// Leaves `target` as it is when the node is absent.
template <typename T, typename Read>
Status ReadIfPresent(const ConfigNode& node, T& target, Read read) {
  if (!node.present()) return {};
  return std::invoke(read, node).map([&](const auto& value) { target = static_cast<T>(value); });
}

auto IntFrom(std::int64_t min, std::int64_t max) {
  return [=](const ConfigNode& node) { return node.Int(min, max); };
}

Result<Nanos> SpanOf(const ConfigNode& node) {
  MANX_ASSIGN(const Duration span, node.Span());
  if (span > kDurationMax) return node.Invalid("expected at most 12h");
  return span;
}

// One value, or a list of them.
Result<std::vector<ConfigNode>> OneOrMore(const ConfigNode& node) {
  return node.is_list() || !node.present() ? node.Items() : std::vector{node};
}

Result<std::vector<Header>> ReadHeaders(const ConfigNode& node) {
  MANX_ASSIGN(const auto entries, node.Entries());
  std::vector<Header> headers;
  for (const ConfigNode& entry : entries) {
    MANX_ASSIGN(const std::string value, entry.Text());
    headers.push_back({entry.key(), std::string(Trim(value))});
  }
  return headers;
}

Status ReadBody(const ConfigNode& node, RequestKind& kind) {
  if (node["body"].is_map() || node["body"].is_list())
    return node["body"].Invalid("expected text; put JSON in single quotes, or after |");
  MANX_TRY(ReadIfPresent(node["body"], kind.body, &ConfigNode::Text));
  if (!node["body_file"].present()) return {};
  if (node["body"].present()) return node["body_file"].Invalid("a request has either `body` or `body_file`");
  auto bytes = node["body_file"].Path().and_then(ReadWholeFile);
  if (!bytes) return node["body_file"].Invalid("{}", bytes.error().message);
  kind.body = std::move(*bytes);
  kind.body_is_template = false;
  return {};
}

Result<RequestKind> ReadRequest(const ConfigNode& node) {
  MANX_TRY(
      node.AllowKeys({"weight", "method", "path", "headers", "body", "body_file", "repeat", "status", "contains"}));
  if (!IsWordOf(node.key(), "_-")) return node.Invalid("a request's name has letters, digits, '_' and '-'");
  RequestKind kind{.name = node.key()};
  MANX_TRY(ReadIfPresent(node["weight"], kind.weight, &ConfigNode::Number));
  MANX_TRY(ReadIfPresent(node["method"], kind.method, &ConfigNode::Text));
  MANX_TRY(ReadIfPresent(node["path"], kind.path, &ConfigNode::Text));
  MANX_TRY(ReadIfPresent(node["contains"], kind.contains, &ConfigNode::Text));
  MANX_TRY(ReadIfPresent(node["repeat"], kind.repeat, IntFrom(1, 1'000'000)));
  MANX_ASSIGN(kind.headers, ReadHeaders(node["headers"]));
  MANX_TRY(ReadBody(node, kind));
  MANX_ASSIGN(const auto statuses, OneOrMore(node["status"]));
  for (const ConfigNode& status : statuses)
    MANX_TRY(ReadIfPresent(status, kind.statuses.emplace_back(), IntFrom(200, 599)));
  return kind;
}

Status ReadStages(const ConfigNode& root, Scenario& scenario) {
  MANX_TRY(ReadIfPresent(root["rate"], scenario.rate, &ConfigNode::Number));
  MANX_TRY(ReadIfPresent(root["duration"], scenario.duration, SpanOf));
  if (root["rate"].present() && scenario.rate <= 0) return root["rate"].Invalid("expected requests a second, above 0");
  if (root["duration"].present() && scenario.duration == Nanos::zero())
    return root["duration"].Invalid("expected a time above 0");
  MANX_ASSIGN(const auto stages, root["stages"].Items());
  if (!stages.empty() && (root["rate"].present() || root["duration"].present())) {
    return root["stages"].Invalid("give either `stages`, or `rate` and `duration`");
  }
  double last_rate = 0;
  for (const ConfigNode& node : stages) {
    MANX_TRY(node.AllowKeys({"rate", "ramp_to", "duration"}));
    if (!node["rate"].present() && !node["ramp_to"].present())
      return node.Invalid("a stage needs `rate`, `ramp_to` or both");
    Stage& stage = scenario.plan.stages.emplace_back(Stage{last_rate});
    MANX_TRY(ReadIfPresent(node["rate"], stage.from, &ConfigNode::Number));
    stage.to = stage.from;
    MANX_TRY(ReadIfPresent(node["ramp_to"], stage.to, &ConfigNode::Number));
    MANX_ASSIGN(stage.duration, SpanOf(node["duration"]));
    last_rate = stage.to;
  }
  return {};
}

}  // namespace

Result<std::string> ReadWholeFile(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  std::string bytes;
  for (std::array<char, 64 << 10> piece; stream && bytes.size() <= kPlanBytesMax;) {
    stream.read(piece.data(), piece.size());
    bytes.append(piece.data(), static_cast<std::size_t>(stream.gcount()));
  }
  if (bytes.size() > kPlanBytesMax) return InvalidArgument("{} has over {} bytes", file.string(), kPlanBytesMax);
  if (!stream.eof())
    return Fail(ErrorCode::kIo, "cannot read {}: {}", file.string(), std::generic_category().message(errno));
  return bytes;
}

Result<Scenario> Scenario::Read(const std::filesystem::path& file) {
  MANX_ASSIGN(const ConfigNode root, ConfigNode::Load(file));
  MANX_TRY(root.AllowKeys(
      {"requests", "variables", "headers", "rate", "duration", "stages", "warm_up", "timeout", "seed", "require"}));
  Scenario scenario;
  Plan& plan = scenario.plan;
  MANX_ASSIGN(plan.headers, ReadHeaders(root["headers"]));
  if (!root["requests"].is_map())
    return root["requests"].Invalid("expected requests by name, such as home: {{path: /}}");
  MANX_ASSIGN(const auto requests, root["requests"].Entries());
  for (const ConfigNode& node : requests) {
    MANX_ASSIGN(plan.requests.emplace_back(), ReadRequest(node));
  }
  MANX_ASSIGN(plan.variables, ReadVariables(root["variables"], plan));
  MANX_TRY(ReadStages(root, scenario));
  MANX_TRY(ReadIfPresent(root["warm_up"], plan.warm_up, SpanOf));
  MANX_TRY(ReadIfPresent(root["timeout"], plan.timeout, SpanOf));
  MANX_TRY(ReadIfPresent(root["seed"], plan.seed, IntFrom(0, INT64_MAX)));
  MANX_ASSIGN(const auto requirements, OneOrMore(root["require"]));
  for (const ConfigNode& node : requirements) {
    MANX_ASSIGN(scenario.requirements.emplace_back(), node.Text());
  }
  return scenario;
}

}  // namespace manx::load
