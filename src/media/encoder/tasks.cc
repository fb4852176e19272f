#include "media/encoder/tasks.h"

#include <fcntl.h>
#include <magic.h>
#include <unistd.h>

#include <array>

#include "base/text.h"
#include "media/common/crypto.h"
#include "media/common/formats.h"
#include "media/common/protocol.h"
#include "media/encoder/archive.h"
#include "media/encoder/av/av_input.h"
#include "media/encoder/av/thumbs.h"
#include "media/encoder/av/transcode.h"
#include "media/encoder/image/image_tasks.h"
#include "media/encoder/image/optimize.h"

namespace manx::media::encoder {
namespace {

std::string MimeOf(const Path& path) {
  const std::string head = ReadFile(path, 1 << 20);
  if (const Format* format = Sniff(head)) return std::string(format->mime);
  static magic_set* const kMagic = [] {
    magic_set* magic = magic_open(MAGIC_MIME_TYPE | MAGIC_NO_CHECK_COMPRESS | MAGIC_NO_CHECK_ELF);
    magic_load(magic, nullptr);
    return magic;
  }();
  const char* mime = head.empty() ? nullptr : magic_buffer(kMagic, head.data(), head.size());
  return std::string(mime == nullptr ? kUnknownMime : mime);
}

Outputs Probe(const Task& task, ImageTasks& images) {
  const Path& path = task.inputs.front().path;
  Output same{.mime = MimeOf(path)};
  if (task.Wishes("nothing")) return {same};
  if (IsReadablePicture(same.mime)) {
    same.meta = images.Describe(task);
  } else if (KindOf(same.mime) == "video" || KindOf(same.mime) == "audio") {
    // Of the formats that only libmagic knows, some are not read here. That is no fault of the file's.
    if (Sniff(ReadFile(path, kSniffedBytes)) == nullptr && !AvInput::HasKnownContainer(path)) return {same};
    const AvInput input(path);
    same.meta = input.Describe();
    // These containers look the same with a picture and without.
    if (input.video() == nullptr && (same.mime == "video/mp4" || same.mime == "video/webm"))
      same.mime.replace(0, 5, "audio");
  }
  return {same};
}

Outputs Run(const Context& context, const Task& task, ImageTasks& images) {
  if (task.robot == kProbeRobot) return Probe(task, images);
  if (task.robot == "/file/compress") return Compress(context, task);
  if (std::filesystem::file_size(task.inputs.front().path) == 0)
    throw TaskError("the file is empty", "INVALID_INPUT_ERROR");
  if (task.robot == "/image/resize") return images.Resize(task);
  if (task.robot == "/image/placeholder") return images.Placeholder(task);
  if (task.robot == "/image/optimize") return Optimize(context, task);
  if (task.robot == "/video/thumbs") return Thumbs(context, task);
  if (task.robot == "/video/encode") return EncodeVideo(context, task);
  if (task.robot == "/audio/encode") return EncodeAudio(context, task);
  throw TaskError("this manx-encoder lacks the robot; install the one that came with manx");
}

// Also syncs the file.
Json Deliver(const Output& output) {
  Json file{{"mime", output.mime},
            {"meta", output.meta},
            {"extension", output.extension},
            {"suffix", output.suffix},
            {"warning", output.warning}};
  if (output.path.empty()) return file;
  const int descriptor = open(output.path.c_str(), O_RDONLY | O_CLOEXEC);
  Digest md5("md5");
  std::uint64_t size = 0;
  std::array<char, 64 << 10> piece;
  ssize_t got = 0;
  while ((got = read(descriptor, piece.data(), piece.size())) > 0) {
    md5.Add({piece.data(), static_cast<std::size_t>(got)});
    size += static_cast<std::uint64_t>(got);
  }
  const int error = got == 0 && fdatasync(descriptor) == 0 ? 0 : errno;
  close(descriptor);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot write the result");
  file.update({{"blob", output.path.filename()}, {"size", size}, {"md5", md5.Hex()}});
  return file;
}

// Libraries name the server's own files, and may go on for many lines.
Json Failed(const Context& context, std::string_view code, std::string message) {
  const std::string folder = context.folder.string() + "/";
  for (std::size_t at = 0; (at = message.find(folder)) != std::string::npos;)
    message.replace(at, folder.size() + kTokenBytes, "the file");
  message = Trim(message.substr(0, 500));
  for (std::size_t at = 0; (at = message.find('\n')) != std::string::npos;) message.replace(at, 1, "; ");
  return {{"code", code}, {"message", message}};
}

Json Attempt(const Context& context, const Task& task, ImageTasks& images) {
  try {
    Json files = Json::array();
    for (const Output& output : Run(context, task, images)) files.push_back(Deliver(output));
    return {{"files", std::move(files)}};
  } catch (const TaskError& error) {
    return Failed(context, error.code, error.what());
  } catch (const std::bad_alloc&) {
    return Failed(context, "", "it needs more memory than media.encoder_memory_max");
  } catch (const std::exception& exception) {
    Json failure = Failed(context, "", exception.what());
    vips_error_clear();
    return failure;
  }
}

}  // namespace

Json RunTasks(const Json& request, const std::function<void(double)>& report_progress) {
  const Context context{TextOf(request, "folder"), request.at("pixels_max"), request.at("frames_max"), report_progress};
  std::vector<Task> tasks;
  for (const Json& each : request.at("tasks")) {
    Task& task = tasks.emplace_back(Task{TextOf(each, "robot"), Member(each, "parameters"), Member(each, "wishes")});
    for (const Json& input : each.at("inputs")) {
      task.inputs.push_back({context.folder / TextOf(input, "blob"), TextOf(input, "role"), input});
    }
  }
  vips_error_clear();
  ImageTasks images(context, tasks);
  Json results = Json::array();
  for (const std::size_t i : images.BestOrder()) results[i] = Attempt(context, tasks[i], images);
  return results;
}

}  // namespace manx::media::encoder
