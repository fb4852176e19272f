#include "app/tune/scratch_manx.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "base/entropy.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "load/plan/scenario.h"
#include "net/syntax.h"

namespace manx::app::tune {
namespace {

using search::copy::RawValue;
using std::chrono::steady_clock;

constexpr std::chrono::milliseconds kReadyPollPeriod(10);
constexpr std::chrono::minutes kStartMax(5);
constexpr std::chrono::seconds kStopMax(15);
constexpr std::size_t kChangesBytesMax = std::size_t{1} << 20;
constexpr std::size_t kKeyDigits = 32;
// Enough to stand in for several nodes.
constexpr int kConnections = 128;
constexpr int kExitNoProgram = 127;

// The server's configuration takes a login apart from the URL.
struct Login {
  static Login Of(const search::copy::Address& address) {
    Login login{address.url};
    std::string both = address.key;
    if (const std::size_t at = login.url.rfind('@'); at != std::string::npos) {
      const std::size_t start = login.url.find("://") + 3;
      if (both.empty()) both = net::PercentDecode(login.url.substr(start, at - start));
      login.url.erase(start, at + 1 - start);
    }
    std::string_view password = both;
    login.username = net::TakeUntil(password, ':');
    login.password = password;
    return login;
  }

  std::string url;
  std::string username;
  std::string password;
};

Status WriteFile(const std::filesystem::path& file, std::string_view text) {
  if ((std::ofstream(file) << text).flush()) return {};
  return Fail(ErrorCode::kIo, "cannot write {}", file.string());
}

// Secrets come from the environment, so that none reaches the disk.
Status WriteConfig(const Options& options, const std::string& prefix, const std::filesystem::path& folder) {
  Buffer text;
  JsonWriter out(text);
  out.BeginObject().Key("keys").Raw(
      R"({"tune": {"secret": "${MANX_TUNE_KEY}", "scopes": ["read", "write", "admin"]}})");
  out.Key("search").Raw(R"({"auto_create_index": false})");
  out.Key("cluster").BeginObject().Key("opensearch").BeginObject();
  out.Key("url").String("${MANX_TUNE_URL}").Key("prefix").String(prefix).Key("connections").Int(kConnections);
  if (!Login::Of(options.on).username.empty())
    out.Key("username").String("${MANX_TUNE_USERNAME}").Key("password").String("${MANX_TUNE_PASSWORD}");
  if (!options.reach.authorities.empty()) {
    MANX_TRY(WriteFile(folder / "ca.pem", options.reach.authorities));
    out.Key("ca").String("ca.pem");
  }
  out.EndObject().EndObject().EndObject();
  return WriteFile(folder / "manx.yaml", text.view());
}

std::vector<char*> PointersTo(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  for (std::size_t i = 0; i < texts.size(); ++i) pointers[i] = texts[i].data();
  return pointers;
}

}  // namespace

Result<std::unique_ptr<ScratchManx>> ScratchManx::Start(const Options& options, const std::string& prefix,
                                                        const std::filesystem::path& folder,
                                                        const Interruption& interruption) {
  std::unique_ptr<ScratchManx> manx(new ScratchManx);
  manx->address_.key = RandomDigits(kKeyDigits);
  MANX_TRY(WriteConfig(options, prefix, folder));
  MANX_TRY(manx->Spawn(options, folder));
  MANX_TRY(manx->AwaitReady(folder / "manx.log", interruption));
  MANX_ASSIGN(manx->remote_, search::copy::Remote::Connect(manx->address_, {.retries = options.reach.retries},
                                                           "this command", &interruption));
  return manx;
}

Status ScratchManx::Spawn(const Options& options, const std::filesystem::path& folder) {
  std::vector<std::string> arguments{"manx",   "serve",         "--config", folder / "manx.yaml",
                                     "--data", folder / "data", "--listen", "127.0.0.1:0"};
  const Login login = Login::Of(options.on);
  std::vector<std::string> variables{"MANX_TUNE_KEY=" + address_.key, "MANX_TUNE_URL=" + login.url,
                                     "MANX_TUNE_USERNAME=" + login.username, "MANX_TUNE_PASSWORD=" + login.password};
  for (char** each = environ; *each != nullptr; ++each) {
    if (!std::string_view(*each).starts_with("MANX_")) variables.emplace_back(*each);
  }
  const std::vector<char*> argument_list = PointersTo(arguments);
  const std::vector<char*> variable_list = PointersTo(variables);
  const int log = open((folder / "manx.log").c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
  const pid_t parent = getpid();
  process_ = log < 0 ? -1 : fork();
  if (process_ == 0) {
    // A group of its own keeps the terminal's Ctrl-C for the command, which ends things in order.
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() == parent && dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0)
      execve("/proc/self/exe", argument_list.data(), variable_list.data());
    _exit(kExitNoProgram);
  }
  const int error = errno;
  if (log >= 0) close(log);
  if (process_ > 0) return {};
  return Fail(ErrorCode::kIo, "cannot start a scratch Manx: {}", std::generic_category().message(error));
}

bool ScratchManx::HasEnded() {
  if (process_ > 0 && waitpid(process_, nullptr, WNOHANG) != 0) process_ = 0;
  return process_ <= 0;
}

Status ScratchManx::AwaitReady(const std::filesystem::path& log, const Interruption& interruption) {
  constexpr std::string_view kListening = "listening on ";
  for (const auto deadline = steady_clock::now() + kStartMax; !interruption.happened();) {
    const bool gives_up = HasEnded() || steady_clock::now() > deadline;
    MANX_ASSIGN(const std::string text, load::ReadWholeFile(log));
    if (gives_up) return Fail(ErrorCode::kIo, "the scratch Manx did not start: {}", Trim(text));
    const std::size_t at = text.find(kListening);
    if (at != std::string::npos && text.find("ready, with data", at) != std::string::npos) {
      const std::size_t start = at + kListening.size();
      address_.url = text.substr(start, text.find_first_of(" \n", start) - start);
      return {};
    }
    interruption.Sleep(kReadyPollPeriod);
  }
  return Fail(ErrorCode::kUnavailable, "interrupted");
}

// It gets time to finish its writes: one that reached OpenSearch after the clean-up could make the index anew.
ScratchManx::~ScratchManx() {
  remote_.reset();
  if (HasEnded()) return;
  kill(process_, SIGTERM);
  const auto deadline = steady_clock::now() + kStopMax;
  while (!HasEnded()) {
    if (steady_clock::now() > deadline) kill(process_, SIGKILL);
    std::this_thread::sleep_for(kReadyPollPeriod);
  }
}

Status ScratchManx::ImportGraph(std::string_view changes) {
  const RawValue list = RawValue(changes)["changes"];
  if (!list.json().starts_with('['))
    return InvalidArgument(R"(expected {{"changes": [...]}}, as /access/export gives)");
  const std::vector<RawValue> items = list.Items();
  for (auto item = items.begin(); item != items.end();) {
    Buffer body;
    JsonWriter out(body);
    out.BeginObject().Key("changes").BeginArray();
    for (; item != items.end() && body.size() < kChangesBytesMax; ++item) out.Raw(item->json());
    out.EndArray().EndObject();
    MANX_TRY(remote_->CallRoot({"POST", "/access/changes", body.view()}));
  }
  return {};
}

}  // namespace manx::app::tune
