// What the load tester reads. Requests are rendered, and never sent.
#include <fstream>

#include "fuzz/support.h"
#include "load/generator/reply_reader.h"
#include "load/plan/scenario.h"
#include "load/plan/workload.h"
#include "load/remote/wire.h"
#include "load/report/requirement.h"

namespace manx::fuzz {
namespace {

// Empty unless the reply is whole.
std::string ReadReply(std::string_view input, std::size_t packet_bytes) {
  load::ReplyReader reader;
  reader.Begin(false, true);
  for (;;) {
    const std::string_view packet = input.substr(0, packet_bytes);
    input.remove_prefix(packet.size());
    const auto is_whole = reader.Feed(packet);
    if (!is_whole || (!*is_whole && packet.empty())) return "";
    if (!*is_whole) continue;
    return fmt::format("{} {} {}", reader.status(), reader.ServerTime().value_or(load::Nanos(-1)).count(),
                       reader.body());
  }
}

bool RunReply(std::string_view input) {
  const std::string whole = ReadReply(input, input.size());
  const std::string split = ReadReply(input, 1 + input.size() % 7);
  // Bytes after a reply are an error only when they come with its end.
  if (!whole.empty()) ExpectSame(whole, split);
  return !whole.empty();
}

bool RenderSome(load::Plan plan) {
  const auto workload = load::Workload::Compile(std::move(plan));
  if (!workload) return false;
  Buffer room;
  for (const std::uint64_t number : {0UL, 1UL << 38}) (*workload)->Render((*workload)->KindOf(number), number, room);
  return true;
}

bool RunScenario(std::string_view input) {
  // These would name any file or variable of the machine, and YAML's escapes could spell them.
  for (const char* word : {"body_file", "csv", "${", "\\"}) {
    if (input.find(word) != std::string_view::npos) return false;
  }
  static const ScratchFolder folder;
  const auto file = folder.path() / "scenario.yaml";
  std::ofstream(file) << input;
  auto scenario = load::Scenario::Read(file);
  if (!scenario) return false;
  for (const std::string& text : scenario->requirements) std::ignore = load::Requirement::Parse(text);
  scenario->plan.url = "http://localhost/base";
  if (scenario->plan.stages.empty()) scenario->plan.stages = {{scenario->rate, scenario->rate, scenario->duration}};
  return RenderSome(Must(load::Decode<load::Plan>(load::Encode(scenario->plan).view())));
}

// As a worker gets it.
bool RunPlan(std::string_view input) {
  auto plan = load::Decode<load::Plan>(input);
  return plan && RenderSome(std::move(*plan));
}

}  // namespace

bool FuzzLoad(std::string_view input) {
  return RunNamed(input, {{"reply", RunReply}, {"scenario", RunScenario}, {"plan", RunPlan}});
}

}  // namespace manx::fuzz
