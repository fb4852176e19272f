#include "search/opensearch/post_check.h"

#include <algorithm>
#include <string>

#include "base/text.h"
#include "search/fault.h"
#include "search/index/raw_json.h"

namespace manx::search::opensearch {
namespace {

// It walks the text, since a number names the container that it spells: 1.10 is not 1.1.
template <typename Test>
bool AnyAt(std::string_view value, std::string_view path, const Test& test) {
  if (!value.starts_with('{') && !value.starts_with('[')) {
    return path.empty() && value != "null" && test(value);
  }
  return std::ranges::any_of(RawMembers(value), [&](const RawMember& member) {
    if (member.key.empty()) return AnyAt(member.value, path, test);
    const std::string key = Unquote(member.key);
    const bool leads = !path.empty() && path.starts_with(key) && (path.size() == key.size() || path[key.size()] == '.');
    return leads && AnyAt(member.value, path.substr(std::min(path.size(), key.size() + 1)), test);
  });
}

// `test` gets each container's JSON.
template <typename Test>
bool AnyContainer(std::string_view source, const Mapping& mapping, const Test& test) {
  const std::optional<Protection>& protection = mapping.protection();
  return protection && source.starts_with('{') &&
         AnyAt(source, mapping.fields()[protection->container_field].source_path, test);
}

}  // namespace

bool MaySee(std::string_view source, const Mapping& mapping, const Bitmap& containers, const Permissions& permissions) {
  return AnyContainer(source, mapping, [&](std::string_view name) {
    return containers.Contains(permissions.NumberOf(name.starts_with('"') ? Unquote(name) : name));
  });
}

Status CheckContainers(std::string_view source, const Mapping& mapping) {
  const auto may_change = [](std::string_view name) {
    return name.find_first_of("-0123456789") == 0 && (name == "-0" || name.find_first_of(".eE") != name.npos);
  };
  if (!AnyContainer(Trim(source), mapping, may_change)) return {};
  return Refuse(kMapperParsing,
                "on OpenSearch a container such as 1.10 must be a string: an update would spell the number anew, and "
                "so move the document to another container");
}

bool LostAny(const Bitmap& before, const Bitmap& after) {
  if (&before == &after) return false;
  for (std::size_t i = 0; i < before.words().size(); ++i) {
    if ((before.words()[i] & ~(i < after.words().size() ? after.words()[i] : 0)) != 0) return true;
  }
  return false;
}

}  // namespace manx::search::opensearch
