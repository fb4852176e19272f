#include "feeds/config.h"

#include <algorithm>
#include <utility>

#include "base/json_reader.h"
#include "base/json_writer.h"
#include "base/names.h"
#include "base/text.h"
#include "feeds/log_stream.h"
#include "search/dsl/query_parser.h"
#include "search/fault.h"

namespace manx::feeds {
namespace {

constexpr std::int64_t kCandidatesMax = 100'000;

// The query language reads "7" as it does 7, and text keeps every value as it was written.
void WriteAsJson(const ConfigNode& node, JsonWriter& json) {
  if (node.is_map()) {
    json.BeginObject();
    for (const auto entries = *node.Entries(); const ConfigNode& entry : entries)
      WriteAsJson(entry, json.Key(entry.key()));
    json.EndObject();
  } else if (node.is_list()) {
    json.BeginArray();
    for (const auto items = *node.Items(); const ConfigNode& item : items) WriteAsJson(item, json);
    json.EndArray();
  } else {
    node.present() ? json.String(*node.Text()) : json.Null();
  }
}

Buffer JsonOf(const ConfigNode& node) {
  Buffer text;
  JsonWriter json(text);
  WriteAsJson(node, json);
  return text;
}

Result<std::string> Name(const ConfigNode& node) {
  MANX_ASSIGN(std::string text, node.Text());
  if (text.empty()) return node.Invalid("the name is empty");
  return text;
}

Result<std::string> OptionalName(const ConfigNode& node) { return node.present() ? Name(node) : ""; }

// The index need not exist yet, so only the form is checked.
Status ParseSearch(const ConfigNode& node, Feed& feed) {
  MANX_ASSIGN(feed.index, Name(node["index"]));
  if (node["candidates"].present()) {
    MANX_ASSIGN(const std::int64_t count, node["candidates"].Int(1, kCandidatesMax));
    feed.candidates = static_cast<std::uint32_t>(count);
  }
  if (const ConfigNode filter = node["filter"]; filter.present()) {
    feed.filter = JsonOf(filter).view();
    MANX_ASSIGN(const auto no_fields, search::Mapping::Create("", ""));
    const auto query = search::ParseQueryText(feed.filter, *no_fields, Time());
    if (!query) return filter.Invalid("{}", search::Describe(query.error()).reason);
  }
  if (const ConfigNode sort = node["sort"]; sort.present()) {
    auto clauses = ParseJson(JsonOf(sort), Limits().nesting_max).and_then(search::ParseSort);
    if (!clauses) return sort.Invalid("{}", search::Describe(clauses.error()).reason);
    feed.sort = std::move(*clauses);
  }
  MANX_ASSIGN(const auto caps, node["max_per"].Entries());
  if (caps.size() > kCapsMax) return node["max_per"].Invalid("list at most {} fields", kCapsMax);
  for (const ConfigNode& cap : caps) {
    MANX_ASSIGN(const std::int64_t count, cap.Int(1, kCandidatesMax));
    feed.caps.push_back({cap.key(), static_cast<std::size_t>(count)});
  }
  return {};
}

Status ParseKeys(const ConfigNode& node, const Config& config, Feed& feed) {
  MANX_ASSIGN(feed.user_key, OptionalName(node["user_key"]));
  MANX_ASSIGN(const auto keys, node["keys"].Entries());
  for (const ConfigNode& key : keys) {
    if (key.key() == feed.user_key) return key.Invalid("this is the feed's user_key, so no document can fill it");
    MANX_ASSIGN(std::string field, Name(key));
    feed.keys.push_back({key.key(), std::move(field)});
  }
  MANX_ASSIGN(const auto public_keys, node["public_keys"].Items());
  for (const ConfigNode& key : public_keys) {
    MANX_ASSIGN(std::string name, Name(key));
    if (config.FindKey(name) == nullptr) return key.Invalid("no view has the key {}", Quote(name));
    feed.public_keys.push_back(std::move(name));
  }
  return {};
}

Status ParseRanker(const ConfigNode& node, const rank::Rankers& rankers, Feed& feed) {
  MANX_ASSIGN(feed.ranker_flag, OptionalName(node["ranker_flag"]));
  if (!feed.ranker_flag.empty() && !node["ranker"].present()) return {};
  MANX_ASSIGN(feed.ranker, Name(node["ranker"]));
  const auto ranker = rankers.Find(feed.ranker);
  if (!ranker) return node["ranker"].Invalid("{}", ranker.error().message);
  return {};
}

Status ParseSeen(const ConfigNode& node, const features::StoreConfig& store, Feed& feed) {
  if (!node.present()) return {};
  MANX_ASSIGN(std::string name, node.Text());
  std::ranges::replace(name, ':', '.');
  std::vector<std::string> lists;
  for (std::size_t view = 0; view < store.views.size(); ++view) {
    const features::Plan& plan = *store.views[view];
    for (std::size_t feature = 0; feature < plan.features.size(); ++feature) {
      if (!IsList(plan.features[feature].type)) continue;
      if (lists.emplace_back(plan.view.name + "." + plan.features[feature].name) != name) continue;
      const auto of = plan.view.aggregates[plan.features[feature].aggregate].field;
      const std::vector<Field>& fields = store.StreamNamed(plan.view.stream).fields;
      const auto key = of ? std::ranges::find(feed.keys, fields[*of].name, &Feed::Key::name) : feed.keys.end();
      feed.seen = {view, feature, key == feed.keys.end() ? std::string(kIdField) : key->field};
      return {};
    }
  }
  return node.Invalid("{} is no feature that holds a list, such as a last_n{}", Quote(name), Suggest(name, lists));
}

std::map<std::string, Config::KeyPart, std::less<>> KeyPartsOf(const features::StoreConfig& store) {
  std::map<std::string, Config::KeyPart, std::less<>> parts;
  for (const auto& plan : store.views) {
    for (const Field& part : plan->view.key) {
      Config::KeyPart& known = parts.try_emplace(part.name, Config::KeyPart{part.name, part.type}).first->second;
      if (known.type != part.type) known.type = ValueType::kString;
    }
  }
  for (const features::EntityName& alias : store.entities) parts.emplace(alias.name, parts.at(alias.key));
  return parts;
}

}  // namespace

Result<Config> Config::Parse(const ConfigNode& section, const rank::Rankers& rankers, features::StoreConfig& store) {
  Config config{.key_parts = KeyPartsOf(store)};
  const std::size_t declared_streams = store.streams.size();
  MANX_ASSIGN(const auto entries, section.Entries());
  for (const ConfigNode& node : entries) {
    MANX_TRY(node.AllowKeys({"index", "keys", "user_key", "public_keys", "filter", "sort", "candidates", "ranker",
                             "ranker_flag", "seen", "max_per", "log", "log_wait"}));
    if (node.key().empty()) return node.Invalid("a feed needs a name");
    Feed feed{node.key()};
    MANX_TRY(ParseSearch(node, feed));
    MANX_TRY(ParseKeys(node, config, feed));
    MANX_TRY(ParseRanker(node, rankers, feed));
    MANX_TRY(ParseSeen(node["seen"], store, feed));
    MANX_ASSIGN(feed.log, OptionalName(node["log"]));
    if (node["log_wait"].present()) {
      MANX_ASSIGN(feed.awaits_log, node["log_wait"].Bool());
    }
    if (const Status prepared = PrepareLogStream(config, feed, declared_streams, store.streams); !prepared)
      return node["log"].Invalid("{}", prepared.error().message);
    config.feeds.push_back(std::move(feed));
  }
  return config;
}

Result<const Feed*> Config::Find(std::string_view name) const {
  if (const auto found = std::ranges::find(feeds, name, &Feed::name); found != feeds.end()) return &*found;
  return Fail(ErrorCode::kNotFound, "there is no feed {}{}", Quote(name),
              feeds.empty() ? "; the configuration has no feeds" : Suggest(name, NamesOf(feeds)));
}

const Config::KeyPart* Config::FindKey(std::string_view name) const {
  const auto found = key_parts.find(name);
  return found == key_parts.end() ? nullptr : &found->second;
}

bool Config::IsIntKey(std::string_view name) const {
  const KeyPart* part = FindKey(name);
  return part != nullptr && part->type == ValueType::kInt;
}

}  // namespace manx::feeds
