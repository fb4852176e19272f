#include "search/opensearch/replies.h"

#include <simdjson.h>

#include <utility>

#include "base/text.h"
#include "search/opensearch/client.h"

namespace manx::search::opensearch {
namespace {

namespace json = simdjson::ondemand;

constexpr std::size_t kKeptBytesMax = std::size_t{1} << 20;

// The functions below throw simdjson_error, which Read() catches.

// Calls `visit` with each key and value.
template <typename Visit>
void ForEachMember(json::object object, const Visit& visit) {
  for (auto member : object) {
    const std::string_view key = member.unescaped_key().value();
    visit(key, member.value().value());
  }
}

std::string_view RawObject(json::value value) { return Trim(value.get_object().value().raw_json().value()); }

float ScoreOf(json::value value) {
  if (value.type() == json::json_type::number) return static_cast<float>(value.get_double().value());
  const bool is_infinite = Trim(value.raw_json_token()) == R"("Infinity")";
  return is_infinite ? std::numeric_limits<float>::infinity() : std::numeric_limits<float>::quiet_NaN();
}

// Sets `error` if the document has one.
FetchedHit ReadHit(json::object object, std::string_view& error) {
  FetchedHit hit;
  ForEachMember(object, [&](std::string_view key, json::value value) {
    if (key == "_index") {
      hit.index = value.get_string().value();
    } else if (key == "_id") {
      hit.id = value.get_string().value();
    } else if (key == "_score") {
      hit.score = ScoreOf(value);
    } else if (key == "_source") {
      hit.source = RawObject(value);
    } else if (key == "_version" || key == "_seq_no" || key == "_primary_term") {
      (key == "_version" ? hit.version : key == "_seq_no" ? hit.seq_no : hit.primary_term) = value.get_int64().value();
    } else if (key == "sort") {
      json::array items = value.get_array().value();
      for (auto item : items) hit.sort.push_back(Trim(item.value().raw_json_token()));
    } else if (key == "error") {
      error = RawObject(value);
    }
  });
  return hit;
}

void ReadHits(json::value list, Documents& into, std::string_view& error) {
  json::array items = list.get_array().value();
  for (auto item : items) into.hits.push_back(ReadHit(item.get_object().value(), error));
}

template <typename Visit>
Status Read(std::string& text, const Visit& visit) {
  thread_local json::parser kept;
  json::parser own;
  text.reserve(text.size() + simdjson::SIMDJSON_PADDING);
  try {
    json::document root = (text.size() > kKeptBytesMax ? own : kept).iterate(text.data(), text.size(), text.capacity());
    ForEachMember(root.get_object().value(), visit);
  } catch (const simdjson::simdjson_error&) {
    return Unreadable();
  }
  return {};
}

// It has the form {"total":1,"successful":1,"skipped":0,"failed":0} unless something went wrong.
Status CheckAllShards(std::string_view json, const Client& client) {
  thread_local std::string last_whole;
  if (!json.empty() && json == last_whole) return {};
  const Result<Setting> shards = Setting::Parse(json);
  if (!shards || shards->Find("total") == nullptr) return Unreadable();
  MANX_TRY(client.CheckShards(*shards));
  const std::int64_t total = IntAt(*shards, {"total"});
  if (const std::int64_t answered = IntAt(*shards, {"successful"}); answered < total) {
    return Refuse(kIncomplete, "only {} of {} shards answered in OpenSearch", answered, total);
  }
  last_whole = json;
  return {};
}

}  // namespace

Result<Documents> Documents::OfSearch(std::string reply, const Client& client) {
  Documents found{std::make_unique<std::string>(std::move(reply))};
  bool timed_out = false;
  bool has_hits = false;
  std::string_view shards;
  std::string_view error;
  const auto read_hits = [&](std::string_view key, json::value value) {
    if (key == "total") found.total = value.get_object().value()["value"].get_uint64().value();
    if (key == "max_score") found.score_max = ScoreOf(value);
    if (key == "hits") ReadHits(value, found, error);
    has_hits |= key == "hits";
  };
  MANX_TRY(Read(*found.text, [&](std::string_view key, json::value value) {
    if (key == "took") found.took_millis = value.get_int64().value();
    if (key == "timed_out") timed_out = value.get_bool().value();
    if (key == "_shards") shards = RawObject(value);
    if (key == "hits") ForEachMember(value.get_object().value(), read_hits);
    if (key == "aggregations") found.aggregations = RawObject(value);
  }));
  if (timed_out) return Refuse(kIncomplete, "the search timed out in OpenSearch, which has only a part of the answer");
  MANX_TRY(CheckAllShards(shards, client));
  if (!has_hits) return Unreadable();
  return found;
}

Result<Documents> Documents::OfGets(std::string reply, const Client& client) {
  Documents found{std::make_unique<std::string>(std::move(reply))};
  std::string_view error;
  MANX_TRY(Read(*found.text, [&](std::string_view key, json::value value) {
    if (key == "docs") ReadHits(value, found, error);
  }));
  if (!error.empty()) return client.ErrorOf(503, Setting::Parse(error).value_or(Setting()));
  return found;
}

}  // namespace manx::search::opensearch
