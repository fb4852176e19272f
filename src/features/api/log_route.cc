#include "features/api/log_route.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/json_writer.h"
#include "base/number.h"
#include "base/text.h"
#include "events/batch_codec.h"
#include "features/backfill/page_codec.h"

namespace manx::features {
namespace {

using storage::Sequence;

constexpr std::size_t kPageBytes = std::size_t{4} << 20;

Result<Sequence> ReadPosition(const net::Request& request, std::string_view name, Sequence absent) {
  const auto text = request.Query(name);
  if (!text) return absent;
  if (const auto position = ParseNumber<Sequence>(*text)) return *position;
  return InvalidArgument("'{}' is a position in the log, such as 0, not {}", name, Quote(*text));
}

Result<const Stream*> FindLog(const Catalog& catalog, std::string_view name) {
  std::vector<std::string> names;
  for (const auto& stream : catalog.streams) {
    if (stream->config().name == name) return stream.get();
    names.push_back(stream->config().name);
  }
  return Fail(ErrorCode::kNotFound, "there is no stream {}{}", Quote(name), Suggest(name, names));
}

Result<Buffer> AsJson(const LogPage& page, std::span<const Field> fields) {
  Buffer body;
  JsonWriter json(body);
  json.BeginObject().Key("events").BeginArray();
  for (const std::string& bytes : page.records) {
    MANX_ASSIGN(const events::Record record, events::DecodeBatch(bytes, fields, std::vector(fields.size(), true)));
    for (std::size_t event = 0; event < record.batch.size(); ++event) {
      json.BeginObject().Key("@time").String(FormatTime(record.batch.times[event]));
      for (std::size_t i = 0; i < fields.size(); ++i) json.Key(fields[i].name).Cell(record.batch.columns[i], event);
      json.EndObject();
    }
  }
  json.EndArray().Key("next").Int(static_cast<std::int64_t>(page.next));
  json.Key("end").Int(static_cast<std::int64_t>(page.end)).EndObject();
  return body;
}

Result<net::Response> ReadPage(const Catalog& catalog, const net::Request& request) {
  MANX_ASSIGN(const Stream* stream, FindLog(catalog, request.Parameter("stream")));
  MANX_ASSIGN(const Sequence from, ReadPosition(request, "from", 0));
  MANX_ASSIGN(const Sequence to, ReadPosition(request, "to", std::numeric_limits<Sequence>::max()));
  if (from > to) return InvalidArgument("'from' is {}, which is after 'to'", from);
  const std::vector<Field>& fields = stream->config().fields;
  std::vector<std::string> key;
  for (const auto& [name, value] : request.query) {
    if (name != "key") continue;
    if (std::ranges::count(fields, value, &Field::name) == 0) {
      return InvalidArgument("the server's stream {} has no field {}", Quote(stream->config().name), Quote(value));
    }
    key.push_back(value);
  }
  const std::string_view format = request.Query("format").value_or("binary");
  if (format != "binary" && format != "json")
    return InvalidArgument("'format' is binary or json, not {}", Quote(format));
  MANX_ASSIGN(const LogPage page, stream->ReadLogBetween(from, to, key, kPageBytes));
  if (format == "binary")
    return net::Response{.content_type = "application/octet-stream", .body = backfill::EncodePage(page, fields)};
  MANX_ASSIGN(Buffer body, AsJson(page, fields));
  return net::Response{.body = std::move(body)};
}

}  // namespace

void AddLogRoute(net::Router& router, std::function<std::shared_ptr<const Catalog>()> catalog, WorkPool& pool) {
  const auto handler = [catalog = std::move(catalog), &pool](const net::ExchangePtr& exchange) {
    net::Offload(pool, exchange, [served = catalog(), exchange] {
      Result<net::Response> page = ReadPage(*served, exchange->request());
      if (!page) return exchange->Fail(page.error());
      exchange->Reply(std::move(*page));
    });
  };
  router.Add({"GET", "/admin/log/{stream}", net::Scope::kAdmin, handler});
}

}  // namespace manx::features
