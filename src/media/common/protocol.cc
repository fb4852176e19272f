#include "media/common/protocol.h"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstdint>
#include <span>

namespace manx::media {
namespace {

constexpr std::uint32_t kMessageBytesMax = 64U << 20;
constexpr int kPatienceMillis = 100;

bool Fill(int socket, std::span<char> room, const std::function<bool()>& give_up) {
  while (!room.empty()) {
    if (give_up && give_up()) return false;
    pollfd wait{socket, POLLIN, 0};
    if (poll(&wait, 1, give_up ? kPatienceMillis : -1) <= 0) continue;
    const ssize_t got = recv(socket, room.data(), room.size(), 0);
    if (got == 0 || (got < 0 && errno != EINTR)) return false;
    if (got > 0) room = room.subspan(static_cast<std::size_t>(got));
  }
  return true;
}

}  // namespace

bool SendMessage(int socket, const Json& message) {
  std::string bytes = JsonText(message);
  const auto size = static_cast<std::uint32_t>(bytes.size());
  bytes.insert(0, reinterpret_cast<const char*>(&size), sizeof size);
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t sent = send(socket, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) rest.remove_prefix(static_cast<std::size_t>(sent));
  }
  return true;
}

std::optional<Json> ReceiveMessage(int socket, const std::function<bool()>& give_up) {
  std::uint32_t size = 0;
  if (!Fill(socket, {reinterpret_cast<char*>(&size), sizeof size}, give_up) || size > kMessageBytesMax)
    return std::nullopt;
  std::string bytes(size, '\0');
  if (!Fill(socket, bytes, give_up)) return std::nullopt;
  auto message = ReadJson(bytes);
  if (!message) return std::nullopt;
  return std::optional<Json>(std::in_place, std::move(*message));
}

}  // namespace manx::media
