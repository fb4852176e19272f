#include <array>
#include <functional>
#include <vector>

#include "experiments/api/sdk_routes.h"
#include "experiments/eval/javascript.h"

namespace manx::experiments {
namespace {

constexpr std::size_t kTrackBytesMax = std::size_t{8} << 20;
constexpr std::size_t kErrorsShownMax = 10;

enum class Fate { kAccepted, kIgnored, kDropped };

// Empty for what is neither a string nor a number.
std::string IdText(const Value& value) { return value.is_string() || value.is_number() ? ToText(value) : ""; }

Result<std::string> RequiredProperty(const Value& properties, std::string_view name) {
  std::string text = IdText(properties[name]);
  if (text.empty()) return InvalidArgument("an 'Experiment Viewed' needs '{}' in its 'properties_json'", name);
  return text;
}

Result<std::string> ObjectText(const Value& item, std::string_view name) {
  const Value& member = item[name];
  if (member.is_null()) return "";
  if (!member.is_object()) return InvalidArgument("'{}' must be an object", name);
  return member.ToJson();
}

Result<bool> AddExposure(const Value& properties, Time time, const SdkContext& context) {
  MANX_ASSIGN(const std::string experiment, RequiredProperty(properties, "experimentId"));
  MANX_ASSIGN(const std::string variation, RequiredProperty(properties, "variationId"));
  MANX_ASSIGN(const std::string unit, RequiredProperty(properties, "hashValue"));
  std::string attribute = IdText(properties["hashAttribute"]);
  if (attribute.empty()) attribute = "id";
  if (context.statsd != nullptr) context.statsd->CountExposure(experiment, variation);
  // Under a pinned clock its time could not tell one phase from the next.
  const std::uint32_t phase = context.flags.Current()->definitions.PhaseOf(experiment);
  return context.exposures.Add(
      {.experiment = experiment, .variation = variation, .attribute = attribute, .unit = unit, .phase = phase}, time);
}

Result<bool> AddEvent(std::string_view name, const Value& item, Time time, ExposureLog& log) {
  MANX_ASSIGN(const std::string properties, ObjectText(item, "properties_json"));
  MANX_ASSIGN(const std::string attributes, ObjectText(item, "context_json"));
  const std::string user = IdText(item["user_id"]);
  const std::string device = IdText(item["device_id"]);
  return log.AddEvent(
      {.name = name, .user_id = user, .device_id = device, .properties = properties, .context = attributes}, time);
}

Result<Fate> AddItem(const Value& item, Time time, const SdkContext& context) {
  const Value& name = item["event_name"];
  if (!name.is_string() || name.string().empty()) return InvalidArgument("an event is an object with an 'event_name'");
  if (name.string() == "Feature Evaluated") return Fate::kIgnored;
  MANX_ASSIGN(const bool queued, name.string() == "Experiment Viewed"
                                     ? AddExposure(item["properties_json"], time, context)
                                     : AddEvent(name.string(), item, time, context.exposures));
  return queued ? Fate::kAccepted : Fate::kDropped;
}

// The plugin never sends a batch again, so a bad item must not take the others with it.
Result<net::Response> Track(const SdkContext& context, Counter& rejections, const net::Request& request,
                            Blocking blocking) {
  const auto client_key = request.Query("client_key");
  if (!client_key) return InvalidArgument("name the client key, as in /experiments/track?client_key=KEY");
  MANX_TRY(FindClient(context.clients, *client_key));
  Result<Value> body = ReadBody(request, kTrackBytesMax, context.limits, blocking);
  if (body && !body->is_array()) body = InvalidArgument("the body must be a list of events");
  if (!body) {
    if (body.error().code != ErrorCode::kWouldBlock) rejections.Add();
    return Failure(body.error());
  }

  const Value::Array& items = body->array();
  const Time time = context.exposures.Arrival();
  std::array<std::int64_t, 3> counts{};
  std::size_t rejected = 0;
  std::vector<std::string> errors;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (const Result<Fate> fate = AddItem(items[i], time, context)) {
      ++counts[static_cast<std::size_t>(*fate)];
    } else if (++rejected <= kErrorsShownMax) {
      errors.push_back(fmt::format("item {}: {}", i, fate.error().message));
    }
  }
  rejections.Add(rejected);
  if (rejected > 0 && rejected == items.size()) return InvalidArgument("{}", errors.front());

  net::Response response;
  JsonWriter json(response.body);
  const auto [accepted, ignored, dropped] = counts;
  json.BeginObject().Key("accepted").Int(accepted).Key("ignored").Int(ignored).Key("dropped").Int(dropped);
  json.Key("rejected").Int(static_cast<std::int64_t>(rejected)).Key("errors").Strings(errors).EndObject();
  return response;
}

}  // namespace

void AddTrackRoute(net::Router& router, const SdkContext& context) {
  Counter& rejections =
      context.metrics.GetCounter("manx_track_rejected_total", "Malformed items and bodies sent to /track.");
  router.SetErrorStyle("/experiments/track", GrowthBookError);
  router.Add({"POST", "/experiments/track", net::Scope::kOpen,
              InlineOrPooled(context, "track", std::bind_front(Track, std::cref(context), std::ref(rejections)))});
}

}  // namespace manx::experiments
