#pragma once

#include <cstdint>
#include <string>

#include "media/common/json.h"

namespace manx::media {

// An upload, an import or a result.
struct File {
  // One that no step has made. `name` is the user's, and gets the content's extension if it has none.
  static File Original(std::string_view name, std::string blob, std::uint64_t size, std::string md5,
                       std::string_view mime);

  // Sets the type, and the extension of a name that has none.
  void SetMime(std::string_view type);
  // As the status and the variables show it, without its URLs.
  [[nodiscard]] Json Facts() const;

  std::string id;
  std::string name;
  std::string extension;
  std::string blob;  // The file's name in its Assembly's folder: a token, with ".ts" for a playlist's segments.
  std::uint64_t size = 0;
  std::string md5;
  std::string mime;  // Empty until it is known.
  Json meta = Json::object();
  bool probed = false;

  std::string field;
  std::string tus_id;
  std::string import_url;
  bool from_batch_import = false;
  std::string original_id;
  std::string original_name;
  std::string original_md5;
  std::string original_path = "/";

  // By the step that stored it: {"token"} for /file/store, and otherwise its URLs.
  Json places = Json::object();
};

// The stored form. nlohmann finds these by their names.
void to_json(Json& json, const File& value);
void from_json(const Json& json, File& value);

}  // namespace manx::media
