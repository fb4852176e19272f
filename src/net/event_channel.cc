#include "net/event_channel.h"

#include <fmt/format.h>

#include <ranges>
#include <utility>
#include <vector>

#include "net/event_loop.h"

namespace manx::net {
namespace {

// Each writes to its socket, so requests get a turn between slices of this many.
constexpr std::size_t kReadersPerTurn = 8;

using Readers = std::vector<std::weak_ptr<EventChannel::Reader>>;

void Wake(EventLoop& loop, const std::shared_ptr<Readers>& readers) {
  for (std::size_t i = 0; i < kReadersPerTurn && !readers->empty(); ++i) {
    if (const auto reader = readers->back().lock()) reader->OnNews();
    readers->pop_back();
  }
  if (!readers->empty()) loop.Post([&loop, readers] { Wake(loop, readers); });
}

std::string EventText(std::string_view name, std::string_view data) {
  std::string text = name.empty() ? "" : fmt::format("event: {}\n", name);
  while (true) {
    const std::size_t end = data.find_first_of("\r\n");
    text.append("data: ").append(data.substr(0, end)).push_back('\n');
    if (end == std::string_view::npos) return text += '\n';
    data.remove_prefix(end + (data.substr(end).starts_with("\r\n") ? 2 : 1));
  }
}

}  // namespace

EventChannel::Chunk::Chunk(std::string_view text) : bytes_(fmt::format("{:x}\r\n{}\r\n", text.size(), text)) {}

std::string_view EventChannel::Chunk::Bytes(bool framed) const {
  const std::string_view bytes = bytes_;
  return framed ? bytes : bytes.substr(0, bytes.size() - 2).substr(bytes.find('\n') + 1);
}

void EventChannel::Publish(std::string_view name, std::string_view data) {
  auto event = std::make_shared<const Chunk>(EventText(name, data));
  const std::scoped_lock lock(mutex_);
  news_.event.swap(event);
  PostNews();
}

void EventChannel::Append(std::string_view name, std::string_view data, std::string_view id) {
  auto event = std::make_shared<const Chunk>((id.empty() ? "" : fmt::format("id: {}\n", id)) + EventText(name, data));
  const std::scoped_lock lock(mutex_);
  appended_.push_back(event);
  news_.event = std::move(event);
  PostNews();
}

void EventChannel::End() {
  const std::scoped_lock lock(mutex_);
  news_.ended = true;
  PostNews();
}

void EventChannel::PostNews() {
  for (EventLoop* loop : std::views::keys(readers_)) {
    loop->Post([self = shared_from_this(), loop] {
      const auto readers = std::make_shared<Readers>();
      {
        const std::scoped_lock lock(self->mutex_);
        const auto found = self->readers_.find(loop);
        if (found == self->readers_.end()) return;
        for (const auto& reader : std::views::values(found->second)) readers->push_back(reader);
      }
      Wake(*loop, readers);
    });
  }
}

EventChannel::News EventChannel::After(std::size_t count) const {
  const std::scoped_lock lock(mutex_);
  return count < appended_.size() ? News{appended_[count], news_.ended} : news_;
}

void EventChannel::Join(EventLoop& loop, const std::shared_ptr<Reader>& reader) {
  const std::scoped_lock lock(mutex_);
  readers_[&loop].emplace(reader.get(), reader);
}

void EventChannel::Leave(EventLoop& loop, const Reader* reader) {
  const std::scoped_lock lock(mutex_);
  auto& readers = readers_[&loop];
  readers.erase(reader);
  if (readers.empty()) readers_.erase(&loop);
}

}  // namespace manx::net
