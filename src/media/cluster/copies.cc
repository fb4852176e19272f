#include "media/cluster/copies.h"

namespace manx::media {
namespace {

using std::chrono::steady_clock;

// Polls bring progress, and changes whose notice was lost.
constexpr std::chrono::seconds kCopyPollPause{1};
constexpr std::chrono::seconds kIdleSpan{30};

}  // namespace

void Copies::Start() {
  pacer_.Start("media-copies", kCopyPollPause, [this] { Follow(); });
}

std::shared_ptr<SharedAssembly> Copies::Keep(const std::shared_ptr<SharedAssembly>& assembly) {
  const std::lock_guard lock(mutex_);
  Copy& copy = copies_[assembly->key()];
  if (!copy.assembly || copy.assembly->order().created != assembly->order().created) copy.assembly = assembly;
  copy.used = steady_clock::now();
  return copy.assembly;
}

Outcome<std::shared_ptr<SharedAssembly>> Copies::Find(const std::string& key) {
  std::shared_ptr<SharedAssembly> assembly;
  if (const std::lock_guard lock(mutex_); copies_.contains(key)) assembly = copies_[key].assembly;
  if (!assembly || assembly->ended()) {
    MANX_ASSIGN(assembly, SharedAssembly::Load(backends_, key, on_end_));
    if (!assembly) return nullptr;
  }
  assembly = Keep(assembly);
  MANX_TRY(assembly->Refresh());
  return assembly->ended() ? nullptr : assembly;
}

Outcome<std::shared_ptr<SharedAssembly>> Copies::Launch(Instructions instructions, const Assembly::Opening& opening,
                                                        const SharedAssembly::Statements& admit) {
  auto assembly =
      std::make_shared<SharedAssembly>(backends_, std::move(instructions.order), std::move(instructions.plan), on_end_);
  MANX_TRY(assembly->Launch(opening, admit));
  // A job may have been quicker, with a copy that is still catching up. This one serves its creator as well.
  Keep(assembly);
  return assembly;
}

void Copies::NoteChange(const std::string& key) {
  const std::lock_guard lock(mutex_);
  if (copies_.contains(key) && changed_.insert(key).second) pacer_.Wake();
}

void Copies::Follow() {
  struct Candidate {
    std::shared_ptr<SharedAssembly> assembly;
    bool must_follow;
    bool is_idle;
  };
  std::vector<Candidate> candidates;
  const Instant now = steady_clock::now();
  {
    const std::lock_guard lock(mutex_);
    const auto consider = [&](const Copy& copy) {
      const bool is_held = copy.assembly.use_count() > 1;
      candidates.push_back(
          {copy.assembly, is_held && changed_.contains(copy.assembly->key()), now - copy.used > kIdleSpan});
    };
    if (now >= next_poll_) {
      next_poll_ = now + kCopyPollPause;
      for (const auto& [key, copy] : copies_) consider(copy);
    } else {
      for (const std::string& key : changed_) {
        if (const auto found = copies_.find(key); found != copies_.end()) consider(found->second);
      }
    }
    changed_.clear();
  }
  for (const auto& [assembly, must_follow, is_idle] : candidates) {
    const bool is_followed = !assembly->ended() && (must_follow || assembly->HasAudience());
    if (const Status read = is_followed ? assembly->Refresh() : Status(); !read && IsOutage(read.error())) return;
    const std::lock_guard lock(mutex_);
    const auto found = copies_.find(assembly->key());
    if (found == copies_.end() || found->second.assembly != assembly) continue;
    const bool is_unused = is_idle && !is_followed && assembly.use_count() == 2 && now - found->second.used > kIdleSpan;
    if (assembly->ended() || is_unused) copies_.erase(found);
  }
}

}  // namespace manx::media
