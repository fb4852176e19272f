#include "media/remote/regions.h"

#include <cctype>

#include "net/syntax.h"

namespace manx::media {

std::optional<std::string> RegionInName(std::string_view bucket) {
  std::string_view regions =
      "af-south-1 ap-east-1 ap-east-2 ap-northeast-1 ap-northeast-2 ap-northeast-3 ap-south-1 ap-south-2 "
      "ap-southeast-1 "
      "ap-southeast-2 ap-southeast-3 ap-southeast-4 ap-southeast-5 ap-southeast-6 ap-southeast-7 ca-central-1 "
      "ca-west-1 "
      "eu-central-1 eu-central-2 eu-north-1 eu-south-1 eu-south-2 eu-west-1 eu-west-2 eu-west-3 il-central-1 "
      "me-central-1 "
      "me-south-1 mx-central-1 sa-east-1 us-east-1 us-east-2 us-west-1 us-west-2 us-gov-east-1 us-gov-west-1";
  while (!regions.empty()) {
    const std::string_view region = net::TakeUntil(regions, ' ');
    const std::size_t start = bucket.find(region);
    if (start == std::string_view::npos) continue;
    const std::string_view rest = bucket.substr(start + region.size());
    if (rest.empty() || std::isdigit(static_cast<unsigned char>(rest.front())) == 0) return std::string(region);
  }
  return std::nullopt;
}

std::string Regions::Guess(const std::string& host, const std::string& bucket, const std::string& given,
                           const std::string& fallback) const {
  const std::lock_guard lock(mutex_);
  if (const auto found = learned_.find({host, bucket, given}); found != learned_.end()) return found->second;
  return given.empty() ? RegionInName(bucket).value_or(fallback) : given;
}

void Regions::Learn(const std::string& host, const std::string& bucket, const std::string& given,
                    const std::string& region) {
  const std::lock_guard lock(mutex_);
  if (learned_.size() >= kRememberedMax) learned_.clear();
  learned_[{host, bucket, given}] = learned_[{host, bucket, ""}] = region;
}

}  // namespace manx::media
