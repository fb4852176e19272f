#include "features/view_checks.h"

#include <algorithm>

#include "base/text.h"
#include "events/batch_codec.h"

namespace manx::features {

const NamedWindow* WindowBefore(Time since, const ViewConfig& view, const AggregateConfig& aggregate, Time now) {
  for (const NamedWindow& named : aggregate.windows) {
    Time start = named.window.is_all() ? Time::min() : Time(std::chrono::minutes(named.window.Start(now)));
    if (view.ttl) start = now - *view.ttl;
    if (std::max(start, aggregate.since) < since) return &named;
  }
  return nullptr;
}

Status CheckTypes(const ViewConfig& view, std::span<const Field> fields, std::span<const Field> stored_fields) {
  std::vector<bool> read(fields.size());
  MarkFieldsRead(view, read);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    for (const Field& stored : stored_fields) {
      if (read[i] && stored.name == fields[i].name) MANX_TRY(events::CheckWidening(stored.type, fields[i]));
    }
  }
  return {};
}

Status CheckKey(const ViewConfig& view, std::span<const Field> stored_fields) {
  for (const Field& part : view.key) {
    if (std::ranges::count(stored_fields, part.name, &Field::name) > 0) continue;
    return Fail(ErrorCode::kConflict,
                "nothing that is stored has {}, so with it in its key the view {} would be empty; to start afresh, "
                "give the view a new name",
                Quote(part.name), Quote(view.name));
  }
  return {};
}

}  // namespace manx::features
