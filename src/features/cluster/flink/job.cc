#include "features/cluster/flink/job.h"

#include <fmt/ranges.h>

#include <set>

#include "base/hash.h"
#include "base/text.h"
#include "features/cluster/flink/cuts.h"
#include "features/cluster/flink/plain_events.h"
#include "features/tiles/layout.h"
#include "features/topics/messages.h"

namespace manx::features::flink {
namespace {

using Statistic = PartialLayout::Statistic;

constexpr std::string_view kJob = R"(SET 'pipeline.name' = {sink_topic};
SET 'table.local-time-zone' = 'UTC';
SET 'execution.checkpointing.interval' = '{interval} s';
SET 'execution.checkpointing.externalized-checkpoint-retention' = 'RETAIN_ON_CANCELLATION';
SET 'table.exec.state.ttl' = '{id_window} s';

CREATE TEMPORARY TABLE `{view}_messages` (
  message BYTES,
  part INT METADATA FROM 'partition' VIRTUAL,
  place BIGINT METADATA FROM 'offset' VIRTUAL,
  stamp TIMESTAMP_LTZ(3) METADATA FROM 'timestamp' VIRTUAL,
  headers MAP<STRING, BYTES> METADATA VIRTUAL
) WITH (
  'connector' = 'kafka',
  'topic' = {source_topic},
  'properties.bootstrap.servers' = {brokers},
  'properties.group.id' = {group},
  'properties.isolation.level' = 'read_committed',
  'properties.auto.offset.reset' = 'earliest',
  'scan.startup.mode' = 'group-offsets',
  'format' = 'raw'
);

CREATE TEMPORARY TABLE `{view}_partials` (
  part INT, place BIGINT, arrival BIGINT, message BYTES, newest STRING,
  {columns}
) WITH (
  'connector' = 'kafka',
  'topic' = {sink_topic},
  'properties.bootstrap.servers' = {brokers},
  'properties.compression.type' = 'lz4',
  'properties.max.request.size' = '33554432',
  'properties.transaction.timeout.ms' = '900000',
  'sink.delivery-guarantee' = 'exactly-once',
  'sink.transactional-id-prefix' = {sink_topic},
  'format' = 'json',
  'json.encode.ignore-null-fields' = 'true'
);

-- A message is plain when its text alone shows what Manx would read from it.
CREATE TEMPORARY VIEW `{view}_events` AS
SELECT *, COALESCE({is_timely} AND REGEXP(body, {plain}), FALSE) AS plain
FROM (SELECT *, {micros} AS micros
      FROM (SELECT *, {time} AS written_time, {identity} AS identity_text
            FROM (SELECT *, DECODE(message, 'UTF-8') AS body FROM `{view}_messages` WHERE message IS NOT NULL)));

-- Of the events with one id, or one row of a repeated request, the first counts.
CREATE TEMPORARY VIEW `{view}_counted` AS
SELECT *, PROCTIME() AS seen FROM (
  SELECT part, place, micros, body FROM `{view}_events` WHERE plain AND identity_text IS NULL
  UNION ALL
  SELECT part, place, micros, body
  FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY identity_text ORDER BY seen) AS turn
        FROM (SELECT part, place, micros, body, identity_text, PROCTIME() AS seen
              FROM `{view}_events` WHERE plain AND identity_text IS NOT NULL))
  WHERE turn = 1);

CREATE TEMPORARY VIEW `{view}_values` AS
SELECT {values}
FROM `{view}_counted`;

-- Windows follow the clock and tiles the events' own minutes, so a late event only makes another partial tile.
-- Messages that are not plain go on whole.
INSERT INTO `{view}_partials`
SELECT part, MIN(place), MAX(micros), CAST(NULL AS BYTES),
  SUBSTR(MAX(LPAD(CAST(micros AS STRING), 20, '0') || LPAD(CAST(place AS STRING), 20, '0') || body), 41),
  {statistics}
FROM TABLE(TUMBLE(TABLE `{view}_values`, DESCRIPTOR(seen), INTERVAL '{interval}' SECOND))
GROUP BY window_start, window_end, part, micros / 60000000,
  {groups}
UNION ALL
SELECT part, place, micros, message, CAST(NULL AS STRING), {nulls}
FROM `{view}_events` WHERE NOT plain;
)";

// Of a plain message's time, whose length gives its unit.
constexpr std::string_view kWrittenMicros = R"sql(CASE
    WHEN written_time LIKE '"%' THEN 1000000 * UNIX_TIMESTAMP(
      SUBSTR(written_time, 2, 19) || COALESCE(REGEXP_EXTRACT(written_time, '([-+]\d\d:\d\d)"', 1), 'Z'),
      'yyyy-MM-dd''T''HH:mm:ssXXX')
    WHEN CHAR_LENGTH(SPLIT_INDEX(written_time, '.', 0)) <= 10
      THEN 1000000 * TRY_CAST(SPLIT_INDEX(written_time, '.', 0) AS BIGINT)
    ELSE TRY_CAST(RPAD(written_time, 16, '0') AS BIGINT)
  END + TRY_CAST(RPAD(COALESCE(REGEXP_EXTRACT(written_time, '\.(\d+)', 1), '0'), 6, '0') AS BIGINT))sql";
constexpr std::string_view kArrivalMicros = R"(COALESCE(TRY_CAST(DECODE(headers['manx-arrival'], 'UTF-8') AS BIGINT),
    1000000 * UNIX_TIMESTAMP(DATE_FORMAT(stamp, 'yyyy-MM-dd HH:mm:ss')) + 1000 * CAST(DATE_FORMAT(stamp, 'SSS') AS BIGINT)))";
// What may be from the future is for Manx to judge.
constexpr std::string_view kIsTimely =
    "micros > 0 AND TO_TIMESTAMP_LTZ(micros / 1000, 3) <= LEAST(stamp, CURRENT_ROW_TIMESTAMP())";
// Squares are summed about the nearest multiple of this, or values such as 1e9 + 0.1 would lose every digit.
constexpr int kPivot = 1024;

std::string Literal(std::string_view text) {
  std::string literal = "'";
  for (const char letter : text) literal.append(letter == '\'' ? 2 : 1, letter);
  return literal + "'";
}

std::string WrittenValue(std::string_view name) {
  return fmt::format("REGEXP_EXTRACT(body, {}, 1)", Literal(ValuePattern(name)));
}

std::string_view SqlType(ValueType type) { return type == ValueType::kFloat ? "DOUBLE" : "BIGINT"; }

// The columns and groups of one job.
class Grouping {
 public:
  Grouping(const Plan& plan, const events::StreamConfig& stream) : stream_(stream) {
    for (const std::size_t field : plan.view.key_fields) groups.insert(TextOf(field));
    for (const auto& [field, numbers] : CutsOf(plan.view, stream.fields)) {
      if (!numbers) groups.insert(TextOf(field));
      for (const std::string& number : numbers.value_or(std::set<std::string>()))
        groups.insert(fmt::format("SIGN(CAST({} AS DOUBLE) - CAST({} AS DOUBLE))", NumberOf(field), Literal(number)));
    }
    for (const AggregateConfig& aggregate : plan.view.aggregates) {
      if (aggregate.field) groups.insert(TextOf(*aggregate.field) + " IS NULL");
      if (aggregate.since != Time::min()) groups.insert(fmt::format("micros >= {}", Micros(aggregate.since)));
    }
  }

  std::string StatisticOf(const PartialLayout::Entry& entry) {
    if (entry.statistic == Statistic::kCount) return "COUNT(*)";
    const std::string number = NumberOf(entry.field);
    if (entry.statistic == Statistic::kSum) return fmt::format("SUM({})", number);
    if (entry.statistic == Statistic::kMin) return fmt::format("MIN({})", number);
    if (entry.statistic == Statistic::kMax) return fmt::format("MAX({})", number);
    const std::string pivot = fmt::format("{0} * FLOOR(CAST({1} AS DOUBLE) / {0} + 0.5)", kPivot, number);
    groups.insert(pivot);
    const std::string distance = fmt::format("({} - {})", number, pivot);
    if (entry.statistic == Statistic::kMean) return fmt::format("MIN({}) + SUM({}) / COUNT(*)", pivot, distance);
    return fmt::format("CASE WHEN MIN({0}) = MAX({0}) THEN 0 ELSE SUM({1} * {1}) - SUM({1}) * SUM({1}) / COUNT(*) END",
                       number, distance);
  }

  std::set<std::string> values{"*"};
  std::set<std::string> groups;

 private:
  std::string TextOf(std::size_t field) { return Name("text_", field, WrittenValue(stream_.fields[field].name)); }

  std::string NumberOf(std::size_t position) {
    const Field& field = stream_.fields[position];
    if (field.name == stream_.time_field)
      return Name("number_", position,
                  field.type == ValueType::kFloat ? "CAST(micros AS DOUBLE) / 1000000" : "micros / 1000000");
    const std::string written = WrittenValue(field.name);
    return Name("number_", position,
                field.type == ValueType::kBool ? fmt::format("CAST(TRY_CAST({} AS BOOLEAN) AS BIGINT)", written)
                                               : fmt::format("TRY_CAST({} AS {})", written, SqlType(field.type)));
  }

  std::string Name(std::string_view prefix, std::size_t field, std::string_view expression) {
    std::string name = fmt::format("`{}{}`", prefix, stream_.fields[field].name);
    values.insert(fmt::format("{} AS {}", expression, name));
    return name;
  }

  const events::StreamConfig& stream_;
};

}  // namespace

std::vector<std::string> Obstacles(const Plan& plan, const events::StreamConfig& stream) {
  std::vector<std::string> causes;
  for (std::size_t i = 0; i < plan.aggregates.size(); ++i) {
    const AggregateConfig& aggregate = plan.view.aggregates[i];
    if (plan.aggregates[i].formula != Formula::kSummary || aggregate.aggregation == Aggregation::kLast) continue;
    for (const NamedWindow& window : aggregate.windows)
      causes.push_back(
          fmt::format("Flink cannot express {}:{}, which needs each event", plan.view.name, window.feature));
  }
  const auto check = [&](const std::string& name) {
    if (!name.empty() && !IsIdentifier(name))
      causes.push_back(fmt::format(
          "Flink cannot express any feature of {}, since the field {} is not named by letters, digits and '_' alone",
          plan.view.name, Quote(name)));
  };
  check(stream.time_field);
  check(stream.id_field);
  for (const Field& field : stream.fields) check(field.name);
  return causes;
}

std::string PartialsTopicOf(const cluster::Topics& topics, const Plan& plan, const events::StreamConfig& stream) {
  const std::uint64_t hash = HashBytes(TopicOf(topics, stream.name) + " " + Layout::Of(plan).Encode());
  return topics.Own(fmt::format("partials.{:.100}.{:012x}", plan.view.name, hash >> 16));
}

std::string WriteJob(const cluster::Topics& topics, const Plan& plan, const events::StreamConfig& stream) {
  const PartialLayout layout(plan, stream.fields);
  Grouping grouping(plan, stream);
  std::vector<std::string> columns;
  std::vector<std::string> statistics;
  std::vector<std::string> nulls;
  for (const PartialLayout::Entry& entry : layout.entries) {
    columns.push_back(fmt::format("`{}` {}", entry.column.name, SqlType(entry.column.type)));
    statistics.push_back(grouping.StatisticOf(entry));
    nulls.push_back(fmt::format("CAST(NULL AS {})", SqlType(entry.column.type)));
  }
  std::string identity = fmt::format("'row ' || DECODE(headers['{}'], 'UTF-8')", kBatchRowHeader);
  if (!stream.id_field.empty())
    identity = fmt::format(R"(COALESCE('id ' || NULLIF(REPLACE({}, '"', ''), ''), {}))", WrittenValue(stream.id_field),
                           identity);
  const bool is_timed = !stream.time_field.empty();
  const std::string topic = PartialsTopicOf(topics, plan, stream);
  const auto lines = [](const auto& items) { return fmt::format("{}", fmt::join(items, ",\n  ")); };
  return fmt::format(
      kJob, fmt::arg("view", plan.view.name), fmt::arg("source_topic", Literal(TopicOf(topics, stream.name))),
      fmt::arg("sink_topic", Literal(topic)), fmt::arg("group", Literal(GroupOf(topic))),
      fmt::arg("brokers", Literal(topics.settings.front().second)), fmt::arg("interval", kInterval.count()),
      fmt::arg("id_window", std::chrono::ceil<std::chrono::seconds>(stream.id_window).count()),
      fmt::arg("plain", Literal(PlainEventPattern(stream, layout))), fmt::arg("is_timely", kIsTimely),
      fmt::arg("time", is_timed ? WrittenValue(stream.time_field) : "CAST(NULL AS STRING)"),
      fmt::arg("micros", is_timed ? kWrittenMicros : kArrivalMicros), fmt::arg("identity", identity),
      fmt::arg("columns", lines(columns)), fmt::arg("values", lines(grouping.values)),
      fmt::arg("statistics", lines(statistics)), fmt::arg("groups", lines(grouping.groups)),
      fmt::arg("nulls", lines(nulls)));
}

}  // namespace manx::features::flink
