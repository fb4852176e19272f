#include "rank/trees/model_text.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "base/text.h"

namespace manx::rank {
namespace {

using namespace std::string_view_literals;

Status RequireJsonObject(std::string_view text) {
  if (text.empty()) return InvalidArgument("the file is empty");
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    return InvalidArgument("the file is UTF-16; save it as UTF-8");
  }
  if (text.starts_with("\x1F\x8B")) return InvalidArgument("the file is compressed with gzip; unpack it");
  if (text.starts_with("version https://git-lfs")) {
    return InvalidArgument("the file is a Git LFS pointer; fetch the model with git lfs pull");
  }
  // In UBJSON, an object goes on with the type of its first key's length, or with a count.
  if (text.size() > 1 && text[0] == '{' && "LlIiU#$"sv.find(text[1]) != std::string_view::npos) {
    return InvalidArgument("the file is UBJSON, XGBoost's binary format; {}", kHowToSaveJson);
  }
  if (text.starts_with('[') || text.starts_with("booster[")) {
    return InvalidArgument("the file is from dump_model(), which leaves out the objective and the base score; {}",
                           kHowToSaveJson);
  }
  if (text.starts_with('\x80')) return InvalidArgument("the file is a Python pickle; {}", kHowToSaveJson);
  if (!text.starts_with('{')) return InvalidArgument("the file is not JSON; {}", kHowToSaveJson);
  return {};
}

}  // namespace

Result<std::string> ReadModelFile(const std::filesystem::path& file) {
  const auto unreadable = [](std::error_code error) {
    return InvalidArgument("cannot read the model: {}", error.message());
  };
  // This also fails on a folder, and on a pipe, which could keep its reader waiting for ever.
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(file, error);
  if (error) return unreadable(error);
  if (size > kModelBytesMax) return InvalidArgument("the model has {} bytes; the limit is {}", size, kModelBytesMax);

  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> input(std::fopen(file.c_str(), "rbe"), std::fclose);
  if (!input) return unreadable({errno, std::generic_category()});
  std::string bytes(size, '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), input.get()));
  if (std::ferror(input.get()) != 0) return unreadable({errno, std::generic_category()});
  return bytes;
}

Result<std::string> ToStrictJson(std::string_view bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  const std::string_view text = Trim(bytes);
  MANX_TRY(RequireJsonObject(text));

  std::string strict;
  strict.reserve(text.size());
  std::size_t copied = 0;
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    static constexpr std::array kWords{"NaN"sv, "Infinity"sv, "-Infinity"sv};
    const auto* word = std::ranges::find_if(kWords, [&](auto w) { return rest[0] == w[0] && rest.starts_with(w); });
    if (word == kWords.end()) {
      at = (rest[0] == '"' ? ClosingQuote(text, at) : at) + 1;
      continue;
    }
    strict.append(text.substr(copied, at - copied)).append("\"").append(*word).append("\"");
    at += word->size();
    copied = at;
  }
  strict.append(text.substr(copied));
  return strict;
}

}  // namespace manx::rank
