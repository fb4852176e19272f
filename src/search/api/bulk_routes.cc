// _bulk. A request is read whole before any of it is written, so one with a malformed action changes nothing.
#include <algorithm>
#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "search/api/errors.h"
#include "search/api/write_routes.h"
#include "search/api/write_wire.h"
#include "search/dsl/reading.h"
#include "search/fault.h"
#include "search/index/names.h"

namespace manx::search {
namespace {

constexpr std::size_t kActionsMax = 250'000;
constexpr std::size_t kActionBytesMax = std::size_t{16} << 10;
constexpr std::size_t kReplyItemBytes = 192;

// The writes for one index, in the request's order.
struct Share {
  IndexPtr index;
  std::vector<Write> writes;
  WriteResults results;
};

struct Item {
  std::string_view action;
  std::string index;
  std::string id;
  bool requires_alias = false;
  Write write;
  Status refused;  // Before it reached an index.
  const Share* share = nullptr;
  std::size_t place = 0;  // In its share.
};

class Bulk : public std::enable_shared_from_this<Bulk> {
 public:
  Bulk(net::ExchangePtr exchange, RefreshPolicy refresh) : exchange_(std::move(exchange)), refresh_(refresh) {}

  Status Read(const Limits& limits) {
    const net::Request& request = exchange_->request();
    MANX_ASSIGN(const bool requires_alias, BoolParameter(request, "require_alias", false));
    // Each item keeps a copy of the name, and may repeat it in an error.
    if (request.Parameter("index").size() > kNameBytesMax) return CheckIndexName(request.Parameter("index"));
    rest_ = request.body.view();
    if (JsonText(rest_).empty()) return Refuse(kValidation, "Validation Failed: 1: no requests added;");
    if (!rest_.ends_with('\n'))
      return Refuse(kIllegalArgument, "The bulk request must be terminated by a newline [\\n]");
    while (!rest_.empty()) {
      const std::string_view action = TakeLine();
      if (action.empty()) continue;
      if (items_.size() == kActionsMax) {
        return Fail(ErrorCode::kTooLarge, "a bulk request may have {} actions; send it in parts", kActionsMax);
      }
      Item& item = items_.emplace_back();
      item.index = request.Parameter("index");
      if (const Status read = ReadAction(action, {.requires_alias = requires_alias}, item); !read) {
        const FaultText text = Describe(read.error());
        return Refuse(text.type == kValidation.type ? kValidation : kIllegalArgument,
                      "Malformed action/metadata line [{}], {}", line_, text.reason);
      }
      if (item.write.kind == WriteKind::kDelete) continue;
      if (rest_.empty()) return Refuse(kIllegalArgument, "the action on line [{}] has no document after it", line_);
      if (item.write.kind == WriteKind::kUpdate) {
        item.refused = ReadUpdate(TakeLine(), limits, item.write);
      } else {
        item.write.source = TakeLine();
      }
    }
    exchange_->EndPhase("parse");
    return {};
  }

  void Submit(Catalog& catalog) {
    const Item* last = nullptr;
    Share* share = nullptr;
    for (Item& item : items_) {
      if (!item.refused) continue;
      if (last == nullptr || item.index != last->index || item.requires_alias != last->requires_alias) {
        Result<IndexPtr> index = TargetOf(catalog, exchange_->request(), item.index, item.write, item.requires_alias);
        if (!index) {
          item.refused = Failure(std::move(index.error()));
          continue;
        }
        share = &shares_[index->get()];
        share->index = std::move(*index);
        last = &item;
      }
      item.share = share;
      item.place = share->writes.size();
      share->writes.push_back(item.write);
    }
    unfinished_ += shares_.size();
    for (auto& [index, own] : shares_) {
      index->Submit(own.writes, refresh_, [self = shared_from_this(), &results = own.results](WriteResults done) {
        results = std::move(done);
        self->FinishOne();
      });
    }
    FinishOne();
  }

 private:
  std::string_view TakeLine() {
    const std::size_t bytes = rest_.find('\n');
    const std::string_view line = rest_.substr(0, bytes);
    rest_.remove_prefix(bytes + 1);
    ++line_;
    return JsonText(line);
  }

  Status ReadAction(std::string_view line, WriteOptions options, Item& item) {
    if (line.size() > kActionBytesMax) return InvalidArgument("it has more than {} bytes", kActionBytesMax);
    padded_line_.Clear();
    padded_line_.Append(line);
    MANX_ASSIGN(const Json root, ParseJson(padded_line_, Limits().nesting_max));
    MANX_ASSIGN(const dsl::JsonMember action, dsl::OnlyMemberOf(root, "action"));
    const auto* const name = std::ranges::find(kWriteKindNames, action.key);
    if (name == kWriteKindNames.end()) {
      return InvalidArgument("expected one of [create, delete, index, update] but found [{:.100}]", action.key);
    }
    item.action = *name;
    item.write.kind = static_cast<WriteKind>(name - kWriteKindNames.begin());
    bool has_id = false;
    MANX_ASSIGN(const dsl::JsonObject members, dsl::ObjectOf(action.value, action.key));
    for (const auto [key, value] : members) {
      if (value.is_null()) continue;
      MANX_ASSIGN(std::string text, dsl::TextOf(value, key));
      if (key == "_id") {
        item.id = std::move(text);
        has_id = true;
      } else if (key == "_index") {
        item.index = std::move(text);
      } else {
        MANX_ASSIGN(const bool known, options.Set(key, text));
        if (!known) return InvalidArgument("it contains an unknown or unsupported parameter [{:.100}]", key);
      }
    }
    if (item.index.empty()) return Refuse(kValidation, "index is missing");
    if (!has_id) {
      if (item.write.kind == WriteKind::kUpdate || item.write.kind == WriteKind::kDelete) {
        return Refuse(kValidation, "id is missing");
      }
      item.id = NewDocumentId();
      item.write.kind = WriteKind::kCreate;
    }
    item.write.id = item.id;
    item.requires_alias = options.requires_alias;
    return options.ApplyTo(item.write);
  }

  static const Error* ErrorOf(const Item& item) {
    if (!item.refused) return &item.refused.error();
    const Result<Written>& result = item.share->results[item.place];
    return result ? nullptr : &result.error();
  }

  void FinishOne() {
    if (--unfinished_ > 0) return;
    exchange_->EndPhase("write");
    Buffer reply;
    reply.Prepare(items_.size() * kReplyItemBytes);
    JsonWriter out(reply);
    out.BeginObject().Key("took").Int(Took(exchange_->request()));
    out.Key("errors").Bool(std::ranges::any_of(items_, ErrorOf)).Key("items").BeginArray();
    for (const Item& item : items_) {
      out.BeginObject().Key(item.action).BeginObject();
      out.Key("_index")
          .String(item.share != nullptr ? item.share->index->name() : item.index)
          .Key("_id")
          .String(item.id);
      if (const Error* error = ErrorOf(item)) {
        WriteError(*error, out.Key("status").Int(StatusOf(*error)).Key("error"), /*with_root_cause=*/false);
      } else {
        const Written& written = *item.share->results[item.place];
        WriteOutcome(written, refresh_, out);
        out.Key("status").Int(StatusOf(written));
      }
      out.EndObject().EndObject();
    }
    out.EndArray().EndObject();
    ReplyJson(*exchange_, std::move(reply));
  }

  const net::ExchangePtr exchange_;
  const RefreshPolicy refresh_;
  std::string_view rest_;
  std::size_t line_ = 0;
  Buffer padded_line_;
  std::deque<Item> items_;  // They do not move, since each write points to its id.
  std::map<Index*, Share> shares_;
  std::atomic<std::size_t> unfinished_ = 1;  // The shares, and Submit() itself.
};

Status ServeBulk(const WriteContext& context, const net::ExchangePtr& exchange) {
  MANX_ASSIGN(const RefreshPolicy refresh, RefreshPolicyOf(exchange->request()));
  const auto bulk = std::make_shared<Bulk>(exchange, refresh);
  MANX_TRY(bulk->Read(context.limits));
  bulk->Submit(context.catalog);
  return {};
}

}  // namespace

void AddBulkRoutes(net::Router& router, const WriteContext& context) {
  AddPooledEndpoint(
      router, context, context.writers,
      {{"POST", "PUT"}, {"/_bulk", "/{index}/_bulk"}, net::Scope::kWrite, {"refresh", "require_alias"}, true},
      ServeBulk);
}

}  // namespace manx::search
