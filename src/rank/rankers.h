#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/config_node.h"
#include "base/result.h"
#include "rank/feature_source.h"

namespace manx::rank {

class Ranker;

// The `rankers` section of the configuration, compiled. Immutable, and safe to use from any thread.
class Rankers {
 public:
  // `rankers` need not be present. A FeatureSource is later asked for a view by its position in `views`. Reads
  // the models' files, so it may wait for a disk.
  static Result<Rankers> Parse(const ConfigNode& rankers, std::vector<ViewShape> views);

  // The ranker lives as long as this object. Fails with kNotFound, naming the nearest ranker.
  [[nodiscard]] Result<const Ranker*> Find(std::string_view name) const;

  [[nodiscard]] std::vector<std::string> Names() const;

  // Of a ranker's formulas and model, so that two nodes can tell that they would score alike.
  [[nodiscard]] std::uint64_t DigestOf(const Ranker& ranker) const { return digests_.at(&ranker); }
  // Null when there is none.
  [[nodiscard]] const Ranker* WithDigest(std::uint64_t digest) const;

 private:
  std::map<const Ranker*, std::uint64_t> digests_;
  std::map<std::string, std::shared_ptr<const Ranker>, std::less<>> rankers_;
};

}  // namespace manx::rank
