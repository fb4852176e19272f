#include "access/backend.h"

namespace manx::access {
namespace {

constexpr std::array<const char*, kLinkKinds> kLinkLabels{"membership", "grant", "denial", "parent", "no_inherit"};

}  // namespace

Rehearsal::Rehearsal(LiveGraph& live, Lists lists, std::uint64_t revision) {
  for (const Result<Edits>& outcome : live.Rehearse(lists)) {
    if (outcome && !outcome->empty()) {
      effective.push_back(lists[answers.size()]);
      edits.insert(edits.end(), outcome->begin(), outcome->end());
    }
    answers.push_back(outcome.map([&](const Edits&) { return revision + effective.size(); }));
  }
}

GraphGauges::GraphGauges(Metrics& metrics)
    : revision_(metrics.GetGauge("manx_access_revision", "The access graph's revision.")) {
  for (std::size_t i = 0; i < kLinkKinds; ++i) {
    links_[i] = &metrics.GetGauge("manx_access_links", "Links in the access graph.", {{"kind", kLinkLabels[i]}});
  }
}

void GraphGauges::Set(const Graph& graph, std::uint64_t revision) {
  revision_.Set(static_cast<std::int64_t>(revision));
  for (std::size_t i = 0; i < kLinkKinds; ++i) {
    links_[i]->Set(static_cast<std::int64_t>(graph.links(static_cast<Link>(i)).size()));
  }
}

}  // namespace manx::access
