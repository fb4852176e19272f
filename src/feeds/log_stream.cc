#include "feeds/log_stream.h"

#include <algorithm>

#include "base/text.h"

namespace manx::feeds {
namespace {

std::vector<Field> FieldsOf(const Config& config, const Feed& feed) {
  std::vector<Field> fields(LoggedFields().begin(), LoggedFields().end());
  const auto add = [&](const std::string& name) {
    if (const Config::KeyPart* part = config.FindKey(name)) fields.push_back({name, part->type});
  };
  add(feed.user_key);
  for (const Feed::Key& key : feed.keys) add(key.name);
  return fields;
}

Status CheckDeclared(const events::StreamConfig& stream, const std::vector<Field>& filled) {
  if (std::ranges::count(filled, stream.id_field, &Field::name) > 0) {
    return InvalidArgument("the stream's id is {}, which repeats, so it would drop events as duplicates",
                           Quote(stream.id_field));
  }
  for (const Field& own : LoggedFields()) {
    const auto field = std::ranges::find(stream.fields, own.name, &Field::name);
    if (field == stream.fields.end() || field->type == own.type || field->type == ValueType::kString) continue;
    const bool may_be_number = own.name == "user" || own.name == "item" || own.name == "position";
    if (may_be_number && field->type != ValueType::kBool) continue;
    return InvalidArgument("the stream's field {} must be of type {}", Quote(own.name), TypeName(own.type));
  }
  return {};
}

}  // namespace

std::span<const Field> LoggedFields() {
  using enum ValueType;
  static const std::vector<Field> kFields{{"request_id", kString}, {"feed", kString},  {"user", kString},
                                          {"item", kString},       {"position", kInt}, {"ranker", kString},
                                          {"score", kFloat},       {"inputs", kString}};
  return kFields;
}

Status PrepareLogStream(const Config& config, const Feed& feed, std::size_t declared,
                        std::vector<events::StreamConfig>& streams) {
  if (feed.log.empty()) return {};
  MANX_TRY(events::CheckStreamName(feed.log));
  const std::vector<Field> filled = FieldsOf(config, feed);
  auto stream = std::ranges::find(streams, feed.log, &events::StreamConfig::name);
  if (static_cast<std::size_t>(stream - streams.begin()) < declared) return CheckDeclared(*stream, filled);
  if (stream == streams.end()) stream = streams.insert(stream, {feed.log});
  for (const Field& field : filled) {
    if (std::ranges::count(stream->fields, field.name, &Field::name) == 0) stream->fields.push_back(field);
  }
  return {};
}

}  // namespace manx::feeds
