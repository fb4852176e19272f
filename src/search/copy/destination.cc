#include "search/copy/destination.h"

#include <algorithm>

#include "base/json_writer.h"

namespace manx::search::copy {

Status Destination::Change(std::string method, std::string path, std::string_view body) {
  return remote_.Call({std::move(method), std::move(path), body}).map([](const std::string&) {});
}

Status Destination::Create(IndexSpec spec) {
  while (true) {
    Status created = Change("PUT", "/" + PathSegment(spec.name), spec.Body());
    if (created) return {};
    const auto refused = std::ranges::find_if(spec.settings, [&](const auto& setting) {
      return created.error().message.ends_with(fmt::format("unsupported setting [index.{}]", setting.first));
    });
    if (refused == spec.settings.end() || !IsManxSetting(refused->first, refused->second)) return created;
    Note(fmt::format("warning: {}: the copy goes without the setting {}", spec.name, refused->first));
    spec.settings.erase(refused);
  }
}

Status Destination::PutMapping(const std::string& index, std::string_view json) {
  return Change("PUT", fmt::format("/{}/_mapping", PathSegment(index)), json);
}

Status Destination::PutSettings(const std::string& index, std::string_view json) {
  return Change("PUT", fmt::format("/{}/_settings", PathSegment(index)), json);
}

Status Destination::ChangeAliases(const std::vector<AliasChange>& changes) {
  Buffer body;
  JsonWriter out(body);
  out.BeginObject().Key("actions").BeginArray();
  const auto act = [&](std::string_view action, std::string_view index, std::string_view alias, RawValue options) {
    const std::string named = options.With("index", JsonString(index));
    out.BeginObject().Key(action).Raw(RawValue(named).With("alias", JsonString(alias))).EndObject();
  };
  for (const AliasChange& change : changes) {
    for (const auto& [alias, options] : change.added) act("add", change.index, alias, RawValue(options));
    for (const std::string& alias : change.removed) act("remove", change.index, alias, {});
  }
  out.EndArray().EndObject();
  return Change("POST", "/_aliases", body.view());
}

}  // namespace manx::search::copy
