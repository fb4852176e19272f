#include "media/api/body_pump.h"

namespace manx::media {

void BodyPump::Start() {
  net::Offload(desk.pool, exchange, [self = shared_from_this()] { self->Continue(self->Begin()); });
}

void BodyPump::Continue(const Outcome<>& last) {
  if (!last) return exchange->Reply(Abandon(last.error()));
  exchange->ReadPiece([self = shared_from_this()](Result<Buffer> piece) {
    const auto held = std::make_shared<Result<Buffer>>(std::move(piece));
    // The queue has room for every connection, so this fails only when the server stops.
    if (const Status queued = self->desk.pool.Submit([self, held] { self->OnPiece(*held); }); !queued)
      self->exchange->Fail(queued.error());
  });
}

void BodyPump::OnPiece(const Result<Buffer>& piece) {
  if (!piece) {
    Abandon({std::string(kAborted), "The request broke off: " + piece.error().message});
  } else if (!piece->empty()) {
    Continue(Take(piece->view()));
  } else {
    auto response = Finish();
    exchange->Reply(response ? std::move(*response) : Abandon(response.error()));
  }
}

}  // namespace manx::media
