#include "features/one_entity.h"

#include <utility>
#include <vector>

#include "base/key_column.h"
#include "base/text.h"

namespace manx::features {

Result<std::unique_ptr<Reading>> ReadEntity(const Catalog& catalog, const View& view,
                                            std::span<const std::size_t> features, const FindValue& find, Time now,
                                            Blocking blocking) {
  const ViewConfig& config = view.plan().view;
  std::vector<Column> parts;
  parts.reserve(config.key.size());
  std::vector<const Column*> key;
  for (const Field& part : config.key) {
    std::optional<Column> sent = find(part.name);
    for (const EntityName& alias : catalog.config->entities) {
      if (!sent && alias.key == part.name) sent = find(alias.name);
    }
    if (!sent) return InvalidArgument("the view {} needs the key {}", Quote(config.name), Quote(part.name));
    MANX_ASSIGN(std::optional<Column> converted, ConvertKeyColumn(*sent, part));
    key.push_back(&parts.emplace_back(std::move(converted ? *converted : *sent)));
  }
  return view.Read(key, features, now, Reading::Wants::kExactValues, blocking);
}

}  // namespace manx::features
