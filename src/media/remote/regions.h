#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

namespace manx::media {

// The AWS region that a name such as "photos-eu-west-1" holds.
std::optional<std::string> RegionInName(std::string_view bucket);

// The regions that buckets turned out to be in. Safe to call from any thread.
class Regions {
 public:
  static constexpr std::size_t kRememberedMax = 10'000;

  // `given` may be empty. It goes first, unless it has been found wrong for this bucket.
  [[nodiscard]] std::string Guess(const std::string& host, const std::string& bucket, const std::string& given,
                                  const std::string& fallback) const;
  void Learn(const std::string& host, const std::string& bucket, const std::string& given, const std::string& region);

 private:
  mutable std::mutex mutex_;
  std::map<std::tuple<std::string, std::string, std::string>, std::string> learned_;
};

}  // namespace manx::media
