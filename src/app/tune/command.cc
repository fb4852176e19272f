#include "app/tune/command.h"

#include <csignal>
#include <cstdlib>

#include "app/tune/bench.h"
#include "base/json_reader.h"
#include "base/text.h"
#include "events/read/text_decoder.h"
#include "search/index/names.h"

namespace manx::app::tune {
namespace {

using search::copy::IndexSpec;
using search::copy::Note;
using search::copy::RawValue;
using search::copy::Remote;

constexpr std::size_t kGraphBytesMax = std::size_t{1} << 30;
constexpr std::size_t kDefinitionNestingMax = 64;

// Only its owner may enter it, since the sample may be of a protected index.
class TemporaryFolder {
 public:
  TemporaryFolder() = default;
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    if (!path_.empty()) std::filesystem::remove_all(path_, ignored);
  }

  Status Make() {
    std::error_code error;
    std::string name = std::filesystem::temp_directory_path(error) / "manx-tune-XXXXXX";
    if (!error && mkdtemp(name.data()) == nullptr) error.assign(errno, std::generic_category());
    if (error) return Fail(ErrorCode::kIo, "cannot make a folder in TMPDIR or /tmp: {}", error.message());
    path_ = name;
    return {};
  }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

Result<std::string> ReadJson(const std::filesystem::path& file) {
  MANX_ASSIGN(const std::string bytes, load::ReadWholeFile(file));
  Buffer storage;
  const auto text = events::DecodeText(bytes, "", storage);
  if (!text) return Within(file.string(), text.error());
  if (const auto parsed = ParseJson(Buffer(*text), kDefinitionNestingMax); !parsed)
    return Within(file.string(), parsed.error());
  ReleaseJson();
  if (!RawValue(*text).is_object()) return InvalidArgument("{}: expected a JSON object", file.string());
  return std::string(*text);
}

Result<IndexSpec> SpecFromFile(const Options& options) {
  if (!search::CheckIndexName(options.index))
    return InvalidArgument("{} cannot be an index's name", Quote(options.index));
  if (!options.definition) return IndexSpec{.name = options.index};
  MANX_ASSIGN(const std::string text, ReadJson(*options.definition));
  RawValue definition(text);
  // As GET /{index} gives it.
  if (const auto members = definition.Members(); members.size() == 1 && members[0].second["settings"].present())
    definition = members[0].second;
  for (const auto& [key, value] : definition.Members()) {
    if (key != "mappings" && key != "settings" && key != "aliases")
      return InvalidArgument("{}: expected mappings, settings or aliases, not {}", options.definition->string(),
                             Quote(key));
  }
  return IndexSpec::Read(options.index, definition);
}

Result<IndexSpec> SpecFromServer(const Options& options, Remote& from) {
  MANX_ASSIGN(std::vector<IndexSpec> specs, DescribeOriginals(from, options.index));
  if (specs.size() > 1)
    return InvalidArgument("{} stands for {} indexes; name one", Quote(options.index), specs.size());
  return std::move(specs[0]);
}

// Empty when no search will be filtered.
Result<std::string> GraphFor(const IndexSpec& original, const Replay& replay, const Options& options, Remote* from) {
  if (!original.is_protected()) return "";
  if (!replay.names_users()) {
    Note("warning: the index is protected, but the scenario sends no Manx-User, so no permission filter is measured");
    return "";
  }
  if (options.grants) return ReadJson(*options.grants);
  if (from == nullptr || !from->is_manx())
    return InvalidArgument("the scenario's users would see nothing; give --grants a file from GET /access/export");
  return from->CallRoot({.method = "GET", .path = "/access/export", .reply_bytes_max = kGraphBytesMax});
}

Status TakeSample(const Options& options, const IndexSpec& original, Remote* from, std::uint64_t seed,
                  const Interruption& interruption, Sample& sample) {
  if (from == nullptr) return sample.Read(*options.file, interruption);
  search::copy::IndexReader index(*from, original);
  return sample.Draw(index, seed);
}

Status CheckCuts(const std::vector<Variant>& variants, const IndexSpec& original, const Sample& sample) {
  auto known = original.FieldTypes();
  for (const Variant& variant : variants) {
    for (const std::string& field : variant.without) {
      if (!known.try_emplace(field).second) continue;
      MANX_ASSIGN(const bool found, sample.HasField(field));
      if (!found) return InvalidArgument("--without: neither the mapping nor the sample has {}", Quote(field));
    }
  }
  return {};
}

Status MeasureAll(const std::vector<Variant>& variants, Bench& bench, ScratchCluster& cluster) {
  Note(fmt::format("the scratch indexes are {}*", cluster.prefix()));
  for (std::size_t i = 0; i < variants.size(); ++i) {
    const std::string title = fmt::format("layout {} of {} ({})", i + 1, variants.size(), variants[i].Text());
    Note(title);
    Status measured;
    try {
      measured = bench.Measure(variants[i]);
    } catch (const std::exception& exception) {
      measured = Fail(ErrorCode::kIo, "{}", exception.what());
    }
    const Status cleared = cluster.Clear();
    if (!measured) {
      return Fail(measured.error().code, "{}: {}{}", title, measured.error().message,
                  cleared ? "" : "; " + cleared.error().message);
    }
    MANX_TRY(cleared);
  }
  return {};
}

}  // namespace

Status RunTune(const Options& options, std::size_t cores) {
  std::signal(SIGPIPE, SIG_IGN);
  const Interruption interruption;
  // A terminal that closes should leave no index behind either. Under nohup it ends nothing.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) std::signal(SIGHUP, [](int) { std::raise(SIGTERM); });
  MANX_ASSIGN(const Replay replay, Replay::Read(options.load));
  if (!options.on.key.empty() && options.on.key.find(':') == std::string::npos)
    return InvalidArgument("--on-key must be USER:PASSWORD");
  MANX_ASSIGN(const auto on, Remote::Connect(options.on, options.reach, "--on-key or MANX_ON_KEY", &interruption));
  if (on->is_manx()) return InvalidArgument("--on must name OpenSearch itself, and {} is a Manx", on->url());
  std::unique_ptr<Remote> from;
  if (!options.file) {
    MANX_ASSIGN(from,
                Remote::Connect(options.from, options.reach,
                                "--from-key or MANX_FROM_KEY; Manx's also from --key or MANX_KEY", &interruption));
  }
  MANX_ASSIGN(const IndexSpec original, from ? SpecFromServer(options, *from) : SpecFromFile(options));
  MANX_ASSIGN(const std::vector<Variant> variants, VariantsOf(options, original));
  MANX_ASSIGN(std::string graph, GraphFor(original, replay, options, from.get()));
  ScratchCluster cluster(*on);
  MANX_ASSIGN(const Machines machines, cluster.Survey());
  if (std::cmp_greater_equal(options.replicas, machines.nodes))
    return InvalidArgument("--replicas {} needs more data nodes than the {} there", options.replicas, machines.nodes);

  TemporaryFolder folder;
  MANX_TRY(folder.Make());
  Sample sample(folder.path() / "sample", options.sample);
  if (const Status taken = TakeSample(options, original, from.get(), replay.plan.seed, interruption, sample); !taken)
    return Within("cannot take a sample of " + (from ? Quote(original.name) : options.file->string()), taken.error());
  MANX_TRY(CheckCuts(variants, original, sample));

  Findings findings{original.name, sample.size(), sample.whole_size(), machines, replay.rate};
  Bench bench({options, original, sample, replay, cluster, folder.path(), cores, interruption}, std::move(graph),
              findings);
  Status measured = MeasureAll(variants, bench, cluster);
  if (!findings.rows.empty()) std::fputs((options.json ? findings.Json() : findings.Text()).c_str(), stdout);
  std::fflush(stdout);
  for (const std::string& warning : findings.warnings) Note("warning: " + warning);
  return measured;
}

}  // namespace manx::app::tune
