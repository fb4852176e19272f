// The parameters of /file/compress.
#pragma once

#include <string>

#include "media/spec/parameters.h"

namespace manx::media {

struct ArchiveSpec {
  static ArchiveSpec Read(Parameters& parameters) {
    ArchiveSpec spec{parameters.Choice("format", {"tar", "zip"}) == "zip", parameters.Flag("gzip", false),
                     -parameters.Int("compression_level", -9, 0, -6),
                     parameters.Choice("file_layout", {"advanced", "simple", "relative-path"}),
                     parameters.Text("password")};
    // The server fills these in: the name for the result, and the path for each input.
    parameters.Text("archive_name");
    parameters.Text("path");
    if (!spec.password.empty() && !spec.zip)
      parameters.Reject("password", "needs the format zip, since a tar cannot be locked");
    return spec;
  }

  bool zip = false;
  bool gzip = false;
  int level = 0;
  std::string layout;
  std::string password;
};

}  // namespace manx::media
