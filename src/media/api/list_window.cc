#include "media/api/list_window.h"

#include "base/text.h"
#include "media/api/auth.h"

namespace manx::media {
namespace {

constexpr int kPageSizeMax = 5000;
constexpr std::size_t kKeywordsMax = 20;

}  // namespace

Outcome<ListWindow> ReadListWindow(Parameters& parameters) {
  ListWindow window;
  parameters.Has("auth");
  window.size = static_cast<std::size_t>(parameters.Int("pagesize", 1, kPageSizeMax, 50));
  window.skipped = window.size * static_cast<std::size_t>(parameters.Int("page", 1, INT_MAX, 1) - 1);
  for (const auto& [key, bound] : {std::pair{"fromdate", &window.from}, {"todate", &window.to}}) {
    if (!parameters.Has(key)) continue;
    const auto time = ParseApiTime(parameters.Text(key));
    if (!time) return Refuse("INVALID_PARAMS_FIELD", "{}: {}", key, time.error().message);
    *bound = Micros(*time);
  }
  for (const std::string& keyword : parameters.Texts("keywords")) window.keywords.push_back(Lowered(keyword));
  if (window.keywords.size() > kKeywordsMax)
    parameters.Reject("keywords", fmt::format("has over {} entries", kKeywordsMax));
  return window;
}

}  // namespace manx::media
