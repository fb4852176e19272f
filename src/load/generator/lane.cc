#include "load/generator/lane.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <thread>

#include "base/cpu_time.h"
#include "base/threads.h"

namespace manx::load {
namespace {

constexpr std::size_t kReadBytes = 64 << 10;
constexpr Nanos kSleepMax = std::chrono::milliseconds(100);
constexpr Nanos kLastChance = std::chrono::seconds(1);
constexpr Nanos kNapMax = std::chrono::milliseconds(3);
constexpr Nanos kLeadMax = std::chrono::milliseconds(1);
constexpr int kServiceOverLead = 10;
// Sockets' buffers hold this much without a read.
constexpr std::size_t kShortReplyBytesMax = 32 << 10;
// Of requests counted or sent in a row. Replies must be read on time even when the rate is out of reach.
constexpr int kCountedInTurnMax = 65'536;
constexpr int kSentInTurnMax = 256;

// `patience` is below a second.
std::span<const epoll_event> Wait(int poller, std::span<epoll_event> room, Nanos patience) {
  const timespec time{.tv_nsec = patience.count()};
  int count = epoll_pwait2(poller, room.data(), static_cast<int>(room.size()), &time, nullptr);
  if (count < 0 && errno != EINTR) {
    // Before Linux 5.11, epoll counts only milliseconds.
    pollfd wait{poller, POLLIN, 0};
    ppoll(&wait, 1, &time, nullptr);
    count = epoll_wait(poller, room.data(), static_cast<int>(room.size()), 0);
  }
  return room.first(static_cast<std::size_t>(std::max(count, 0)));
}

std::string FaultOf(const RequestKind& kind, const ReplyReader& reply) {
  const int status = reply.status();
  if (kind.statuses.empty() ? status >= 400 : std::ranges::find(kind.statuses, status) == kind.statuses.end())
    return fmt::format("status {}", status);
  return reply.body().find(kind.contains) == std::string_view::npos ? "the body lacks the expected text" : "";
}

}  // namespace

Lane::Lane(const Workload& workload, const Target& target, Share share, std::size_t connections_max)
    : workload_(workload),
      schedule_(workload.schedule()),
      target_(target),
      stride_(share.stride),
      connections_max_(connections_max),
      poller_(epoll_create1(EPOLL_CLOEXEC)),
      timeout_(workload.plan().timeout),
      next_(share.first),
      due_(share.first),
      end_(schedule_.size()),
      room_(kReadBytes) {}

Lane::~Lane() { close(poller_); }

Tally Lane::Take() {
  const std::lock_guard lock(mutex_);
  return std::exchange(published_, {});
}

Status Lane::Run(Instant zero) {
  if (poller_ < 0) return Fail(ErrorCode::kIo, "the generator has run out of file descriptors");
  BecomeThread(ThreadKind::kLoop, "load");
  prctl(PR_SET_TIMERSLACK, 1);
  zero_ = zero;
  published_at_ = cpu_noted_at_ = Now();
  std::array<epoll_event, 1024> events;
  for (std::span<const epoll_event> ready;;) {
    if (stopping_) {
      end_ = std::min(end_, due_);
      last_moment_ = std::min(last_moment_, Now() + kLastChance);
    }
    for (const epoll_event& event : ready) OnEvents(*static_cast<Connection*>(event.data.ptr), event.events);
    const Nanos now = Now();
    NoteDue(now);
    Expire(now);
    SendWaiting();
    const bool done = next_ >= end_ && busy_.empty();
    Publish(now, done);
    if (done) return {};
    Nanos patience = std::clamp(NextEvent() - Now(), Nanos::zero(), kSleepMax);
    if (MayNap(patience)) std::this_thread::sleep_for(std::exchange(patience, Nanos::zero()));
    ready = Wait(poller_, events, patience);
  }
}

bool Lane::MayNap(Nanos patience) const {
  return patience <= kNapMax && has_stamps_ && !has_long_transfers_ && !has_waiting() && dialling_.empty();
}

Nanos Lane::ArrivalOf(const Connection& connection) {
  const auto arrival = connection.transport.arrival();
  has_stamps_ = arrival.has_value();
  const Nanos age = arrival ? std::chrono::system_clock::now().time_since_epoch() - *arrival : Nanos::zero();
  const Nanos now = Now();
  // The machine's clock may have been set meanwhile.
  return age < Nanos::zero() || now - age < connection.since ? now : now - age;
}

Nanos Lane::NextEvent() const {
  Nanos next = due_ < end_ ? schedule_.TimeOf(due_) : schedule_.end() + timeout_;
  if (has_waiting())
    next = std::min(next, schedule_.TimeOf(next_) + (idle_.empty() && !WantsConnection() ? timeout_ : Nanos::zero()));
  return busy_.empty() ? next : std::min(next, busy_.front().planned + timeout_);
}

bool Lane::WantsConnection() const { return open() < connections_max_ && dialling_.size() < (due_ - next_) / stride_; }

void Lane::NoteDue(Nanos now) {
  const Nanos horizon = now + std::min(fastest_.value_or(Nanos::zero()) / kServiceOverLead, kLeadMax);
  for (int count = 0; due_ < end_ && count < kCountedInTurnMax; due_ += stride_, ++count) {
    const Nanos planned = schedule_.TimeOf(due_);
    if (planned > horizon) return;
    ++tally_.effort.unfinished;
    if (planned < Nanos::zero()) continue;
    tally_.effort.lag.Record(now - planned);
    if (busy_.size() + (due_ - next_) / stride_ >= connections_max_) ++tally_.effort.held_back;
  }
}

void Lane::Publish(Nanos now, bool is_last) {
  if (!is_last && now - published_at_ < kSleepMax) return;
  published_at_ = now;
  if (const Nanos passed = now - cpu_noted_at_; is_last || passed >= std::chrono::seconds(1)) {
    const Nanos cpu = ThreadCpuTime();
    tally_.effort.cpu = cpu - std::exchange(cpu_noted_, cpu);
    if (passed > kSleepMax && now > Nanos::zero()) tally_.effort.busiest = Seconds(tally_.effort.cpu) / Seconds(passed);
    cpu_noted_at_ = now;
  }
  const std::lock_guard lock(mutex_);
  published_.Add(std::exchange(tally_, {}));
}

void Lane::Expire(Nanos now) {
  const bool is_over = now >= last_moment_;
  const char* cause = is_over ? "no reply when the run was stopped" : "timeout";
  while (!busy_.empty() && (is_over || busy_.front().planned + timeout_ <= now)) Drop(busy_.front(), cause, now);
  for (int count = 0;
       has_waiting() && count < kCountedInTurnMax && (is_over || schedule_.TimeOf(next_) + timeout_ <= now); ++count) {
    FailWaiting(is_over ? cause : "timeout before it could be sent", now);
  }
  while (!dialling_.empty() && dialling_.front().since + timeout_ <= now) {
    address_ = (dialling_.front().address + 1) % target_.addresses.size();
    dialling_.pop_front();
  }
}

void Lane::SendWaiting() {
  for (int count = 0; has_waiting() && !idle_.empty() && count < kSentInTurnMax; ++count) {
    // The one used last is the least likely to have been closed by the server.
    Connection& connection = idle_.back();
    Move(connection, busy_);
    connection.kind = workload_.KindOf(next_);
    connection.planned = schedule_.TimeOf(next_);
    connection.unsent = workload_.Render(connection.kind, next_, connection.request);
    next_ += stride_;
    const RequestKind& kind = workload_.plan().requests[connection.kind];
    connection.reply.Begin(kind.method == "HEAD", !kind.contains.empty());
    connection.since = Now();
    if (const Status written = Write(connection); !written) Drop(connection, written.error().message, Now());
  }
  for (int count = 0; idle_.empty() && WantsConnection() && count < kSentInTurnMax; ++count) Dial(address_, 0);
}

void Lane::Move(Connection& connection, Connections& to) {
  to.splice(to.end(), *std::exchange(connection.home, &to), connection.place);
}

void Lane::Watch(Connection& connection, int operation) const {
  epoll_event event{.events = EPOLLET | EPOLLIN | EPOLLRDHUP | (connection.awaits_room ? EPOLLOUT : 0U),
                    .data = {.ptr = &connection}};
  epoll_ctl(poller_, operation, connection.transport.descriptor(), &event);
}

void Lane::Dial(std::size_t address, std::size_t addresses_tried) {
  Connection& connection = dialling_.emplace_back();
  connection.home = &dialling_;
  connection.place = std::prev(dialling_.end());
  connection.address = address;
  connection.addresses_tried = addresses_tried + 1;
  connection.since = Now();
  if (const Status dialled = connection.transport.Dial(target_, address); !dialled)
    return FailDial(connection, dialled.error().message);
  Watch(connection, EPOLL_CTL_ADD);
}

void Lane::FailDial(Connection& connection, const std::string& cause) {
  const std::size_t next_address = (connection.address + 1) % target_.addresses.size();
  const std::size_t tried = connection.addresses_tried;
  // A name's other addresses are often of a family that nothing listens on, which says less than this failure.
  if (tried == 1 || cause.starts_with("TLS")) dial_failure_ = cause;
  dialling_.erase(connection.place);
  if (tried < target_.addresses.size()) return Dial(next_address, tried);
  if (has_waiting()) FailWaiting(dial_failure_, Now());
}

void Lane::OnEvents(Connection& connection, std::uint32_t events) {
  if (connection.home == &dialling_) {
    const auto established = connection.transport.Establish();
    if (!established) return FailDial(connection, established.error().message);
    if (!*established) return;
    address_ = connection.address;
    ++tally_.effort.connections_opened;
    // Watching anew also reports what has come since the handshake.
    connection.awaits_room = false;
    Watch(connection, EPOLL_CTL_MOD);
    return Move(connection, idle_);
  }
  if (connection.home == &idle_) {
    const auto got = connection.transport.Read(room_);
    if (!got || *got) idle_.erase(connection.place);
    return;
  }
  // A server may refuse a request before it has all been sent, so the reply is read first.
  const bool hung_up = (events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0;
  const auto whole = Read(connection, hung_up || connection.transport.has_tls());
  if (whole && *whole) return Conclude(connection, hung_up);
  const Status going = !whole ? Failure(whole.error()) : connection.unsent.empty() ? Status() : Write(connection);
  if (!going) Drop(connection, going.error().message, Now());
}

Status Lane::Write(Connection& connection) {
  MANX_ASSIGN(const std::size_t taken, connection.transport.Write(connection.unsent));
  connection.unsent.remove_prefix(taken);
  has_long_transfers_ |= !connection.unsent.empty();
  if (std::exchange(connection.awaits_room, !connection.unsent.empty()) != !connection.unsent.empty())
    Watch(connection, EPOLL_CTL_MOD);
  return {};
}

Result<bool> Lane::Read(Connection& connection, bool to_the_end) {
  constexpr int kReadsInTurnMax = 16;
  for (int count = 0; count < kReadsInTurnMax; ++count) {
    MANX_ASSIGN(const auto got, connection.transport.Read(room_));
    if (!got) return false;
    has_long_transfers_ |= *got > kShortReplyBytesMax;
    MANX_ASSIGN(const bool whole, connection.reply.Feed({room_.data(), *got}));
    if (whole || (!to_the_end && *got < room_.size())) return whole;
  }
  // A long reply gives the others a turn. TLS may hold bytes that the socket no longer shows, and room is an event too.
  connection.awaits_room = true;
  Watch(connection, EPOLL_CTL_MOD);
  return false;
}

void Lane::Conclude(Connection& connection, bool hung_up) {
  const Nanos now = ArrivalOf(connection);
  fastest_ = std::min(fastest_.value_or(Nanos::max()), now - connection.since);
  const ReplyReader& reply = connection.reply;
  if (Outcomes* outcomes =
          Count(connection.kind, connection.planned, now - std::min(connection.planned, connection.since),
                FaultOf(workload_.plan().requests[connection.kind], reply))) {
    ++outcomes->statuses[reply.status()];
    outcomes->service.Record(now - connection.since);
    if (const auto time = reply.ServerTime()) outcomes->server.Record(*time);
  }
  if (!hung_up && connection.unsent.empty() && reply.keeps_connection()) return Move(connection, idle_);
  busy_.erase(connection.place);
}

void Lane::Drop(Connection& connection, const std::string& cause, Nanos now) {
  if (Outcomes* outcomes =
          Count(connection.kind, connection.planned, now - std::min(connection.planned, connection.since), cause))
    outcomes->service.Record(now - connection.since);
  busy_.erase(connection.place);
}

void Lane::FailWaiting(const std::string& cause, Nanos now) {
  const Nanos planned = schedule_.TimeOf(next_);
  Count(workload_.KindOf(next_), planned, now - planned, cause);
  next_ += stride_;
}

Outcomes* Lane::Count(std::size_t kind, Nanos planned, Nanos latency, std::string_view error) {
  --tally_.effort.unfinished;
  if (planned < Nanos::zero()) return nullptr;
  Outcomes& outcomes = tally_.kinds[kind];
  Second& second = tally_.seconds[planned / std::chrono::seconds(1)];
  second.latency.Record(latency);
  (error.empty() ? outcomes.good : outcomes.failed).Record(latency);
  if (!error.empty()) {
    ++outcomes.errors[std::string(error)];
    ++second.errors;
  }
  return &outcomes;
}

}  // namespace manx::load
