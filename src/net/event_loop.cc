#include "net/event_loop.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "base/check.h"
#include "base/logging.h"
#include "base/threads.h"
#include "net/tls.h"

namespace manx::net {
namespace {

using Steady = std::chrono::steady_clock;

constexpr std::size_t kEventsInATurn = 64;
constexpr std::chrono::milliseconds kSleepMax = std::chrono::minutes(1);

thread_local const void* current_loop = nullptr;

class Descriptor {
 public:
  // Throws when `number` is a call's failure.
  Descriptor(int number, const char* what) : number_(number) {
    if (number < 0) throw std::system_error(errno, std::generic_category(), what);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { Close(); }

  // Negative once closed.
  [[nodiscard]] int number() const { return number_; }
  void Close() {
    if (number_ >= 0) close(std::exchange(number_, -1));
  }

 private:
  int number_;
};

template <typename Task>
void RunGuarded(const Task& task) {
  try {
    task();
  } catch (const std::exception& exception) {
    LogWarning("a task on an event loop failed: {}", exception.what());
  }
}

}  // namespace

// A turn of the loop first reads from every ready socket, and only then calls their owners. So no owner can destroy a
// socket that the kernel's list still names.
struct EventLoop::State {
  // A wait that has ended. `owner` keeps `socket` alive.
  struct Ended {
    Socket::State* socket;
    std::uint64_t cancels;
    std::shared_ptr<Socket::Owner> owner;
    std::optional<std::size_t> bytes_read;
  };

  void Watch(int descriptor, std::uint32_t events, Socket::State* socket) const {
    epoll_event event{.events = events, .data = {.ptr = socket}};
    if (epoll_ctl(poller.number(), EPOLL_CTL_ADD, descriptor, &event) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot watch a socket");
    }
  }

  void Run() {
    current_loop = this;
    while (!stopped) {
      Poll(RunTimers());
      CallOwners();
      RunPosted();
    }
  }

  // Gives the time until the next one.
  std::chrono::milliseconds RunTimers() {
    const Steady::time_point now = Steady::now();
    while (!timers.empty() && timers.begin()->first < now) RunGuarded(timers.extract(timers.begin()).mapped());
    if (timers.empty()) return kSleepMax;
    return std::clamp(std::chrono::ceil<std::chrono::milliseconds>(timers.begin()->first - now), {}, kSleepMax);
  }

  void Poll(std::chrono::milliseconds patience);
  void CallOwners();

  void RunPosted() {
    if (!has_posted) return;
    {
      const std::scoped_lock lock(mutex);
      running.swap(posted);
      has_posted = false;
    }
    for (auto& task : running) RunGuarded(std::exchange(task, nullptr));
    running.clear();
  }

  const Descriptor poller{epoll_create1(EPOLL_CLOEXEC), "cannot make an event loop"};
  const Descriptor bell{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot make an event loop"};
  std::vector<Ended> ended;
  std::vector<Ended> calling;
  std::multimap<Steady::time_point, std::function<void()>> timers;

  std::mutex mutex;
  std::vector<std::function<void()>> posted;  // Under `mutex`.
  std::atomic<bool> has_posted = false;       // Written under `mutex`.
  std::vector<std::function<void()>> running;

  std::atomic<bool> stopped = false;
  std::thread thread;
};

// The kernel reports a state for as long as it holds, so no read is tried in vain. A socket stays watched between two
// reads, which spares a system call, until it is reported with nobody waiting.
struct Socket::State {
  State(EventLoop::State& own_loop, int number) : loop(own_loop), descriptor(number, "cannot watch a socket") {
    loop.Watch(number, watched, this);
  }
  ~State() { Close(); }

  void WatchFor(std::uint32_t events) {
    if (events == watched) return;
    watched = events;
    // A hang-up is reported whatever is asked for; this way, only once.
    epoll_event event{.events = events != 0 ? events : EPOLLONESHOT, .data = {.ptr = this}};
    MANX_CHECK(epoll_ctl(loop.poller.number(), EPOLL_CTL_MOD, descriptor.number(), &event) == 0);
  }

  void AwaitInput(std::optional<std::span<char>> into, std::shared_ptr<Owner> owner) {
    room = into;
    reader = std::move(owner);
    if (descriptor.number() < 0) return End(reader, room ? std::optional<std::size_t>(0) : std::nullopt);
    if (tls && tls->has_unread()) return Decrypt();
    WatchFor(watched | reader_needs);
  }

  void OnEvents(std::uint32_t events) {
    constexpr std::uint32_t kFailed = EPOLLERR | EPOLLHUP;
    const bool writable = writer && (events & (writer_needs | kFailed)) != 0;
    const bool readable = reader && (events & (reader_needs | kFailed)) != 0;
    if (writable) End(writer, std::nullopt);
    if (readable && tls) return Decrypt();
    if (readable) return room ? Receive() : End(reader, std::nullopt);
    WatchForWaiters();
  }

  void WatchForWaiters() { WatchFor((reader ? reader_needs : 0) | (writer ? writer_needs : 0)); }

  void Receive() {
    const ssize_t bytes = recv(descriptor.number(), room->data(), room->size(), MSG_DONTWAIT);
    if (bytes < 0 && (errno == EAGAIN || errno == EINTR)) return;
    End(reader, static_cast<std::size_t>(std::max<ssize_t>(bytes, 0)));
  }

  void Decrypt() {
    if (!room) return End(reader, std::nullopt);
    const TlsSession::Step step = tls->Read(*room);
    reader_needs = step.need == TlsSession::Need::kWritable ? EPOLLOUT : EPOLLIN;
    step.need == TlsSession::Need::kNothing ? End(reader, step.bytes) : WatchForWaiters();
  }

  void End(std::shared_ptr<Owner>& owner, std::optional<std::size_t> bytes_read) {
    loop.ended.push_back({this, cancels, std::move(owner), bytes_read});
  }

  // The owners are let go later, since one of them is the caller.
  void Cancel() {
    if (reader) End(reader, std::nullopt);
    if (writer) End(writer, std::nullopt);
    ++cancels;
  }

  void Close() {
    // To close is not enough while a child process that is starting holds a copy.
    if (descriptor.number() >= 0) epoll_ctl(loop.poller.number(), EPOLL_CTL_DEL, descriptor.number(), nullptr);
    descriptor.Close();
  }

  EventLoop::State& loop;
  Descriptor descriptor;
  std::uint32_t watched = EPOLLIN;
  std::unique_ptr<TlsSession> tls;
  // A handshake may have to write for a reader, and to read for a writer.
  std::uint32_t reader_needs = EPOLLIN;
  std::uint32_t writer_needs = EPOLLOUT;
  std::shared_ptr<Owner> reader;
  std::optional<std::span<char>> room;  // Absent when the reader only waits.
  std::shared_ptr<Owner> writer;
  std::uint64_t cancels = 0;  // A wait that ended before the latest one gets no call.
};

void EventLoop::State::Poll(std::chrono::milliseconds patience) {
  std::array<epoll_event, kEventsInATurn> events;
  const int timeout_ms = has_posted || !ended.empty() ? 0 : static_cast<int>(patience.count());
  const int count = epoll_wait(poller.number(), events.data(), events.size(), timeout_ms);
  MANX_CHECK(count >= 0 || errno == EINTR);
  for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(std::max(count, 0)))) {
    if (event.data.ptr != nullptr) static_cast<Socket::State*>(event.data.ptr)->OnEvents(event.events);
  }
}

void EventLoop::State::CallOwners() {
  calling.swap(ended);
  for (const Ended& wait : calling) {
    if (wait.cancels != wait.socket->cancels) continue;
    RunGuarded([&wait] { wait.bytes_read ? wait.owner->OnRead(*wait.bytes_read) : wait.owner->OnReady(); });
  }
  calling.clear();
}

EventLoop::EventLoop(const std::string& name) : state_(std::make_unique<State>()) {
  // Each ring is an edge, so the bell need not be read.
  state_->Watch(state_->bell.number(), EPOLLIN | EPOLLET, nullptr);
  state_->ended.reserve(2 * kEventsInATurn);
  state_->calling.reserve(2 * kEventsInATurn);
  state_->thread = std::thread([state = state_.get(), name] {
    BecomeThread(ThreadKind::kLoop, name.c_str());
    state->Run();
  });
}

EventLoop::~EventLoop() { Stop(); }  // NOLINT(bugprone-exception-escape): only when memory has run out.

void EventLoop::Post(std::function<void()> task) {
  if (state_->stopped) return;
  std::unique_lock lock(state_->mutex);
  state_->posted.push_back(std::move(task));
  const bool first = !state_->has_posted.exchange(true);
  lock.unlock();
  if (first && !IsCurrent()) eventfd_write(state_->bell.number(), 1);
}

bool EventLoop::IsCurrent() const { return current_loop == state_.get(); }

void EventLoop::After(Duration delay, std::function<void()> task) {
  state_->timers.emplace(Steady::now() + delay, std::move(task));
}

void EventLoop::Stop() {
  if (!state_->thread.joinable()) return;
  Post([this] { state_->stopped = true; });
  state_->thread.join();
}

Socket::Socket(EventLoop& loop, int descriptor) : state_(std::make_unique<State>(*loop.state_, descriptor)) {}

Socket::~Socket() = default;

void Socket::Encrypt(std::unique_ptr<TlsSession> session) { state_->tls = std::move(session); }

bool Socket::is_encrypted() const { return state_->tls != nullptr; }

void Socket::Read(std::span<char> room, std::shared_ptr<Owner> owner) { state_->AwaitInput(room, std::move(owner)); }

void Socket::AwaitReadable(std::shared_ptr<Owner> owner) { state_->AwaitInput(std::nullopt, std::move(owner)); }

void Socket::AwaitWritable(std::shared_ptr<Owner> owner) {
  state_->writer = std::move(owner);
  if (state_->descriptor.number() < 0) return state_->End(state_->writer, std::nullopt);
  state_->WatchFor(state_->watched | state_->writer_needs);
}

void Socket::Cancel() { state_->Cancel(); }

std::optional<std::size_t> Socket::Write(std::string_view first, std::string_view second) {
  if (state_->tls) {
    const TlsSession::Step step = state_->tls->Write(first, second);
    state_->writer_needs = step.need == TlsSession::Need::kReadable ? EPOLLIN : EPOLLOUT;
    return step.ended ? std::nullopt : std::optional(step.bytes);
  }
  std::array<iovec, 2> parts{
      {{const_cast<char*>(first.data()), first.size()}, {const_cast<char*>(second.data()), second.size()}}};
  const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  const int descriptor = state_->descriptor.number();
  constexpr int kFlags = MSG_NOSIGNAL | MSG_DONTWAIT;
  const ssize_t sent =
      second.empty() ? send(descriptor, first.data(), first.size(), kFlags) : sendmsg(descriptor, &message, kFlags);
  if (sent >= 0) return static_cast<std::size_t>(sent);
  if (errno == EAGAIN || errno == EINTR) return 0;
  return std::nullopt;
}

void Socket::EndWrites() {
  if (state_->tls) state_->tls->Finish();
  shutdown(state_->descriptor.number(), SHUT_WR);
}

void Socket::Close() {
  // The session goes now, since it knows the descriptor's number, which another socket may get.
  if (const auto tls = std::move(state_->tls)) tls->Finish();
  state_->Cancel();
  state_->Close();
}

void Socket::Reset() {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  setsockopt(state_->descriptor.number(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  Close();
}

}  // namespace manx::net
