#include "rank/api/wire.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/int_lists.h"
#include "base/json_reader.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "rank/ranker.h"

namespace manx::rank {
namespace {

struct Members {
  std::optional<Json> ranker;
  std::optional<Json> context;
  std::optional<Json> candidates;
  std::optional<Json> top;
  std::optional<Json> explain;
};

Result<Members> MembersOf(Json root) {
  simdjson::dom::object object;
  if (root.get(object) != simdjson::SUCCESS) {
    return InvalidArgument(R"(expected an object such as {{"ranker": "NAME", "candidates": {{"KEY": [1, 2]}}}})");
  }
  Members members;
  static const std::array<std::string, 5> kNames{"ranker", "context", "candidates", "top", "explain"};
  const std::array slots{&members.ranker, &members.context, &members.candidates, &members.top, &members.explain};
  MANX_TRY(ReadMembers(object, kNames, slots));
  return members;
}

Status AddInput(std::string_view name, Result<Column> column, std::vector<Input>& inputs) {
  if (std::ranges::count(inputs, name, &Input::name) > 0) return InvalidArgument("{} is given twice", Quote(name));
  if (!column) return Within(Quote(name), column.error());
  inputs.push_back({std::string(name), std::move(*column)});
  return {};
}

Result<std::vector<Input>> ReadContext(Json context, const Ranker& ranker) {
  simdjson::dom::object object;
  if (context.get(object) != simdjson::SUCCESS) return InvalidArgument(R"(expected an object such as {{"userId": 7}})");
  std::vector<Input> inputs;
  for (const auto [name, value] : object) {
    if (!ranker.UsesContext(name)) continue;
    if (value.is_array() || value.is_object()) {
      return InvalidArgument("{} must be one number, string, bool or null", Quote(name));
    }
    MANX_TRY(AddInput(name, ReadColumn(value, 1), inputs));
  }
  return inputs;
}

Result<std::vector<Input>> ReadCandidates(std::optional<Json> candidates, IntLists& lifted, const Limits& limits) {
  simdjson::dom::object object;
  if (!candidates || candidates->get(object) != simdjson::SUCCESS) {
    return InvalidArgument(R"(expected an object of lists such as {{"postId": [1, 2]}})");
  }
  if (object.size() > kCandidateColumnsMax) {
    return Fail(ErrorCode::kTooLarge, "{} columns are more than the limit of {}", object.size(), kCandidateColumnsMax);
  }
  std::vector<Input> inputs;
  for (const auto [name, values] : object) {
    if (!values.is_array()) return InvalidArgument("{} must be a list; a single value belongs in context", Quote(name));
    std::optional<Column> ids = lifted.Take(name);
    MANX_TRY(AddInput(name, ids ? std::move(*ids) : ReadColumn(values, limits.rows_max), inputs));
    if (inputs.back().values.size() != inputs[0].values.size()) {
      return InvalidArgument("{} has {} values but {} has {}; the lists must be of one length", Quote(name),
                             inputs.back().values.size(), Quote(inputs[0].name), inputs[0].values.size());
    }
  }
  return inputs;
}

Result<std::size_t> ReadTop(std::optional<Json> top, std::size_t candidate_count) {
  if (!top) return candidate_count;
  std::uint64_t count = 0;
  if (top->get(count) != simdjson::SUCCESS) return InvalidArgument("top must be a whole number, 0 or more");
  return std::min<std::uint64_t>(count, candidate_count);
}

// Each item repeats the columns' names, so a reply could be vastly larger than its request.
Status CheckReplySize(const RankRequest& request, const Limits& limits) {
  const std::size_t cells = request.query.candidates.size() + (request.explain ? request.ranker->shown_count() : 0);
  std::size_t name_bytes = request.explain ? request.ranker->ShownNameBytes() : 0;
  for (const Input& column : request.query.candidates) name_bytes += column.name.size();
  if (request.top * cells <= limits.cells_max && request.top * name_bytes <= limits.body_bytes_max) {
    return {};
  }
  return Fail(ErrorCode::kTooLarge, "the reply would pass the limit of {} values or {} bytes; lower top",
              limits.cells_max, limits.body_bytes_max);
}

Result<RankRequest> ReadRoot(Json root, IntLists& lifted, const Rankers& rankers, const Limits& limits) {
  MANX_ASSIGN(const Members members, MembersOf(root));
  std::string_view name;
  if (!members.ranker || members.ranker->get(name) != simdjson::SUCCESS) {
    return InvalidArgument("ranker is required, and must be a string");
  }
  RankRequest request;
  MANX_ASSIGN(request.ranker, rankers.Find(name));
  if (members.context) {
    Result<std::vector<Input>> context = ReadContext(*members.context, *request.ranker);
    if (!context) return Within("context", context.error());
    request.query.context = std::move(*context);
  }
  Result<std::vector<Input>> candidates = ReadCandidates(members.candidates, lifted, limits);
  if (!candidates) return Within("candidates", candidates.error());
  request.query.candidates = std::move(*candidates);
  MANX_ASSIGN(request.top, ReadTop(members.top, request.query.size()));
  if (members.explain && members.explain->get(request.explain) != simdjson::SUCCESS) {
    return InvalidArgument("explain must be true or false");
  }
  MANX_TRY(CheckReplySize(request, limits));
  return request;
}

}  // namespace

Result<RankRequest> ReadRankRequest(const Buffer& body, const Rankers& rankers, const Limits& limits) {
  IntLists lifted(body, "candidates", limits.rows_max);
  MANX_ASSIGN(const Json root, ParseJson(lifted.rest(), limits.nesting_max));
  Result<RankRequest> request = ReadRoot(root, lifted, rankers, limits);
  ReleaseJson();
  return request;
}

Buffer WriteRankReply(const RankRequest& request, std::span<const Ranked> items, std::span<const Input> inputs) {
  constexpr std::size_t kUsualItemBytes = 80;
  Buffer body;
  body.Prepare((items.size() + 1) * kUsualItemBytes);
  JsonWriter json(body);
  json.BeginObject().Key("items").BeginArray();
  for (std::size_t place = 0; place < items.size(); ++place) {
    const Ranked& item = items[place];
    json.BeginObject().Key("index").Int(static_cast<std::int64_t>(item.index)).Key("key").BeginObject();
    for (const Input& column : request.query.candidates) json.Key(column.name).Cell(column.values, item.index);
    json.EndObject().Key("score").Double(item.score);
    if (request.explain) {
      json.Key("inputs").BeginObject();
      for (const Input& input : inputs) json.Key(input.name).Cell(input.values, place);
      json.EndObject();
    }
    json.EndObject();
  }
  json.EndArray().EndObject();
  return body;
}

Buffer DescribeRankers(const Rankers& rankers) {
  Buffer body;
  JsonWriter json(body);
  json.BeginObject().Key("rankers").BeginArray();
  for (const std::string& name : rankers.Names()) {
    const Ranker& ranker = **rankers.Find(name);
    json.BeginObject().Key("name").String(name).Key("keys").Strings(ranker.KeyNames());
    json.Key("context").Strings(ranker.ValueNames(Origin::Kind::kContext));
    json.Key("candidate").Strings(ranker.ValueNames(Origin::Kind::kCandidate));
    json.Key("searched").Strings(ranker.ValueNames(Origin::Kind::kFeed)).EndObject();
  }
  json.EndArray().EndObject();
  return body;
}

}  // namespace manx::rank
