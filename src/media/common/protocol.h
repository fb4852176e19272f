// What the server and manx-encoder say to each other over a socket: JSON messages, each behind its 32-bit length.
//
// Request: {"folder", "pixels_max", "frames_max", "bytes_max", "tasks": [TASK]}. All tasks have the same first input.
// TASK:    {"robot", "parameters", "wishes", "inputs": [{"blob", "name", "role", "step", "id", "folder"}]}.
// Replies: any number of {"progress": 0 to 1}, then {"results": [RESULT]}, one for each task.
// RESULT:  {"files": [{"blob", "extension", "suffix", "mime", "size", "md5", "meta", "warning"}]} or {"code",
// "message"}.
//          A file without a blob stands for the input itself. An empty code means the robot's usual one.
#pragma once

#include <functional>
#include <optional>

#include "media/common/json.h"

namespace manx::media {

inline constexpr int kEncoderSocket = 3;
// The task that finds a file's type and metadata. No step can name it.
inline constexpr std::string_view kProbeRobot = "probe";
// The code of a task whose helper program was killed, so that another try may succeed.
inline constexpr std::string_view kKilledCode = "INTERNAL_COMMAND_ERROR";

bool SendMessage(int socket, const Json& message);
// Nothing when the other side has gone or talks nonsense, or when `give_up`, asked ten times a second, says so.
std::optional<Json> ReceiveMessage(int socket, const std::function<bool()>& give_up);

}  // namespace manx::media
