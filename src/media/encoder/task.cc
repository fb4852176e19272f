#include "media/encoder/task.h"

#include <algorithm>
#include <fstream>
#include <system_error>

#include "media/common/crypto.h"

namespace manx::media::encoder {

void Context::CheckSize(Size size, int frames) const {
  if (frames > frames_max)
    throw TaskError(fmt::format("it has {} frames, and media.frames_max is {}", frames, frames_max));
  if (size.pixels() <= pixels_max / frames) return;
  throw TaskError(fmt::format("{}x{} pixels{} are more than media.pixels_max, which is {}", size.width, size.height,
                              frames > 1 ? fmt::format(" in each of {} frames", frames) : "", pixels_max));
}

Path Context::NewBlob() const { return folder / RandomToken(); }

const Input* Task::InputAs(std::string_view role) const {
  const auto found = std::ranges::find(inputs, role, &Input::role);
  return found == inputs.end() ? nullptr : &*found;
}

std::string ReadFile(const Path& path, std::size_t bytes_max) {
  std::string bytes(std::min<std::size_t>(std::filesystem::file_size(path), bytes_max), '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes))) {
    throw std::system_error(errno, std::generic_category(), "cannot read a file");
  }
  return bytes;
}

void WriteFile(const Path& path, std::string_view bytes) {
  if (!(std::ofstream(path, std::ios::binary) << bytes).flush()) {
    throw std::system_error(errno, std::generic_category(), "cannot write the result");
  }
}

}  // namespace manx::media::encoder
