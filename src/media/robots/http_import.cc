#include "media/robots/http_import.h"

#include <algorithm>

#include "base/text.h"
#include "media/common/secrets.h"
#include "media/robots/download.h"
#include "media/robots/importing.h"

namespace manx::media {
namespace {

constexpr std::size_t kRangesMax = 100;

std::vector<std::string> Split(std::string_view all, const std::string& delimiter) {
  std::vector<std::string> urls;
  for (std::size_t start = 0, end = 0; start < all.size(); start = end + delimiter.size()) {
    end = std::min(all.find(delimiter, start), all.size());
    urls.emplace_back(Trim(all.substr(start, end - start)));
  }
  return urls;
}

std::vector<std::string> ReadUrls(Parameters& parameters) {
  parameters.Require("url");
  const std::string delimiter = parameters.Text("url_delimiter", "|");
  std::vector<std::string> urls = parameters.Texts("url");
  if (parameters.Take("url").is_string()) urls = Split(urls.front(), delimiter);
  for (const std::string& url : urls) {
    if (!net::ParseUrl(url))
      parameters.Reject("url", fmt::format("has {}, which is no http or https URL", Quote(WithoutPassword(url))));
  }
  return urls;
}

std::vector<std::string> ReadRanges(Parameters& parameters) {
  std::vector<std::string> ranges = parameters.Texts("range");
  const auto is_range = [](const std::string& range) {
    return range.size() > 1 && range.size() < 38 && std::ranges::count(range, '-') == 1 &&
           range.find_first_not_of("0123456789-") == std::string::npos;
  };
  if (ranges.size() > kRangesMax || !std::ranges::all_of(ranges, is_range)) {
    parameters.Reject("range", fmt::format("must be up to {} ranges of bytes, such as 0-99 or -100", kRangesMax));
  }
  std::ranges::stable_sort(
      ranges, {}, [](const std::string& range) { return NumberOf(range.substr(0, range.find('-'))).value_or(1e300); });
  return ranges;
}

struct ImportSpec {
  static ImportSpec Read(Parameters& parameters) {
    parameters.Texts("force_name");
    return {ReadUrls(parameters),
            {"", ReadHeaders(parameters, "headers"), ReadRanges(parameters),
             static_cast<std::uint64_t>(parameters.Number("max_file_size", 1, 1e18, 1e18)),
             !parameters.Flag("fail_fast", false)}};
  }

  std::vector<std::string> urls;
  Fetch fetch;
};

}  // namespace

void SplitUrls(Json& parameters) {
  const std::string all = TextOf(parameters, "url");
  const bool is_one_variable = all.starts_with("${") && all.find('}') == all.size() - 1;
  const std::string delimiter = TextOf(parameters, "url_delimiter");
  if (Member(parameters, "url").is_string() && !is_one_variable)
    parameters["url"] = Split(all, delimiter.empty() ? "|" : delimiter);
}

void CheckHttpImport(Parameters& parameters) { ImportSpec::Read(parameters); }

Product RunHttpImport(const Work& work) {
  const auto spec = work.Read(ImportSpec::Read);
  return ImportEach(work, spec.urls, "HTTP_IMPORT",
                    [&](const std::string& url, std::uint64_t bytes_max) -> Result<File> {
                      Fetch fetch = spec.fetch;
                      fetch.url = url;
                      fetch.bytes_max = std::min(fetch.bytes_max, bytes_max);
                      auto file = Download(work, fetch);
                      if (!file) return Within(ShownUrl(url), file.error());
                      file->import_url = WithoutPassword(url);
                      return file;
                    });
}

}  // namespace manx::media
