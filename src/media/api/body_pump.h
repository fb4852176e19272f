#pragma once

#include <memory>

#include "media/api/desk.h"

namespace manx::media {

// Takes a streamed body on the desk's pool, one piece at a time, so that a slow disk slows the sender down.
class BodyPump : public std::enable_shared_from_this<BodyPump> {
 public:
  BodyPump(const Desk& at, net::StreamedExchangePtr streamed)
      : desk(at), exchange(std::move(streamed)), request(exchange->request()) {}
  virtual ~BodyPump() = default;

  void Start();

 protected:
  virtual Outcome<> Begin() = 0;
  virtual Outcome<> Take(std::string_view piece) = 0;
  virtual Outcome<net::Response> Finish() = 0;
  // After any failure, also the sender's. Gives the reply, for a sender who is still there.
  virtual net::Response Abandon(const Fault& fault) = 0;

  const Desk& desk;
  const net::StreamedExchangePtr exchange;
  const net::Request& request;

 private:
  void Continue(const Outcome<>& last);
  void OnPiece(const Result<Buffer>& piece);
};

}  // namespace manx::media
