#include "features/cluster/stream_check.h"

#include <algorithm>

#include "base/text.h"
#include "events/batch_codec.h"
#include "features/topics/dead_letters.h"
#include "features/view_checks.h"

namespace manx::features {

Result<StreamFacts> CheckStream(const ClusterContext& context, const Source& source,
                                std::span<const std::shared_ptr<const Plan>> views) {
  const events::StreamConfig& stream = *source.stream;
  const auto refuse = [&](std::string_view cause) {
    return Fail(ErrorCode::kConflict, "the stream {}: {}; to start afresh, give it a new name or topic",
                Quote(stream.name), cause);
  };
  MANX_ASSIGN(const kafka::Offsets places, context.database->ReadPlaces(source.name));
  MANX_ASSIGN(const bool has_topic, context.admin->Has(source.topic));
  MANX_ASSIGN(const kafka::Offsets ends, has_topic ? context.eager_admin->Ends(source.topic) : kafka::Offsets());
  if (kafka::Distance(ends, places) > 0)
    return refuse(fmt::format("its topic {} is gone, or shorter than what was read from it", Quote(source.topic)));
  MANX_TRY(EnsureTopics(context.topics(), stream, *context.admin));

  MANX_ASSIGN(const auto facts, context.database->ReadFacts(source.name));
  StreamFacts next{stream.time_field, stream.fields};
  if (!facts || kafka::Distance({}, ends) == 0) return next;
  if (stream.time_field != facts->time_field) {
    return refuse(fmt::format("`time` cannot change, since the messages in its topic have {}",
                              facts->time_field.empty() ? "none" : "theirs in " + Quote(facts->time_field)));
  }
  for (const auto& plan : views) {
    if (plan->view.stream != stream.name) continue;
    MANX_TRY(CheckTypes(plan->view, stream.fields, facts->fields));
    // Other producers' messages may have fields that Manx was never told of.
    if (plan->view.is_pushed()) MANX_TRY(CheckKey(plan->view, facts->fields));
  }
  // A field that no view reads may be narrowed, but what is stored keeps its type.
  std::erase_if(next.fields, [&](const Field& field) {
    const auto stored = std::ranges::find(facts->fields, field.name, &Field::name);
    return stored != facts->fields.end() && !events::CheckWidening(stored->type, field);
  });
  return next;
}

}  // namespace manx::features
