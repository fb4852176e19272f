#include "cql/connection.h"

#include <array>

namespace manx::cql {

Result<std::unique_ptr<Connection>> Connection::Open(const net::Address& address, const std::string& name,
                                                     const Config& config, const TlsContext& tls) {
  const std::string& certified = config.tls && !config.tls->server_name.empty() ? config.tls->server_name : name;
  MANX_ASSIGN(auto socket, Socket::Open(address, tls, certified, std::chrono::steady_clock::now() + config.timeout));
  std::unique_ptr<Connection> connection(new Connection(std::move(socket)));
  MANX_ASSIGN(Frame reply, connection->RoundTrip(Startup(), config.timeout));
  if (reply.opcode == Opcode::kAuthenticate) {
    if (config.user.empty()) return Fail(ErrorCode::kConflict, "it asks for a username and a password");
    MANX_ASSIGN(reply, connection->RoundTrip(PasswordResponse(config.user, config.password), config.timeout));
  }
  if (reply.opcode != Opcode::kReady && reply.opcode != Opcode::kAuthSuccess) return UnexpectedReply(reply);
  return connection;
}

Result<std::vector<Frame>> Connection::Exchange() {
  std::size_t sent = 0;
  for (std::size_t count = 1; count > 0 && sent < unsent_.size(); sent += count) {
    MANX_ASSIGN(count, socket_->Write(std::string_view(unsent_).substr(sent)));
  }
  unsent_.erase(0, sent);

  std::vector<Frame> frames;
  std::array<char, std::size_t{64} << 10> room;
  while (true) {
    const Result<std::size_t> count = socket_->Read(room);
    // A host says why it refuses, and then closes.
    if (!count && frames.empty()) return Failure(count.error());
    if (count.value_or(0) == 0) return frames;
    std::string_view rest = received_.append(room.data(), *count);
    while (true) {
      MANX_ASSIGN(std::optional<Frame> frame, Frame::Take(rest));
      if (!frame) break;
      frames.push_back(std::move(*frame));
    }
    received_.erase(0, received_.size() - rest.size());
  }
}

pollfd Connection::Interest() const {
  return {socket_->descriptor(), static_cast<short>(unsent_.empty() ? POLLIN : POLLIN | POLLOUT)};
}

Result<Frame> Connection::RoundTrip(const Frame& request, Duration wait) {
  Queue(request);
  for (const Deadline deadline = std::chrono::steady_clock::now() + wait;;) {
    MANX_ASSIGN(std::vector<Frame> frames, Exchange());
    if (!frames.empty()) return std::move(frames.front());
    if (pollfd interest = Interest(); !Await({&interest, 1}, deadline))
      return Fail(ErrorCode::kUnavailable, "it did not answer within {}", FormatDuration(wait));
  }
}

Result<const Prepared*> Connection::PreparedFor(const std::string& statement, Duration wait) {
  if (const auto known = prepared_.find(statement); known != prepared_.end()) return &known->second;
  MANX_ASSIGN(Prepared prepared, RoundTrip(Prepare(statement), wait).and_then(ReadPrepared));
  return &prepared_.emplace(statement, std::move(prepared)).first->second;
}

}  // namespace manx::cql
