// The checks of conditions and saved groups.
#include <algorithm>
#include <set>

#include "base/text.h"
#include "experiments/eval/condition.h"
#include "experiments/eval/pattern.h"
#include "experiments/eval/rule.h"
#include "experiments/flags/validation.h"

namespace manx::experiments {
namespace {

bool IsOneOf(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

class ConditionChecker {
 public:
  ConditionChecker(const Definitions& definitions, Problems& problems)
      : definitions_(definitions), problems_(problems) {}

  void Keys(const Value& condition, const std::string& place) {
    if (!Expect(condition.is_object(), place, "an object")) return;
    for (const auto& [key, value] : condition.object()) {
      const std::string at = MemberPlace(place, key);
      if (IsOneOf(key, {"$and", "$or", "$nor"})) {
        if (!Expect(value.is_array(), at, "a list of conditions")) continue;
        for (std::size_t i = 0; i < value.array().size(); ++i) Keys(value.array()[i], fmt::format("{}[{}]", at, i));
      } else if (key == "$not") {
        Keys(value, at);
      } else if (key == "$savedGroup") {
        GroupReference(value, at);
      } else if (key.starts_with('$') && IsOperatorName(key)) {
        problems_.Add(at, "an operator belongs inside an attribute, as in {\"age\": {\"$gt\": 17}}");
      } else {
        Test(value, at);
      }
    }
  }

 private:
  static const std::vector<std::string>& Operators() {
    static const std::vector<std::string> names{
        "$eq",  "$ne",  "$lt",   "$lte",   "$gt",     "$gte",     "$exists",     "$type", "$not",
        "$in",  "$nin", "$ini",  "$nini",  "$all",    "$alli",    "$elemMatch",  "$size", "$veq",
        "$vne", "$vlt", "$vlte", "$regex", "$regexi", "$inGroup", "$notInGroup", "$vgt",  "$vgte"};
    return names;
  }

  static bool IsOperatorName(std::string_view name) { return std::ranges::count(Operators(), name) > 0; }

  bool Expect(bool holds, const std::string& place, std::string_view description) {
    if (!holds) problems_.Add(place, fmt::format("it must be {}", description));
    return holds;
  }

  void Test(const Value& expected, const std::string& place) {
    if (IsOperatorObject(expected)) {
      for (const auto& [name, operand] : expected.object()) Operator(name, operand, place);
    } else if (expected.is_object() && std::ranges::any_of(expected.object(), IsOperatorName, &Value::Member::key)) {
      problems_.Add(place, "it mixes operators with other keys, so it is compared as a plain value");
    }
  }

  void Operator(const std::string& name, const Value& operand, const std::string& outer) {
    const std::string place = MemberPlace(outer, name);
    if (!IsOperatorName(name)) {
      problems_.Add(outer, fmt::format("unknown operator {}{}", Quote(name), Suggest(name, Operators())));
    } else if (IsOneOf(name, {"$eq", "$ne"})) {
      Expect(!operand.is_array() && !operand.is_object(), place, "a string, a number, true, false or null");
    } else if (name == "$exists") {
      Expect(operand.is_bool(), place, "true or false");
    } else if (name == "$type") {
      Expect(
          operand.is_string() && IsOneOf(operand.string(), {"null", "boolean", "number", "string", "array", "object"}),
          place, "null, boolean, number, string, array or object, as a string");
    } else if (IsOneOf(name, {"$not", "$size"}) || (name == "$elemMatch" && IsOperatorObject(operand))) {
      Test(operand, place);
    } else if (name == "$elemMatch") {
      Keys(operand, place);
    } else if (IsOneOf(name, {"$in", "$nin", "$ini", "$nini"})) {
      Expect(operand.is_array(), place, "a list");
    } else if (IsOneOf(name, {"$all", "$alli"})) {
      Expect(operand.is_array(), place, "a list");
      for (const Value& item : ItemsOf(operand)) Test(item, place);
    } else if (IsOneOf(name, {"$regex", "$regexi"})) {
      if (!Expect(operand.is_string(), place, "a string")) return;
      if (const Status runs = Pattern::Check(operand.string(), name == "$regexi"); !runs) {
        problems_.Add(place,
                      fmt::format("Manx cannot run the pattern {}: {}", Quote(operand.string()), runs.error().message));
      }
    } else if (IsOneOf(name, {"$inGroup", "$notInGroup"})) {
      const Value* group = FindGroup(operand, place);
      if (group != nullptr) Expect(group->is_array() || (*group)["values"].is_array(), place, "a group that is a list");
    } else {
      Expect(operand.is_string() || operand.is_number(), place, "a string or a number");
    }
  }

  void GroupReference(const Value& reference, const std::string& place) {
    if (!Expect(reference.is_object(), place, R"(an object, such as {"id": "staff"})")) return;
    const Value* group = FindGroup(reference["id"], place + ".id");
    if (group == nullptr ||
        !Expect(group->is_object(), place, "a group that has a `type`; a bare list takes $inGroup")) {
      return;
    }
    const Value* own = reference.Find("attributeKey");
    if (own != nullptr || (*group)["type"] == Value("list")) {
      Expect((own != nullptr ? *own : (*group)["attributeKey"]).is_string(), place + ".attributeKey", "a string");
    }
  }

  const Value* FindGroup(const Value& id, const std::string& place) {
    if (!Expect(id.is_string(), place, "the id of a saved group")) return nullptr;
    const auto found = definitions_.saved_groups.find(id.string());
    if (found != definitions_.saved_groups.end()) return found->second.value.get();
    problems_.Add(place, fmt::format("there is no saved group {}", Quote(id.string())));
    return nullptr;
  }

  const Definitions& definitions_;
  Problems& problems_;
};

void CollectFeaturePaths(const Value& condition, std::set<std::string_view>& paths) {
  for (const Value& item : ItemsOf(condition)) CollectFeaturePaths(item, paths);
  if (!condition.is_object()) return;
  for (const auto& [key, value] : condition.object()) {
    if (key.starts_with('$')) CollectFeaturePaths(value, paths);
    if (key.starts_with(fmt::format("{}.", kFeaturesRoot)) && std::ranges::count(key, '.') >= 2) paths.insert(key);
  }
}

}  // namespace

void WarnAboutFeatures(const Value& flag, const LiveFeatures& features, Problems& warnings) {
  std::set<std::string_view> paths;
  for (const Value& rule : ItemsOf(flag["rules"])) CollectFeaturePaths(rule["condition"], paths);
  for (const std::string_view path : paths) {
    const std::string_view names = path.substr(kFeaturesRoot.size() + 1);
    const std::string_view view = names.substr(0, names.find('.'));
    const std::string_view rest = names.substr(view.size() + 1);
    warnings.Add("", fmt::format("{} {}", Quote(path),
                                 features.Has(view, rest.substr(0, rest.find('.')))
                                     ? "is a live feature, which an SDK that decides in the app sees as absent"
                                     : "is no feature of this server, so it is read from the user's attributes"));
  }
}

void CheckCondition(const Value& condition, const Definitions& definitions, const std::string& place,
                    Problems& problems) {
  ConditionChecker(definitions, problems).Keys(condition, place);
}

void CheckSavedGroup(const Value& group, const Definitions& definitions, const std::string& place, Problems& problems) {
  if (group["type"] == Value("condition")) {
    CheckCondition(group["condition"], definitions, place + ".condition", problems);
  } else if (!group.is_array() && (group["type"] != Value("list") || !group["values"].is_array())) {
    problems.Add(place, R"(it must be a list, {"type": "list", "values": [...]} or {"type": "condition", ...})");
  }
}

}  // namespace manx::experiments
