#include "media/cluster/shared_job.h"

#include "base/logging.h"
#include "media/common/protocol.h"
#include "media/files/blob.h"

namespace manx::media {
namespace {

using std::chrono::steady_clock;

constexpr std::chrono::milliseconds kMeasurePause{100};
constexpr std::chrono::seconds kUnreadablePause{10};

std::uint64_t BytesIn(const Path& folder) {
  std::uint64_t bytes = 0;
  std::error_code error;
  for (std::filesystem::directory_iterator each(folder, error), end; !error && each != end; each.increment(error)) {
    std::error_code gone;
    if (const std::uint64_t size = each->file_size(gone); !gone) bytes += size;
  }
  return bytes;
}

class SharedJob final : private Stock {
 public:
  SharedJob(Backends& backends, Runner& runner, Ticket ticket, Scratch::Share& room)
      : backends_(backends),
        runner_(runner),
        ticket_(std::move(ticket)),
        room_(room),
        folder_(backends.workshop.layout.Temp() / RandomToken()) {}
  SharedJob(const SharedJob&) = delete;
  SharedJob& operator=(const SharedJob&) = delete;
  ~SharedJob() override { Discard(folder_); }

  void Run(Copies& copies) {
    auto found = Patiently(give_up_, [&] { return copies.Find(ticket_.key); });
    if (!found) {
      if (!give_up_()) LogWarning("a job waits, since its Assembly cannot be read: {}", found.error().message);
      return Release(give_up_() ? Duration() : kUnreadablePause);
    }
    assembly_ = std::move(*found);
    auto run = assembly_ ? assembly_->RunOf(ticket_, folder_, *this) : std::nullopt;
    if (!run) return;
    const Outcome<> done = Work(*run);
    if (runner_.stopping()) return Release({});
    if (outgrown_ > 0 && outgrown_ <= backends_.job_room.bytes_max()) {
      // It waits for a node that has room for all of it.
      ticket_.bytes = 2 * outgrown_;
      return Release({});
    }
    if (!done) yield_ = {std::vector<Product>(run->jobs.size(), Refusal(done.error()))};
    const auto held = Patiently(give_up_, [&] { return assembly_->Finish(ticket_, run->jobs, yield_); });
    if (held.value_or(false) || assembly_->ended()) return;
    LogWarning("a job's work is dropped: {}",
               held || ticket_.lease->lost ? "this node has lost its lease" : held.error().message);
    if (runner_.stopping()) Release({});
  }

 private:
  void Release(Duration pause) {
    std::ignore = Patiently(give_up_, [&] { return backends_.queue.Release(ticket_, pause); });
  }

  // Whether the job takes more room than it can have.
  bool Outgrows(std::uint64_t bytes) {
    if (bytes > room_.bytes() && !room_.Resize(bytes)) outgrown_ = bytes;
    return outgrown_ > 0;
  }

  bool FolderOutgrows() {
    if (outgrown_ > 0 || steady_clock::now() < next_measure_) return outgrown_ > 0;
    next_measure_ = steady_clock::now() + kMeasurePause;
    return Outgrows(BytesIn(folder_));
  }

  [[nodiscard]] Refusal TooLarge() const {
    return Refuse("MAX_SIZE_EXCEEDED",
                  "it needs over {} bytes of an encoder's disk, which is the jobs' share of media.scratch_max",
                  backends_.job_room.bytes_max());
  }

  Outcome<> Work(SharedAssembly::Run& run) {
    if (ticket_.deaths >= Queue::kDeathsMax) {
      return Refuse(kKilledCode,
                    "{} nodes died or stopped answering while they ran it; the file may be damaged, or need more "
                    "memory than they have",
                    ticket_.deaths);
    }
    if (ticket_.deaths > 0)
      LogWarning("taking over a job whose node's lease has run out, as try {} of {}", ticket_.deaths + 1,
                 Queue::kDeathsMax);
    std::map<std::string, std::uint64_t> needed;
    std::set<std::string> known;
    for (const Job& job : run.jobs) {
      for (const JobInput& input : job.inputs) {
        known.insert(input.file.blob);
        if (ReadsInputs(job)) needed[input.file.blob] = input.file.size;
      }
    }
    std::uint64_t bytes = 0;
    for (const auto& [blob, size] : needed) bytes += size;
    if (Outgrows(bytes)) return TooLarge();
    MANX_TRY(backends_.workshop.files.CreateFolder(folder_));
    if (bytes > 0) MANX_TRY(backends_.workshop.CheckRoom(bytes));
    for (const auto& [blob, size] : needed)
      MANX_TRY(backends_.depot.Fetch({ticket_.key, blob}, folder_ / blob, give_up_));

    run.bench.give_up = [this] { return give_up_() || FolderOutgrows(); };
    run.bench.report_progress = [this](double share) {
      ticket_.lease->progress = static_cast<std::int64_t>(share * SharedAssembly::kProgressParts);
    };
    run.bench.warn = [this](std::string warning) { yield_.warnings.push_back(std::move(warning)); };
    yield_.products = runner_.Run(run.bench, run.jobs);
    if (outgrown_ > 0) return TooLarge();

    for (const Product& product : yield_.products) {
      for (const File& file : product.value_or(std::vector<File>())) {
        if (known.insert(file.blob).second)
          MANX_TRY(backends_.depot.Send(folder_ / file.blob, file.size, {ticket_.key, file.blob}, give_up_));
      }
    }
    return {};
  }

  Result<bool> Recall(const std::string& blob) override {
    if (std::error_code unknown; std::filesystem::exists(folder_ / blob, unknown)) return true;
    const Status fetched = backends_.depot.Fetch({ticket_.key, blob}, folder_ / blob, give_up_);
    if (!fetched && fetched.error().code != ErrorCode::kNotFound) return Failure(fetched.error());
    return fetched.has_value();
  }

  Status Keep(const File& file, const std::string& blob) override {
    MANX_TRY(LinkBlob(folder_ / file.blob, folder_ / blob));
    MANX_TRY(backends_.depot.Send(folder_ / blob, file.size, {ticket_.key, file.blob}, give_up_));
    return Patiently(give_up_, [&] {
      return backends_.database.Transact([&](postgres::Connection& connection) {
        return Depot::Link(connection, {ticket_.key, file.blob}, {ticket_.key, blob});
      });
    });
  }

  // The name comes with the job's end, so no file is ever stored that no status lists.
  Status Store(const std::string& blob, const std::string& name) override {
    yield_.stored.emplace_back(blob, name);
    return {};
  }

  Backends& backends_;
  Runner& runner_;
  Ticket ticket_;
  Scratch::Share& room_;
  const Path folder_;
  std::shared_ptr<SharedAssembly> assembly_;
  const GiveUp give_up_ = [this] {
    return runner_.stopping() || ticket_.lease->lost || (assembly_ && assembly_->ended());
  };
  SharedAssembly::Yield yield_;
  std::uint64_t outgrown_ = 0;  // The size that found no room.
  steady_clock::time_point next_measure_;
};

}  // namespace

void RunSharedJob(Backends& backends, Copies& copies, Runner& runner, Ticket ticket, Scratch::Share& room) {
  SharedJob(backends, runner, std::move(ticket), room).Run(copies);
}

}  // namespace manx::media
