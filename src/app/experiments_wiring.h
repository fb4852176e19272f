// Joins the experiments service to the feature store.
#pragma once

#include "app/features_wiring.h"
#include "experiments/eval/live_features.h"
#include "experiments/results/event_stream.h"

namespace manx::app {

// `features` must outlive the function, and be open when it is called.
experiments::FindEventStream EventStreamsOf(const FeatureService& features);
// Likewise.
std::unique_ptr<experiments::LiveFeatures> LiveFeaturesOf(const FeatureService& features, const Clock& clock);

}  // namespace manx::app
