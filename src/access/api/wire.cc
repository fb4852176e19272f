#include "access/api/wire.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "base/json_reader.h"
#include "base/json_writer.h"
#include "base/text.h"

namespace manx::access {
namespace {

// The keys of an op's JSON, in the order of Change's members. Those that it lacks are empty.
using Keys = std::array<std::string_view, 4>;

struct Form {
  std::string_view name;
  Keys keys;
};

constexpr Keys kMembershipKeys{"op", "member", "group"};
constexpr Keys kRuleKeys{"op", "subject", "container"};
// By Op.
constexpr auto kForms = std::to_array<Form>({{"join", kMembershipKeys},
                                             {"leave", kMembershipKeys},
                                             {"grant", kRuleKeys},
                                             {"revoke", kRuleKeys},
                                             {"deny", kRuleKeys},
                                             {"undeny", kRuleKeys},
                                             {"move", {"op", "container", "parent", "inherit"}},
                                             {"remove", {"op", "container"}}});

using Values = std::array<std::optional<Json>, std::tuple_size_v<Keys>>;

Result<Values> ReadObject(Json json, const Keys& keys) {
  simdjson::dom::object object;
  if (json.get(object) != simdjson::SUCCESS) return InvalidArgument("expected a JSON object with '{}'", keys[0]);
  const std::span known(keys.begin(), std::ranges::find(keys, std::string_view()));
  Values values;
  for (const auto [key, value] : object) {
    const auto found = std::ranges::find(known, key);
    if (found == known.end()) {
      const std::vector<std::string> names(known.begin(), known.end());
      return InvalidArgument("unknown key {}{}", Quote(key), Suggest(key, names));
    }
    auto& place = values[static_cast<std::size_t>(found - known.begin())];
    if (place) return InvalidArgument("'{}' is written twice", key);
    place = value;
  }
  return values;
}

Result<std::string_view> ReadName(const std::optional<Json>& json, std::string_view key) {
  if (!json) return InvalidArgument("'{}' is missing", key);
  std::string_view name;
  if (json->get(name) != simdjson::SUCCESS) return InvalidArgument("'{}' must be a string", key);
  if (name.empty()) return InvalidArgument("'{}' is empty", key);
  if (name.size() > kNameBytesMax) return InvalidArgument("'{}' is longer than {} bytes", key, kNameBytesMax);
  return name;
}

Result<simdjson::dom::array> ReadList(const std::optional<Json>& json, std::string_view key) {
  simdjson::dom::array list;
  if (!json) return InvalidArgument("'{}' is missing", key);
  if (json->get(list) != simdjson::SUCCESS) return InvalidArgument("'{}' must be a list", key);
  return list;
}

Status CheckSubjects(const Change& change) {
  const auto has_prefix = [](std::string_view name, std::string_view prefix) {
    return name.starts_with(prefix) && name.size() > prefix.size();
  };
  const bool named = has_prefix(change.first, kUserPrefix) || has_prefix(change.first, kGroupPrefix);
  if (change.op != Op::kJoin && change.op != Op::kLeave) {
    if (named || change.first == kEveryone) return {};
    return InvalidArgument("'subject' must be user:NAME, group:NAME or everyone, not {}", Quote(change.first));
  }
  if (!named) return InvalidArgument("'member' must be user:NAME or group:NAME, not {}", Quote(change.first));
  if (has_prefix(change.second, kGroupPrefix)) return {};
  return InvalidArgument("'group' must be group:NAME, not {}", Quote(change.second));
}

Result<Op> ReadOp(Json json) {
  std::string_view name;
  if (json["op"].get(name) != simdjson::SUCCESS) return InvalidArgument("expected an object whose 'op' is a string");
  const auto* form = std::ranges::find(kForms, name, &Form::name);
  if (form != kForms.end()) return static_cast<Op>(form - kForms.begin());
  std::vector<std::string> known;
  known.reserve(kForms.size());
  for (const Form& each : kForms) known.emplace_back(each.name);
  return InvalidArgument("unknown op {}{}", Quote(name), Suggest(name, known));
}

Result<Change> ParseChange(Json json) {
  Change change;
  MANX_ASSIGN(change.op, ReadOp(json));
  const Keys& keys = kForms[static_cast<std::size_t>(change.op)].keys;
  MANX_ASSIGN(const Values values, ReadObject(json, keys));
  const auto& [op, first, second, inherit] = values;
  MANX_ASSIGN(change.first, ReadName(first, keys[1]));
  if (change.op == Op::kRemove) return change;
  if (change.op == Op::kMove) {
    if (inherit && inherit->get(change.inherit) != simdjson::SUCCESS) {
      return InvalidArgument("'inherit' must be true or false");
    }
    if (!second) return InvalidArgument("'parent' is missing; null detaches the container");
    if (second->is_null()) return change;
  }
  MANX_ASSIGN(change.second, ReadName(second, keys[2]));
  if (change.op != Op::kMove) MANX_TRY(CheckSubjects(change));
  return change;
}

}  // namespace

Result<std::vector<Change>> ParseChanges(const Buffer& body, const Limits& limits) {
  MANX_ASSIGN(const Json json, ParseJson(body, limits.nesting_max));
  MANX_ASSIGN(const Values values, ReadObject(json, {"changes"}));
  MANX_ASSIGN(const auto list, ReadList(values[0], "changes"));
  if (list.size() > kChangesMax) {
    return Fail(ErrorCode::kTooLarge, "a list may have {} changes; send it in smaller parts", kChangesMax);
  }
  std::vector<Change> changes;
  changes.reserve(list.size());
  for (const Json item : list) {
    auto change = ParseChange(item);
    if (!change) return Within(fmt::format("changes[{}]", changes.size()), change.error());
    changes.push_back(std::move(*change));
  }
  return changes;
}

Result<Question> ParseQuestion(const Buffer& body, const Limits& limits, std::size_t containers_max) {
  MANX_ASSIGN(const Json json, ParseJson(body, limits.nesting_max));
  MANX_ASSIGN(const Values values, ReadObject(json, {"user", "containers"}));
  Question question;
  MANX_ASSIGN(question.user, ReadName(values[0], "user"));
  MANX_ASSIGN(const auto list, ReadList(values[1], "containers"));
  for (const Json item : list) {
    if (question.containers.size() == containers_max) {
      return Fail(ErrorCode::kTooLarge, "this route takes {} containers; ask in smaller parts", containers_max);
    }
    std::string_view name;
    if (item.get(name) != simdjson::SUCCESS) {
      return InvalidArgument("containers[{}] must be a string", question.containers.size());
    }
    question.containers.emplace_back(name);
  }
  return question;
}

Buffer WriteChanges(std::span<const Change> changes) {
  Buffer body;
  JsonWriter out(body);
  out.BeginObject().Key("changes").BeginArray();
  for (const Change& change : changes) {
    const auto& [name, keys] = kForms[static_cast<std::size_t>(change.op)];
    out.BeginObject().Key(keys[0]).String(name).Key(keys[1]).String(change.first);
    if (!change.second.empty()) {
      out.Key(keys[2]).String(change.second);
    } else if (change.op == Op::kMove) {
      out.Key(keys[2]).Null();
    }
    if (change.op == Op::kMove) out.Key(keys[3]).Bool(change.inherit);
    out.EndObject();
  }
  out.EndArray().EndObject();
  return body;
}

Buffer WriteExplanations(std::span<const Explanation> explanations) {
  Buffer body;
  JsonWriter out(body);
  out.BeginObject().Key("allowed").BeginArray();
  for (const Explanation& explanation : explanations) out.Bool(explanation.allowed);
  out.EndArray().Key("paths").BeginArray();
  for (const Explanation& explanation : explanations) {
    out.BeginArray();
    for (const Path& path : explanation.paths) {
      out.BeginObject().Key("op").String(path.denies ? "deny" : "grant");
      out.Key("subjects").Strings(path.subjects);
      out.Key("containers").Strings(path.containers);
      out.EndObject();
    }
    out.EndArray();
  }
  out.EndArray().EndObject();
  return body;
}

}  // namespace manx::access
