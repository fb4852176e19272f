#include "cql/pipeline.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

namespace manx::cql {
namespace {

constexpr std::size_t kStreams = 128;

// The calls of one host, on one connection.
class Pipeline {
 public:
  Pipeline(Host& host, std::span<Call* const> calls, const std::string& statement, Duration silence_max)
      : host_(host), waiting_(calls), statement_(statement), silence_max_(silence_max), free_(kStreams) {
    std::iota(free_.begin(), free_.end(), 0);
    Guard(Open());
  }

  [[nodiscard]] bool done() const { return !connection_; }
  [[nodiscard]] pollfd Interest() const { return connection_->Interest(); }
  [[nodiscard]] Deadline deadline() const { return deadline_; }
  [[nodiscard]] const Status& outcome() const { return outcome_; }

  void Advance() { Guard(Exchange()); }

 private:
  Status Open() {
    MANX_ASSIGN(connection_, host_.Take());
    deadline_ = std::chrono::steady_clock::now() + silence_max_;
    MANX_ASSIGN(const Prepared* prepared, connection_->PreparedFor(statement_, silence_max_));
    id_ = prepared->id;
    return {};
  }

  Status Exchange() {
    for (bool has_room = true; has_room;) {
      for (; !waiting_.empty() && !free_.empty() && outcome_; waiting_ = waiting_.subspan(1), free_.pop_back()) {
        Frame frame = Execute(id_, *waiting_.front()->values, waiting_.front()->paging_state);
        frame.stream = free_.back();
        sent_[static_cast<std::size_t>(frame.stream)] = waiting_.front();
        connection_->Queue(frame);
        host_.CountRequests(1);
      }
      MANX_ASSIGN(const std::vector<Frame> replies, connection_->Exchange());
      for (const Frame& reply : replies) MANX_TRY(Settle(reply));
      has_room = !replies.empty() && !waiting_.empty() && outcome_;
    }
    if (free_.size() == kStreams) {
      host_.GiveBack(std::move(connection_));
    } else if (std::chrono::steady_clock::now() >= deadline_) {
      return Fail(ErrorCode::kUnavailable, "it did not answer within {}", FormatDuration(silence_max_));
    }
    return {};
  }

  Status Settle(const Frame& reply) {
    const auto stream = static_cast<std::size_t>(reply.stream);
    Call* call = stream < kStreams ? std::exchange(sent_[stream], nullptr) : nullptr;
    if (call == nullptr) return UnexpectedReply(reply);
    free_.push_back(reply.stream);
    deadline_ = std::chrono::steady_clock::now() + silence_max_;
    Result<Page> page = ReadPage(reply);
    if (page) {
      call->page = std::move(*page);
    } else if (outcome_) {
      outcome_ = host_.Blame(page.error());
      if (page.error().code == ErrorCode::kNotFound) connection_->Forget(statement_);
    }
    return {};
  }

  void Guard(const Status& status) {
    if (status) return;
    outcome_ = host_.Blame(status.error());
    if (!std::exchange(connection_, nullptr)) return;
    std::chrono::steady_clock::now() >= deadline_ ? host_.NoteSilence() : host_.NoteBreak();
  }

  Host& host_;
  std::span<Call* const> waiting_;
  const std::string& statement_;
  const Duration silence_max_;
  std::unique_ptr<Connection> connection_;
  std::string id_;
  std::vector<std::int16_t> free_;
  std::array<Call*, kStreams> sent_{};
  Deadline deadline_;
  Status outcome_;
};

}  // namespace

Status RunPipelines(const std::string& statement, const std::map<Host*, std::vector<Call*>>& calls,
                    Duration silence_max) {
  std::vector<Pipeline> pipelines;
  pipelines.reserve(calls.size());
  for (const auto& [host, own] : calls) pipelines.emplace_back(*host, own, statement, silence_max);
  while (true) {
    std::vector<pollfd> interests;
    Deadline deadline = Deadline::max();
    for (Pipeline& pipeline : pipelines) {
      if (!pipeline.done()) pipeline.Advance();
      if (pipeline.done()) continue;
      interests.push_back(pipeline.Interest());
      deadline = std::min(deadline, pipeline.deadline());
    }
    if (interests.empty()) break;
    Await(interests, deadline);
  }
  Status worst;
  for (const Pipeline& pipeline : pipelines) {
    if (!pipeline.outcome() && (worst || pipeline.outcome().error().code == ErrorCode::kConflict))
      worst = pipeline.outcome();
  }
  return worst;
}

}  // namespace manx::cql
