#include "feeds/api/request.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/json_reader.h"
#include "base/key_column.h"
#include "base/text.h"
#include "search/api/endpoint.h"
#include "search/fault.h"

namespace manx::feeds {
namespace {

constexpr std::size_t kContextValuesMax = 1000;

struct Members {
  std::optional<Json> user, context, query, top, cursor, max_per, include_seen, explain, ranker, preview;
};

Result<Members> MembersOf(const Buffer& body, const Limits& limits) {
  Members members;
  if (Trim(body.view()).empty()) return members;
  MANX_ASSIGN(const Json root, ParseJson(body, limits.nesting_max));
  if (!root.is_object()) return InvalidArgument(R"(expected an object such as {{"user": "ann", "top": 10}})");
  static const std::array<std::string, 10> kNames{"user",    "context",      "query",   "top",    "cursor",
                                                  "max_per", "include_seen", "explain", "ranker", "preview"};
  const std::array slots{&members.user,    &members.context,      &members.query,   &members.top,    &members.cursor,
                         &members.max_per, &members.include_seen, &members.explain, &members.ranker, &members.preview};
  MANX_TRY(ReadMembers(root.get_object().value_unsafe(), kNames, slots));
  return members;
}

template <typename T>
Status Read(const std::optional<Json>& json, std::string_view name, std::string_view form, T& value) {
  if (json && json->get(value) != simdjson::SUCCESS) return InvalidArgument("{} must be {}", name, form);
  return {};
}

// Nothing unless it is text or a whole number.
std::optional<std::string> NameIn(Json json) {
  if (json.is_string()) return std::string(json.get_string().value_unsafe());
  return json.is_int64() || json.is_uint64() ? std::optional(simdjson::minify(json)) : std::nullopt;
}

Failure OtherUser(const Order& order, std::string_view place) {
  if (!order.by_end_user) return InvalidArgument("{} names another user than {}", place, Quote(order.user));
  return Fail(ErrorCode::kForbidden, "a user's token reads only as that user, and {} names another", place);
}

Status ReadUser(const net::Request& request, const std::optional<Json>& named, Order& order) {
  const Result<search::Caller> caller = search::CallerOf(request);
  if (!caller) return search::Plainly(caller.error());
  if (caller->kind == search::Caller::Kind::kUnrestricted)
    return InvalidArgument("a feed is always some user's; send no Manx-Unrestricted");
  order.by_end_user = caller->kind == search::Caller::Kind::kEndUser;
  order.user = caller->user;
  if (!named)
    return order.user.empty() ? InvalidArgument("user is required, unless the request has a user's JWT") : Status();
  std::optional<std::string> user = NameIn(*named);
  if (!user || user->empty() || user->size() > kKeyBytesMax)
    return InvalidArgument("user must be a whole number, or text of 1 to {} bytes", kKeyBytesMax);
  if (!order.user.empty() && order.user != *user) return OtherUser(order, "the body");
  order.user = std::move(*user);
  return {};
}

Status ReadContext(simdjson::dom::object context, const Config& config, Order& order) {
  const Feed& feed = *order.feed;
  if (context.size() > kContextValuesMax)
    return Fail(ErrorCode::kTooLarge, "context has more than the limit of {} values", kContextValuesMax);
  const Config::KeyPart* user_part = config.FindKey(feed.user_key);
  std::vector<std::string_view> names;
  for (const auto [name, value] : context) {
    if (std::ranges::count(names, name) > 0) return InvalidArgument("context: {} is given twice", Quote(name));
    names.push_back(name);
    const Config::KeyPart* part = config.FindKey(name);
    const bool is_users = (!name.empty() && name == feed.user_key) ||
                          (part != nullptr && user_part != nullptr && part->name == user_part->name);
    if (is_users || name == "id") {
      if (NameIn(value) != order.user) return OtherUser(order, fmt::format("context.{}", name));
      if (is_users) continue;
    } else if (order.by_end_user && part != nullptr && std::ranges::count(feed.public_keys, name) == 0) {
      return Fail(
          ErrorCode::kForbidden,
          "context.{} is a key of features, so a user's token may send it only if the feed lists it in public_keys",
          name);
    }
    if (value.is_array() || value.is_object()) continue;
    MANX_ASSIGN(Column column, ReadColumn(value, 1));
    order.context.push_back({std::string(name), std::move(column)});
  }
  order.context_json = simdjson::minify(context);
  return {};
}

Status AddUserKey(const Config& config, Order& order) {
  const std::string& name = order.feed->user_key;
  if (name.empty()) return {};
  const std::optional<std::int64_t> number = config.IsIntKey(name) ? IntOfKey(order.user) : std::nullopt;
  if (order.by_end_user && number && std::to_string(*number) != order.user)
    return Fail(ErrorCode::kForbidden, "the user {} would read the features of the user {}", Quote(order.user),
                *number);
  Column column(number ? ValueType::kInt : ValueType::kString);
  number ? column.AppendInt(*number) : column.AppendText(order.user);
  order.context.push_back({name, std::move(column)});
  return {};
}

Result<std::vector<Cap>> ReadCaps(Json json) {
  const auto misshapen = [] {
    return InvalidArgument(R"(max_per must give up to {} fields a count from 1, as in {{"creator": 2}})", kCapsMax);
  };
  simdjson::dom::object object;
  if (json.get(object) != simdjson::SUCCESS || object.size() > kCapsMax) return misshapen();
  std::vector<Cap> caps;
  for (const auto [field, value] : object) {
    std::uint64_t count = 0;
    if (value.get(count) != simdjson::SUCCESS || count == 0) return misshapen();
    caps.push_back({std::string(field), count});
  }
  return caps;
}

Status ReadOptions(const Members& members, Order& order) {
  constexpr std::string_view kBool = "true or false";
  std::uint64_t top = order.top;
  std::string_view ranker;
  MANX_TRY(Read(members.top, "top", "a whole number, 0 or more", top));
  MANX_TRY(Read(members.include_seen, "include_seen", kBool, order.includes_seen));
  MANX_TRY(Read(members.explain, "explain", kBool, order.explains));
  MANX_TRY(Read(members.preview, "preview", kBool, order.is_preview));
  MANX_TRY(Read(members.ranker, "ranker", "a ranker's name", ranker));
  order.top = std::min<std::uint64_t>(top, order.feed->candidates);
  order.ranker = ranker;
  MANX_ASSIGN(order.caps, members.max_per ? ReadCaps(*members.max_per) : order.feed->caps);
  if (order.by_end_user && (order.explains || order.is_preview || !order.ranker.empty()))
    return Fail(ErrorCode::kForbidden, "explain, ranker and preview need a key; a user's token gets the plain feed");
  return {};
}

}  // namespace

Result<Order> ReadOrder(const net::Request& request, const Config& config, const Limits& limits) {
  Order order;
  MANX_ASSIGN(order.feed, config.Find(request.Parameter("name")));
  if (!request.query.empty())
    return InvalidArgument("unknown URL parameter {}; options go in the body", Quote(request.query.front().first));
  MANX_ASSIGN(const Members members, MembersOf(request.body, limits));
  MANX_TRY(ReadUser(request, members.user, order));
  if (members.context) {
    simdjson::dom::object context;
    MANX_TRY(Read(members.context, "context", R"(an object such as {"hour": 21})", context));
    MANX_TRY(ReadContext(context, config, order));
  }
  MANX_TRY(AddUserKey(config, order));
  MANX_TRY(ReadOptions(members, order));
  if (members.query) order.query = simdjson::minify(*members.query);
  order.cursor = Cursor::Start(order.feed->name, order.user, order.query);
  if (members.cursor) {
    std::string_view cursor;
    MANX_TRY(Read(members.cursor, "cursor", "the text that the page before gave", cursor));
    MANX_TRY(order.cursor.Resume(cursor));
  }
  return order;
}

}  // namespace manx::feeds
