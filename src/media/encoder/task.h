// What every task of the encoder gets and gives.
//
// Unlike the server, the encoder fails by throwing, as libvips does; tasks.cc turns exceptions into results.
#pragma once

#include <filesystem>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "media/common/json.h"
#include "media/spec/geometry.h"
#include "media/spec/parameters.h"

namespace manx::media::encoder {

using Path = std::filesystem::path;

class TaskError : public std::runtime_error {
 public:
  // An empty code means the robot's usual one.
  explicit TaskError(const std::string& message, std::string_view fault_code = "")
      : runtime_error(message), code(fault_code) {}

  std::string code;
};

struct Context {
  // Throws when `frames` pictures of `size` pass a limit.
  void CheckSize(Size size, int frames = 1) const;
  // A new file's place.
  [[nodiscard]] Path NewBlob() const;

  Path folder;
  std::int64_t pixels_max = 0;
  int frames_max = 0;
  std::function<void(double share)> report_progress;
};

struct Input {
  Path path;
  std::string role;
  Json facts;  // As the request has them.
};

struct Task {
  template <typename Spec>
  Spec Read(Spec (*read)(Parameters&)) const {
    Parameters reader(parameters);
    return read(reader);
  }
  [[nodiscard]] bool Wishes(std::string_view wish) const { return Member(wishes, wish) == true; }
  // Null when no input has the role.
  [[nodiscard]] const Input* InputAs(std::string_view role) const;

  std::string robot;
  Json parameters;
  Json wishes;
  std::vector<Input> inputs;
};

struct Output {
  Path path;  // Empty for the input itself.
  std::string extension;
  std::string mime;
  Json meta = Json::object();
  std::string suffix;  // Of the name, before the extension.
  std::string warning;
};

using Outputs = std::vector<Output>;

// At most `bytes_max` from the start.
std::string ReadFile(const Path& path, std::size_t bytes_max = std::string::npos);
void WriteFile(const Path& path, std::string_view bytes);

template <typename T>
T OrThrow(Result<T> result) {
  if (!result) throw TaskError(result.error().message);
  return std::move(*result);
}

}  // namespace manx::media::encoder
