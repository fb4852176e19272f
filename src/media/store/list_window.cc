#include "media/store/list_window.h"

#include <algorithm>

#include "base/text.h"

namespace manx::media {

bool ListWindow::Admits(std::int64_t created, const std::string& text) const {
  return created >= from && created <= to && std::ranges::all_of(keywords, [&](const std::string& word) {
           return Lowered(text).find(word) != std::string::npos;
         });
}

}  // namespace manx::media
