#include "search/copy/command.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <deque>

#include "base/text.h"
#include "search/copy/index_reader.h"
#include "search/copy/transfer.h"
#include "search/index/names.h"

namespace manx::search::copy {
namespace {

using Standing = Transfer::Standing;

Result<IndexSpec> SpecOfCopy(const IndexSpec& original, const Options& options, const Remote& from, const Remote& to) {
  if (original.is_protected() && !to.is_manx()) {
    return Fail(ErrorCode::kConflict,
                "it is protected, and {} is a plain OpenSearch, which would show all of it to anybody; give --to the "
                "URL of a Manx whose cluster.opensearch names that one",
                to.url());
  }
  if (std::ranges::any_of(original.aliases, [](const auto& alias) { return IsMark(alias.first); }))
    return Fail(ErrorCode::kConflict, "it is itself a copy that has not been finished");
  IndexSpec wanted = original;
  if (!options.new_name.empty()) wanted.name = options.new_name;
  if (options.global_scoring) wanted.ScoreGlobally();
  if (const auto dropped = wanted.FitSettings(to.is_manx()); !dropped.empty())
    Note(fmt::format("warning: {}: the copy goes without these settings: {}", original.name, fmt::join(dropped, ", ")));
  if (from.is_manx()) wanted.LeaveReplicasToServer();
  for (const auto& [setting, value] : options.settings) wanted.Set(setting, value);
  if (options.no_aliases) wanted.aliases.clear();
  return wanted;
}

class Job {
 public:
  Job(const IndexSpec& original, IndexSpec wanted, Remote& from, Remote& to)
      : name_(original.name),
        from_(from),
        original_(from, original),
        to_(to),
        transfer_(original_, std::move(wanted), to_) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Transfer& transfer() { return transfer_; }
  [[nodiscard]] const std::string& summary() const { return summary_; }

  Status Check(bool overwrite) {
    // It also shows that the key may read the index.
    MANX_TRY(original_.Count());
    MANX_TRY(original_.Refresh());
    MANX_ASSIGN(standing_, transfer_.Inspect(!overwrite));
    for (const auto& [alias, settings] : transfer_.wanted().aliases) {
      if (const Status fit = CheckAlias(alias, RawValue(settings)); !fit)
        return Fail(fit.error().code, "{}; --no-aliases leaves aliases out", fit.error().message);
    }
    if (standing_ != Standing::kOther || overwrite) return {};
    return Fail(ErrorCode::kConflict,
                "{} already has an index {}, which differs and holds {} documents. Choose another name with --as, or "
                "replace its documents with --overwrite",
                to_.remote().url(), Quote(transfer_.wanted().name), transfer_.found().count);
  }

  Status Fill() {
    if (standing_ == Standing::kSame) {
      summary_ = fmt::format("its {} documents are already there; {}", transfer_.found().count,
                             transfer_.MissingAliases().empty() ? "nothing was changed" : "its aliases were added");
      return {};
    }
    MANX_TRY(original_.Refresh());
    MANX_ASSIGN(const Transfer::Outcome outcome, transfer_.Run());
    if (const auto now = original_.Count(); now && *now != outcome.digest.count) {
      Note(
          fmt::format("warning: {} has been written to, and now has {} documents; pause its writes, then run this "
                      "again with --overwrite",
                      name_, *now));
    }
    summary_ = fmt::format("{} documents copied and verified ({} written, {} deleted)", outcome.digest.count,
                           outcome.written, outcome.deleted);
    return {};
  }

 private:
  Status CheckAlias(const std::string& alias, RawValue settings) {
    for (const auto& [key, value] : settings.Members()) {
      if (to_.remote().is_manx() && key != "is_write_index")
        return InvalidArgument("its alias {} has {}, which Manx lacks", Quote(alias), Quote(key));
    }
    MANX_ASSIGN(const std::vector<IndexSpec> members, Describe(from_, alias));
    std::vector<std::string> siblings;
    for (const IndexSpec& member : members) {
      if (member.name != name_) siblings.push_back(member.name);
    }
    return transfer_.CheckAlias(alias, siblings);
  }

  const std::string name_;
  Remote& from_;
  IndexReader original_;
  Destination to_;
  Transfer transfer_;
  Standing standing_ = Standing::kNothing;
  std::string summary_;
};

Failure Cannot(std::string_view index, const Error& error) {
  return Fail(error.code, "cannot copy {}: {}{}", Quote(index), error.message,
              error.code == ErrorCode::kUnavailable ? "; the same command goes on with the copy" : "");
}

}  // namespace

Status RunCopy(const Options& options) {
  std::signal(SIGPIPE, SIG_IGN);
  if (!options.new_name.empty() && !CheckIndexName(options.new_name))
    return InvalidArgument("--as: {} cannot be an index's name", Quote(options.new_name));
  const Interruption interruption;
  MANX_ASSIGN(const auto from,
              Remote::Connect(options.from, options.reach,
                              "--from-key or MANX_FROM_KEY; Manx's also from --key or MANX_KEY", &interruption));
  MANX_ASSIGN(const auto to,
              Remote::Connect(options.to, options.reach, "--to-key or MANX_TO_KEY; Manx's also from --key or MANX_KEY",
                              &interruption));
  MANX_ASSIGN(const std::vector<IndexSpec> originals, DescribeOriginals(*from, options.index));
  if (originals.size() > 1 && !options.new_name.empty())
    return InvalidArgument("--as names one index, and {} stands for {}", Quote(options.index), originals.size());

  std::deque<Job> jobs;
  for (const IndexSpec& original : originals) {
    const Status checked = SpecOfCopy(original, options, *from, *to).and_then([&](IndexSpec wanted) {
      return jobs.emplace_back(original, std::move(wanted), *from, *to).Check(options.overwrite);
    });
    if (!checked) return Cannot(original.name, checked.error());
  }
  const auto report = [](const Job& job) {
    std::fputs(fmt::format("{}: {}\n", job.name(), job.summary()).c_str(), stdout);
    std::fflush(stdout);
    return Status();
  };
  return RunJobs(jobs, report, Cannot);
}

}  // namespace manx::search::copy
