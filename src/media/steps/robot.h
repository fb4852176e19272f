#pragma once

#include <string_view>
#include <vector>

#include "media/files/file.h"
#include "media/spec/parameters.h"

namespace manx::media {

struct Work;

// Jobs of one lane never wait for another's, so a long transcode holds up no thumbnail.
enum class Lane { kPictures, kTranscodes, kTransfers, kDisk };
inline constexpr std::size_t kLanes = 4;

struct Robot {
  enum class Role {
    kUpload,
    kImport,
    kMake,   // Gives new files.
    kPass,   // Gives its input, with more metadata, or nothing.
    kStore,  // Gives its input, with a new place.
  };

  std::string_view name;
  std::string_view validation_code;
  std::string_view failure_code;
  Role role = Role::kMake;
  Lane lane = Lane::kPictures;
  void (*check)(Parameters&) = nullptr;
  // Null for a robot of the encoder's.
  Outcome<std::vector<File>> (*run)(const Work&) = nullptr;
  std::vector<std::string_view> kinds;       // Of the files that it takes; empty for all.
  std::vector<std::string_view> side_roles;  // The values of `as` that mark an input as a second one.
  bool bundles = false;                      // Whether one job can take many files.
  bool shares_decode = false;
  // Reshapes a step's parameters before any variable is filled in. It may be null.
  void (*arrange)(Json& parameters) = nullptr;
  // Unless it is null, a job takes all the files of one original, probed, and this adds to its variables.
  void (*add_results)(const Work& work, Json& scope) = nullptr;
};

}  // namespace manx::media
