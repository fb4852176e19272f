#include "events/api/routes.h"

#include <map>
#include <mutex>

#include "base/json_writer.h"
#include "base/text.h"
#include "events/api/stream_description.h"
#include "events/read/whole_text.h"

namespace manx::events {
namespace {

// A body this small takes about as long to read as to hand to the pool and back.
constexpr std::size_t kInlineBytesMax = std::size_t{4} << 10;
constexpr std::size_t kBatchKeyBytesMax = 255;

// A type that says nothing of the format, such as curl's default, leaves it to the text.
Status ReadContentType(std::string_view header, WholeTextOptions& options) {
  const std::string lower = Lowered(header);
  std::string_view rest = lower;
  const std::string_view type = Trim(rest.substr(0, rest.find(';')));
  if (type.starts_with("multipart/")) {
    return InvalidArgument("send the events as the body itself, not as a form; with curl, use --data-binary @FILE");
  }
  if (type.ends_with("csv") || type.ends_with("-separated-values")) options.read.format = Format::kCsv;
  if (type.find("json") != std::string_view::npos) options.read.format = Format::kJson;
  for (std::size_t mark = rest.find(';'); mark != std::string_view::npos; mark = rest.find(';')) {
    rest.remove_prefix(mark + 1);
    constexpr std::string_view kCharset = "charset=";
    if (const std::string_view parameter = Trim(rest.substr(0, rest.find(';'))); parameter.starts_with(kCharset)) {
      options.charset = parameter.substr(kCharset.size());
      std::erase(options.charset, '"');
    }
  }
  return {};
}

Result<WholeTextOptions> ReadOptionsOf(const net::Request& request, const Limits& limits) {
  WholeTextOptions options{.read = {.nesting_max = limits.nesting_max}, .rows_max = limits.events_max};
  MANX_TRY(ReadContentType(request.Header("Content-Type"), options));
  const std::string_view on_error = request.Query("on_error").value_or("stop");
  if (on_error != "stop" && on_error != "skip") {
    return InvalidArgument("on_error is 'stop' or 'skip', not {}", Quote(on_error));
  }
  options.skip_bad_rows = on_error == "skip";
  if (request.Header("Idempotency-Key").size() > kBatchKeyBytesMax) {
    return InvalidArgument("an Idempotency-Key has at most {} bytes", kBatchKeyBytesMax);
  }
  return options;
}

net::Response Acknowledge(Stored stored, std::size_t rejected, const std::vector<RowError>& errors) {
  net::Response response;
  JsonWriter json(response.body);
  json.BeginObject().Key("accepted").Int(static_cast<std::int64_t>(stored.accepted));
  json.Key("duplicates").Int(static_cast<std::int64_t>(stored.duplicates));
  json.Key("rejected").Int(static_cast<std::int64_t>(rejected)).Key("errors").BeginArray();
  for (const auto& [line, message] : errors) {
    json.BeginObject().Key("line").Int(static_cast<std::int64_t>(line)).Key("message").String(message).EndObject();
  }
  json.EndArray().EndObject();
  return response;
}

class EventsApi : public std::enable_shared_from_this<EventsApi> {
 public:
  EventsApi(SinkFinder find_sink, const Clock& clock, const Limits& limits, WorkPool& pool, Metrics& metrics)
      : find_sink_(std::move(find_sink)), clock_(clock), limits_(limits), pool_(pool), metrics_(metrics) {}

  void Describe(const net::ExchangePtr& exchange) const {
    const auto sink = find_sink_(exchange->request().Parameter("stream"));
    if (!sink) return exchange->Fail(sink.error());
    exchange->Reply({.body = WriteStreamDescription((*sink)->config(), limits_)});
  }

  void Post(const net::ExchangePtr& exchange) {
    const net::Request& request = exchange->request();
    const auto sink = find_sink_(request.Parameter("stream"));
    if (!sink) return exchange->Fail(sink.error());
    const auto options = ReadOptionsOf(request, limits_);
    if (!options) return exchange->Fail(options.error());
    // A charset's table may have to come from disk.
    const bool usual_charset = options->charset.empty() || options->charset == "utf-8";
    if (request.body.size() <= kInlineBytesMax && usual_charset) return ReadAndStore(exchange, **sink, *options);
    net::Offload(pool_, exchange, [self = shared_from_this(), exchange, sink = *sink, options = *options] {
      self->ReadAndStore(exchange, *sink, options);
    });
  }

 private:
  struct Counters {
    Counter& accepted;
    Counter& duplicates;
    Counter& rejected;
  };

  void ReadAndStore(const net::ExchangePtr& exchange, Sink& sink, const WholeTextOptions& options) {
    const net::Request& request = exchange->request();
    const Counters counters = CountersOf(sink.config().name);
    auto read = ReadWholeText(request.body.view(), sink.config(), Arrival::At(clock_), options);
    exchange->EndPhase("parse");
    if (!read) {
      if (read.error().message.starts_with("line ")) counters.rejected.Add();
      return exchange->Fail(read.error());
    }
    auto done = [exchange, counters, rejected = read->rejected,
                 errors = std::move(read->errors)](Result<Stored> stored) {
      exchange->EndPhase("store");
      if (!stored) return exchange->Fail(stored.error());
      counters.accepted.Add(stored->accepted);
      counters.duplicates.Add(stored->duplicates);
      counters.rejected.Add(rejected);
      exchange->Reply(Acknowledge(*stored, rejected, errors));
    };
    if (read->batch.size() == 0) return done(Stored{});
    sink.Store(std::move(read->batch), std::string(request.Header("Idempotency-Key")), std::move(done));
  }

  // Streams can appear while the server runs, so their counters are made on first use.
  Counters CountersOf(const std::string& stream) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = counters_.find(stream); found != counters_.end()) return found->second;
    const Labels labels{{"stream", stream}};
    const Counters counters{
        metrics_.GetCounter("manx_events_accepted_total", "Events that were stored.", labels),
        metrics_.GetCounter("manx_events_duplicate_total", "Events dropped for their id or Idempotency-Key.", labels),
        metrics_.GetCounter("manx_events_rejected_total", "Bad rows, skipped or failing their request.", labels)};
    counters_.emplace(stream, counters);
    return counters;
  }

  const SinkFinder find_sink_;
  const Clock& clock_;
  const Limits limits_;
  WorkPool& pool_;
  Metrics& metrics_;
  std::mutex mutex_;
  std::map<std::string, Counters> counters_;
};

}  // namespace

void AddRoutes(net::Router& router, SinkFinder find_sink, const Clock& clock, const Limits& limits, WorkPool& pool,
               Metrics& metrics) {
  const auto api = std::make_shared<EventsApi>(std::move(find_sink), clock, limits, pool, metrics);
  router.Add({"POST", "/events/{stream}", net::Scope::kWrite,
              [api](const net::ExchangePtr& exchange) { api->Post(exchange); }});
  router.Add({"GET", "/events/{stream}", net::Scope::kWrite,
              [api](const net::ExchangePtr& exchange) { api->Describe(exchange); }});
}

}  // namespace manx::events
