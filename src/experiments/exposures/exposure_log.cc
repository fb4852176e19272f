#include "experiments/exposures/exposure_log.h"

#include <array>
#include <charconv>
#include <utility>

#include "experiments/exposures/exposure_rows.h"
#include "experiments/exposures/kafka_sender.h"
#include "experiments/exposures/queued_log.h"
#include "experiments/exposures/shared_log.h"

namespace manx::experiments {
namespace {

Status ScanEither(const QueuedLog& own, SharedLog* shared, std::string_view wanted, const RunVisitor& visit) {
  return shared != nullptr ? shared->Scan(wanted, visit) : own.Scan(wanted, visit);
}

}  // namespace

ExposureLog::ExposureLog(ExposureConfig config, const Clock& clock, Metrics& metrics)
    : config_(std::move(config)),
      clock_(clock),
      metrics_(metrics),
      exposures_(std::make_unique<QueuedLog>(kExposuresName, ExposureSchema(), config_.queue_bytes_max, metrics)),
      events_(std::make_unique<QueuedLog>(kTrackedName, TrackedSchema(), config_.queue_bytes_max, metrics)) {}

ExposureLog::~ExposureLog() = default;

Status ExposureLog::Open(storage::FileSystem& files, const storage::Path& folder) {
  MANX_TRY(exposures_->Open(files, folder / kExposuresFolder, config_.disk_free_bytes_min));
  MANX_TRY(events_->Open(files, folder / kTrackedFolder, config_.disk_free_bytes_min));
  if (config_.kafka) {
    MANX_ASSIGN(kafka_, KafkaSender::Start(KafkaSender::Destination::OfExposures(*config_.kafka), *exposures_, files,
                                           metrics_));
  }
  if (config_.cluster) {
    MANX_ASSIGN(shared_exposures_, SharedLog::Start(*config_.cluster, *exposures_, files, metrics_));
    MANX_ASSIGN(shared_events_, SharedLog::Start(*config_.cluster, *events_, files, metrics_));
  }
  return {};
}

Status ExposureLog::Close() {
  const Status exposures = exposures_->Close();
  const Status events = events_->Close();
  kafka_.reset();
  shared_exposures_.reset();
  shared_events_.reset();
  return exposures ? events : exposures;
}

bool ExposureLog::Add(const ExposureView& exposure, Time time) {
  std::array<char, 10> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), exposure.phase).ptr;
  const std::array labels{exposure.experiment, exposure.variation, exposure.attribute,
                          std::string_view(digits.data(), end)};
  return exposures_->Add(time, labels, {&exposure.unit, 1});
}

bool ExposureLog::AddEvent(const TrackedEvent& event, Time time) {
  const std::array cells{event.user_id, event.device_id, event.properties, event.context};
  return events_->Add(time, {&event.name, 1}, cells);
}

Status ExposureLog::Flush() {
  MANX_TRY(exposures_->Flush());
  MANX_TRY(events_->Flush());
  if (!shared_exposures_) return {};
  MANX_TRY(shared_exposures_->Flush());
  return shared_events_->Flush();
}

Status ExposureLog::Scan(std::string_view experiment, const std::function<Status(const ExposureRun&)>& visit) const {
  return ScanEither(*exposures_, shared_exposures_.get(), experiment,
                    [&](const RowRun& run) { return visit(AsExposures(run)); });
}

Status ExposureLog::ScanEvents(std::string_view name, const std::function<Status(const TrackedRun&)>& visit) const {
  return ScanEither(*events_, shared_events_.get(), name, [&](const RowRun& run) { return visit(AsTracked(run)); });
}

Loss ExposureLog::Dropped(std::string_view experiment) const { return exposures_->losses().Of(experiment); }

Loss ExposureLog::DroppedEvents(std::string_view name) const { return events_->losses().Of(name); }

}  // namespace manx::experiments
