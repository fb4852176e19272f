#include "net/event_cursor.h"

namespace manx::net {

std::string_view EventCursor::Next(bool stopping) {
  if (has_unsent() || ended_) return unsent_;
  EventChannel::News news = channel_->After(begun_);
  if (news.event != event_ && !stopping) {
    event_ = std::move(news.event);
    ++begun_;
    unsent_ = event_->Bytes(framed_);
  } else if (news.ended || stopping) {
    static const EventChannel::Chunk kLast("");
    ended_ = true;
    unsent_ = kLast.Bytes(framed_);
  }
  return unsent_;
}

void EventCursor::AddKeepAlive() {
  static const EventChannel::Chunk kComment(": keep-alive\n\n");
  unsent_ = kComment.Bytes(framed_);
}

}  // namespace manx::net
