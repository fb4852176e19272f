#include "media/steps/plan.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "media/steps/variables.h"

namespace manx::media {
namespace {

using Role = Robot::Role;

constexpr std::size_t kNameBytesMax = 200;
constexpr std::size_t kUsesMax = 200;

bool Has(const std::vector<std::string>& list, std::string_view text) {
  return std::ranges::find(list, text) != list.end();
}

Json ReadWishes(Parameters& common) {
  const Json& given = common.Take("output_meta");
  if (given == false) return {{"nothing", true}};
  if (given.is_null() || given.is_boolean()) return Json::object();
  Json asked = given.is_object() ? given : Json::object();
  if (!given.is_object()) {
    for (const std::string& name : common.Texts("output_meta")) asked[name] = true;
  }
  return common.Within("output_meta", asked, [](Parameters& wishes) {
    Json wanted = Json::object();
    for (const char* name : {"has_transparency", "dominant_colors", "blurhash"}) {
      if (wishes.Flag(name, false)) wanted[name] = true;
    }
    return wanted;
  });
}

void ReadIgnored(Parameters& common, Step& step) {
  for (const std::string& phase : common.Texts("ignore_errors")) {
    if (!Has({"true", "false", "meta", "execute", "import"}, phase)) {
      common.Reject("ignore_errors", "must be true, false, or a list of meta, execute and import");
    }
    step.ignores_meta_failures |= phase == "true" || phase == "meta";
    step.ignores_failures |= phase == "true" || phase == (step.robot->role == Role::kImport ? "import" : "execute");
  }
}

class PlanReader {
 public:
  PlanReader(const Json& steps, std::span<const Robot> robots) : given_(steps), robots_(robots) {}

  Outcome<Plan> Read() && {
    MANX_TRY(Visit(std::string(kOriginal)));
    for (const auto& [name, body] : given_.items()) MANX_TRY(Visit(name));
    std::vector<bool> used(plan_.steps.size());
    for (std::size_t i = plan_.steps.size(); i-- > 0;) {
      Step& step = plan_.steps[i];
      const bool keeps_file = step.robot->role == Role::kPass || step.robot->role == Role::kStore;
      if (!used[i] && step.robot->role != Role::kStore && given_.contains(step.name)) step.listed = true;
      for (const Use& use : step.uses) {
        Step& source = plan_.steps[use.step];
        used[use.step] = true;
        source.ignores_meta_failures |= step.ignores_meta_failures;
        for (const auto& [wish, wanted] : step.wishes.items()) {
          if (keeps_file && wish != "nothing") source.wishes[wish] = true;
        }
      }
    }
    return std::move(plan_);
  }

 private:
  static constexpr std::size_t kBeingRead = -1;

  Outcome<std::size_t> Visit(const std::string& name) {
    const auto [place, is_new] = places_.emplace(name, kBeingRead);
    if (!is_new && place->second != kBeingRead) return place->second;
    auto step = is_new ? ReadStep(name)
                       : Refuse("ASSEMBLY_INFINITE", "it uses its own results, directly or through other steps");
    if (!step) {
      Fault& fault = step.error();
      if (fault.step.empty()) {
        fault.step = name;
        fault.message = fmt::format("step {}: {}", Quote(name), fault.message);
      }
      return Refusal(std::move(fault));
    }
    plan_.steps.push_back(std::move(*step));
    return place->second = plan_.steps.size() - 1;
  }

  [[nodiscard]] Outcome<const Robot*> FindRobot(const std::string& step, const Json& body) const {
    if (step.empty() || step.size() > kNameBytesMax)
      return Refuse("INVALID_STEP_NAME", "a step's name has 1 to {} bytes", kNameBytesMax);
    if (!body.is_object()) return Refuse("ASSEMBLY_STEP_INVALID", "a step must be an object");
    const std::string name = TextOf(body, "robot");
    if (name.empty()) return Refuse("ASSEMBLY_STEP_NO_ROBOT", "it names no robot");
    const auto found = std::ranges::find(robots_, name, &Robot::name);
    if (found == robots_.end()) {
      std::vector<std::string> known;
      for (const Robot& robot : robots_) known.emplace_back(robot.name);
      return Refuse("ASSEMBLY_STEP_UNKNOWN_ROBOT", "unknown robot {}{}", Quote(name), Suggest(name, known));
    }
    if ((found->role == Role::kUpload) != (step == kOriginal)) {
      return Refuse("INVALID_UPLOAD_HANDLE_STEP_NAME",
                    "/upload/handle is the robot of the step :original, and of no other");
    }
    return &*found;
  }

  // A stored file goes by its store, and by the step that made it.
  void AddResultNames(const Step& step, std::vector<std::string>& names) const {
    for (const Use& use : step.uses) {
      const Step& source = plan_.steps[use.step];
      if (std::ranges::count(names, source.name) > 0) continue;
      if (use.step > 0) names.push_back(source.name);
      if (source.robot->role == Role::kStore) AddResultNames(source, names);
    }
  }

  Outcome<> ReadVariables(Step& step) {
    const bool reads_results = step.robot->add_results != nullptr;
    std::vector<std::string> results;
    if (reads_results) {
      results.emplace_back(kOriginalName);
      AddResultNames(step, results);
    }
    const auto variables = CheckVariables(step.parameters, results);
    if (!variables) return Refuse(step.robot->validation_code, "{}", variables.error().message);
    step.needs_meta = variables->meta || reads_results;
    plan_.reads_fields |= variables->fields || reads_results;
    return {};
  }

  Outcome<Step> ReadStep(const std::string& name) {
    const Json body = given_.contains(name) ? given_[name] : Json{{"robot", "/upload/handle"}};
    Step step{name};
    MANX_ASSIGN(step.robot, FindRobot(name, body));
    const Robot& robot = *step.robot;
    step.parameters = body;
    for (const char* key : {"robot", "use", "result", "force_accept", "ignore_errors", "output_meta", "queue"})
      step.parameters.erase(key);
    if (robot.arrange != nullptr) robot.arrange(step.parameters);

    Parameters parameters(body, Parameters::Variables::kPending);
    for (const char* key : {"robot", "use", "queue"}) parameters.Has(key);
    for (const char* key : {"result", "force_accept", "ignore_errors", "output_meta"}) {
      if (JsonText(Member(body, key)).find("${") != std::string::npos)
        parameters.Reject(key, "shapes the Assembly, so it cannot hold a variable");
    }
    step.listed = parameters.Take("result") == "debug" || parameters.Flag("result", false);
    step.force_accept = parameters.Flag("force_accept", false);
    step.wishes = ReadWishes(parameters);
    ReadIgnored(parameters, step);
    if (robot.check != nullptr) robot.check(parameters);
    if (const auto fit = parameters.Finish(); !fit) {
      return Refuse(fit.error().code.empty() ? robot.validation_code : fit.error().code, "{}", fit.error().message);
    }

    const Json& use = Member(body, "use");
    if (robot.role != Role::kUpload && robot.role != Role::kImport) {
      MANX_TRY(ReadUse(use.is_null() ? Json(kOriginal) : use, step));
      step.grouped |= robot.add_results != nullptr;
    } else if (!use.is_null()) {
      return Refuse("ASSEMBLY_STEP_INVALID_USE", "{} takes no input, so it can have no `use`", robot.name);
    }
    MANX_TRY(ReadVariables(step));
    return step;
  }

  Outcome<> ReadUse(const Json& use, Step& step) {
    const auto invalid = [](const Fault& fault) { return Refuse("ASSEMBLY_STEP_INVALID_USE", "{}", fault.message); };
    Json sources = use;
    std::vector<std::string> fields;
    if (use.is_object() && !use.contains("name")) {
      Parameters parameters(use, Parameters::Variables::kFilled, "use.");
      sources = parameters.Take("steps");
      step.bundled = parameters.Flag("bundle_steps", false);
      step.grouped = parameters.Flag("group_by_original", false);
      fields = parameters.Texts("fields");
      MANX_TRY(parameters.Finish().or_else([&](const Fault& fault) -> Outcome<> { return invalid(fault); }));
    }
    if (!sources.is_array()) sources = Json::array({sources});
    if (sources.empty() || sources.size() > kUsesMax)
      return Refuse("ASSEMBLY_STEP_INVALID_USE", "`use` must name 1 to {} steps", kUsesMax);
    for (const Json& source : sources) {
      if (!source.is_string() && !source.is_object())
        return Refuse("ASSEMBLY_STEP_INVALID_USE", "`use` must name steps");
      const Json entry = source.is_object() ? source : Json{{"name", source}};
      Parameters parameters(entry, Parameters::Variables::kFilled, "use.");
      parameters.Require("name");
      const std::string name = parameters.Text("name");
      Use each{0, parameters.Text("as"), parameters.Has("fields") ? parameters.Texts("fields") : fields};
      if (each.side_role == "base" || each.side_role == "image" || each.side_role == "video" || step.robot->bundles)
        each.side_role.clear();
      if (!each.side_role.empty() &&
          std::ranges::find(step.robot->side_roles, each.side_role) == step.robot->side_roles.end()) {
        parameters.Reject("as", fmt::format("is {}, which is no role for {}", Quote(each.side_role), step.robot->name));
      }
      if (const auto fit = parameters.Finish(); !fit) return invalid(fit.error());
      if (name != kOriginal && !given_.contains(name)) {
        return Refuse("ASSEMBLY_STEP_UNKNOWN_USE", "it uses {}, and there is no such step", Quote(name));
      }
      MANX_ASSIGN(each.step, Visit(name));
      step.uses.push_back(std::move(each));
    }
    return {};
  }

  const Json& given_;
  const std::span<const Robot> robots_;
  std::map<std::string, std::size_t> places_;
  Plan plan_;
};

}  // namespace

bool Step::gathers() const {
  return (robot->bundles && (bundled || grouped)) ||
         std::ranges::any_of(uses, [](const Use& use) { return !use.side_role.empty(); });
}

Outcome<Plan> Plan::Read(const Json& steps, std::span<const Robot> robots, std::size_t steps_max) {
  if (steps.is_null()) return Refuse("ASSEMBLY_NO_STEPS", "the params have neither `steps` nor a `template_id`");
  if (!steps.is_object()) return Refuse("ASSEMBLY_INVALID_STEPS", "`steps` must be an object of steps by name");
  if (steps.empty()) return Refuse("ASSEMBLY_EMPTY_STEPS", "`steps` is empty");
  if (steps.size() > steps_max)
    return Refuse("ASSEMBLY_INVALID_STEPS", "there are {} steps, and media.steps_max is {}", steps.size(), steps_max);
  return PlanReader(steps, robots).Read();
}

}  // namespace manx::media
