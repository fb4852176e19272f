// The JSON bodies that have readers of their own, and a feed's cursor.
#include <set>

#include "access/api/wire.h"
#include "access/graph.h"
#include "access/record.h"
#include "base/int_lists.h"
#include "base/json_reader.h"
#include "features/api/feast_json.h"
#include "features/api/pushed_rows.h"
#include "features/store_config.h"
#include "feeds/cursor.h"
#include "fuzz/support.h"
#include "rank/api/wire.h"

namespace manx::fuzz {
namespace {

// The columns under "candidates". The short cut for lists of ids applies to those under `lifted_member`.
std::string SpellCandidates(const Buffer& body, std::string_view lifted_member) {
  constexpr std::size_t kRowsMax = 300;
  IntLists lifted(body, lifted_member, kRowsMax);
  const Result<Json> root = ParseJson(lifted.rest(), 8);
  simdjson::dom::object members;
  simdjson::dom::object columns;
  if (!root || root->get(members) != simdjson::SUCCESS || members["candidates"].get(columns) != simdjson::SUCCESS) {
    return "refused";
  }
  // The routes refuse a name that comes twice, whatever its value.
  std::set<std::string_view> names;
  for (const auto [name, value] : members) {
    if (!names.insert(name).second) return "refused";
  }
  names.clear();
  std::string text;
  for (const auto [name, values] : columns) {
    if (!names.insert(name).second) return "refused";
    std::optional<Column> ids = lifted.Take(name);
    const Result<Column> column = ids ? std::move(*ids) : ReadColumn(values, kRowsMax);
    text += fmt::format("{}: {}; ", name, column ? Spell(*column) : column.error().message);
  }
  return text;
}

bool RunRank(std::string_view input) {
  static const auto rankers = Must(rank::Rankers::Parse(Yaml("best: {score: candidate.price * context.factor}"), {}));
  const Buffer body(input);
  ExpectSame(SpellCandidates(body, "candidates"), SpellCandidates(body, "\xFF"));
  return rank::ReadRankRequest(body, rankers, Limits()).has_value();
}

bool RunOnline(std::string_view input) {
  const auto request = features::ParseOnlineRequest(Buffer(input), Limits());
  if (!request) ExpectJson(features::FeastError(422, request.error().message).body.view());
  return request.has_value();
}

bool RunPush(std::string_view input) {
  static const auto config = Must(features::StoreConfig::Parse(Yaml(R"(
views:
  profile:
    key: {userId: int}
    values: {score: float, country: string, paid: bool, genres: "list<string>", years: "list<int>", taste: "list<float>"}
)")));
  const Buffer body(input);
  const auto request = features::PushRequest::Parse(body.view(), "push_source_name", Limits());
  if (!request) return false;
  const auto batch = features::ReadPushedRows(request->frame, config.streams.front(), {kNow, true}, Limits());
  if (!batch) return false;
  for (const Column& column : batch->columns) {
    MANX_CHECK(column.size() == batch->size());
    for (std::size_t row = 0; IsList(column.type()) && row < column.size(); ++row) Spell(column.List(row));
  }
  return true;
}

bool RunAccess(std::string_view input) {
  const Buffer body(input);
  const auto changes = access::ParseChanges(body, Limits());
  if (!changes) return access::ParseQuestion(body, Limits(), 100).has_value();
  MANX_CHECK(Must(access::ParseChanges(access::WriteChanges(*changes), Limits())) == *changes);
  access::Graph graph;
  if (!graph.Apply(*changes)) return false;
  access::Graph loaded;
  for (const std::string& record : access::EncodeGraph(graph)) Must(access::LoadRecord(record, loaded));
  std::set<access::Change> before;
  std::set<access::Change> after;
  graph.Describe([&](const access::Change& change) { before.insert(change); });
  loaded.Describe([&](const access::Change& change) { after.insert(change); });
  MANX_CHECK(before == after);
  return true;
}

bool RunCursor(std::string_view input) {
  const feeds::Cursor start = feeds::Cursor::Start("home", "ann", "");
  std::ignore = feeds::Cursor(start).Resume(input);
  feeds::Cursor given = start;
  while (!input.empty()) given.shown.push_back(feeds::MarkOf(TakeLine(input)));
  feeds::Cursor resumed = start;
  if (!resumed.Resume(given.Encode())) return false;
  MANX_CHECK(resumed.shown == given.shown);
  return true;
}

}  // namespace

bool FuzzRequests(std::string_view input) {
  return RunNamed(
      input,
      {{"rank", RunRank}, {"online", RunOnline}, {"push", RunPush}, {"access", RunAccess}, {"cursor", RunCursor}});
}

}  // namespace manx::fuzz
