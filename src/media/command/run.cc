#include "media/command/run.h"

#include <unistd.h>

#include <fstream>

#include "base/interruption.h"
#include "base/logging.h"
#include "events/read/text_decoder.h"
#include "media/command/results.h"
#include "media/common/crypto.h"
#include "media/engine/local_engine.h"
#include "media/files/incoming_file.h"

namespace manx::media {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kStepsBytesMax = 1 << 20;

// Also for pipes.
Status ReadStream(const Path& path, const std::function<Status(std::string_view)>& take) {
  if (std::error_code unknown; fs::is_directory(path, unknown))
    return InvalidArgument("{} is a folder; name the files in it", path.string());
  std::ifstream stream(path, std::ios::binary);
  for (std::vector<char> piece(256 << 10); stream;) {
    stream.read(piece.data(), std::ssize(piece));
    MANX_TRY(take({piece.data(), static_cast<std::size_t>(stream.gcount())}));
  }
  if (stream.eof()) return {};
  return Fail(ErrorCode::kIo, "cannot read {}: {}", path.string(), std::generic_category().message(errno));
}

// The file holds a request's params, or only their steps.
Result<Json> ReadParams(const RunOptions& options, std::size_t nesting_max) {
  std::string bytes;
  MANX_TRY(ReadStream(options.steps, [&](std::string_view piece) -> Status {
    if (bytes.append(piece).size() <= kStepsBytesMax) return {};
    return InvalidArgument("{} is over {} bytes; the steps come first, and then the files", options.steps.string(),
                           kStepsBytesMax);
  }));
  Buffer decoded;
  auto params = events::DecodeText(bytes, "", decoded).and_then([&](std::string_view text) {
    return ReadJson(text, nesting_max);
  });
  if (!params) return Within(options.steps.string(), params.error());
  if (!params->contains("steps") || Member(Member(*params, "steps"), "robot").is_string())
    *params = Json{{"steps", *params}};
  // These are for a server.
  params->erase("notify_url");
  params->erase("auth");
  return params;
}

Status Upload(const Path& path, const Interruption& interruption, Intake& incoming, Assembly& assembly) {
  const auto as_status = [](const Outcome<>& outcome) {
    return outcome ? Status() : InvalidArgument("{}", outcome.error().message);
  };
  MANX_TRY(ReadStream(path, [&](std::string_view piece) -> Status {
    if (interruption.happened()) return Fail(ErrorCode::kUnavailable, "interrupted");
    MANX_TRY(as_status(assembly.CheckRoom(1, incoming.size() + piece.size())));
    return incoming.Append(piece);
  }));
  MANX_ASSIGN(File file, incoming.Finish(path.filename().string()));
  file.field = "file";
  return as_status(assembly.AddUpload(file));
}

void Follow(Assembly& assembly, const Interruption& interruption) {
  const bool is_terminal = isatty(STDERR_FILENO) != 0;
  // A log gets a line for each tenth.
  const int grain = is_terminal ? 1 : 10;
  for (int shown = -1;; interruption.Sleep(std::chrono::milliseconds(20))) {
    if (interruption.happened()) std::ignore = assembly.End({std::string(kCanceled), "interrupted"});
    const bool ended = assembly.ended();
    const int percent = assembly.Percent();
    if (std::exchange(shown, percent / grain) != percent / grain)
      fmt::print(stderr, "running the steps: {}%{}", percent, is_terminal ? '\r' : '\n');
    if (ended) break;
  }
  if (is_terminal) fmt::print(stderr, "\n");
}

Status RunIn(Workshop& workshop, const Json& params, const RunOptions& options) {
  const Interruption interruption;
  LocalEngine engine(workshop);
  MANX_TRY(engine.Open());
  Json fields = Json::object();
  for (const std::string& field : options.fields)
    fields[field.substr(0, field.find('='))] = field.substr(field.find('=') + 1);
  std::unique_ptr<Engine::Claim> claim;
  const auto started = Instructions::Read(workshop, params, {}).and_then([&](const Instructions& instructions) {
    fields = instructions.FieldsWith(fields);
    return engine.ClaimId("").and_then([&](auto claimed) {
      claim = std::move(claimed);
      return claim->Start(instructions, {fields});
    });
  });
  if (!started)
    return InvalidArgument("{}: {} ({})", options.steps.string(), started.error().message, started.error().code);
  Assembly& assembly = **started;
  for (const Path& path : options.files) {
    // A step that has failed meanwhile is reported below.
    if (Status sent = Upload(path, interruption, *claim->NewFile(), assembly); !sent && !assembly.ended()) return sent;
  }
  if (const auto closed = assembly.CloseForm(fields, 0); !closed) std::ignore = assembly.End(closed.error());
  Follow(assembly, interruption);
  const Record record = assembly.Snapshot();
  MANX_ASSIGN(const Json status, WriteResults(record, workshop.layout.Folder(assembly.key()), options));
  fmt::print("{}\n", status.dump(2, ' ', false, Json::error_handler_t::replace));
  for (const Json& warning : status["warnings"]) LogWarning("{}", TextOf(warning, "msg"));
  if (record.code != kCompleted) return InvalidArgument("{} ({})", record.message, record.code);
  fmt::print(stderr, "{} {} in {}\n", record.results.size(), record.results.size() == 1 ? "result" : "results",
             options.out.string());
  return {};
}

}  // namespace

Status RunAssembly(Config config, std::size_t cores, const RunOptions& options) {
  MANX_ASSIGN(const Json params, ReadParams(options, config.limits.nesting_max));
  for (const Path& path : options.files) {
    if (access(path.c_str(), R_OK) != 0)
      return Fail(ErrorCode::kIo, "cannot read {}: {}", path.string(), std::generic_category().message(errno));
  }
  config.disk_free_bytes_min = 0;
  config.low_priority = false;  // There are no requests to give way to.
  Metrics metrics;
  // On the disk that is meant to hold the results, since /tmp is often small.
  const Path scratch = options.out / (".manx-" + RandomToken());
  Workshop workshop(std::move(config), cores, scratch, storage::MachineFiles(), metrics);
  Status outcome = RunIn(workshop, params, options);
  if (std::error_code unknown; fs::exists(scratch, unknown)) Discard(scratch);
  return outcome;
}

}  // namespace manx::media
