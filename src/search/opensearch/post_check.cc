#include "search/opensearch/post_check.h"

#include <algorithm>
#include <string>

#include "search/index/raw_json.h"

namespace manx::search::opensearch {
namespace {

// It walks the text, since a number names the container that it spells: 1.10 is not 1.1.
bool Names(std::string_view value, std::string_view path, const Bitmap& containers, const Permissions& permissions) {
  if (!value.starts_with('{') && !value.starts_with('[')) {
    if (!path.empty() || value == "null") return false;
    return containers.Contains(permissions.NumberOf(value.starts_with('"') ? Unquote(value) : value));
  }
  return std::ranges::any_of(RawMembers(value), [&](const RawMember& member) {
    if (member.key.empty()) return Names(member.value, path, containers, permissions);
    const std::string key = Unquote(member.key);
    const bool leads = !path.empty() && path.starts_with(key) && (path.size() == key.size() || path[key.size()] == '.');
    return leads && Names(member.value, path.substr(std::min(path.size(), key.size() + 1)), containers, permissions);
  });
}

}  // namespace

bool MaySee(std::string_view source, const Mapping& mapping, const Bitmap& containers, const Permissions& permissions) {
  const std::optional<Protection>& protection = mapping.protection();
  return protection && source.starts_with('{') &&
         Names(source, mapping.fields()[protection->container_field].source_path, containers, permissions);
}

bool LostAny(const Bitmap& before, const Bitmap& after) {
  if (&before == &after) return false;
  for (std::size_t i = 0; i < before.words().size(); ++i) {
    if ((before.words()[i] & ~(i < after.words().size() ? after.words()[i] : 0)) != 0) return true;
  }
  return false;
}

}  // namespace manx::search::opensearch
