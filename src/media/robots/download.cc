#include "media/robots/download.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "media/files/incoming_file.h"
#include "net/multipart.h"
#include "net/syntax.h"

namespace manx::media {
namespace {

constexpr int kRedirectsMax = 5;

std::uint64_t LeadingNumber(std::string_view text) {
  std::uint64_t number = 0;
  text.remove_prefix(std::min(text.find_first_of("0123456789"), text.size()));
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

class Downloader {
 public:
  Downloader(const Work& work, const Fetch& fetch)
      : fetch_(fetch),
        courier_(work.MakeCourier()),
        path_(work.bench.folder / RandomToken()),
        file_(work.bench.workshop, path_) {}

  Result<File> Run() {
    Status got = fetch_.ranges.empty() ? Get("") : Status();
    for (const std::string& range : fetch_.ranges) {
      if (got && !has_all_) got = Get(range);
    }
    if (got) return file_.Finish(name_);
    Discard(path_);
    return Failure(got.error());
  }

 private:
  Status Get(const std::string& range) {
    MANX_ASSIGN(const IncomingFile::Mark start, file_.Here());
    for (int attempt = 1;; ++attempt) {
      MANX_TRY(file_.Rewind(start));
      MANX_ASSIGN(const Sent sent, Follow(range));
      if (sent && sent->status / 100 == 2) return {};
      if (fetch_.retries && courier_.PauseToRetry(sent, attempt)) continue;
      if (!sent)
        return Fail(sent.error().kind == net::HttpFailure::Kind::kBarred ? ErrorCode::kForbidden : ErrorCode::kIo, "{}",
                    sent.error().message);
      const int status = sent->status;
      return Fail(status == 404 || status == 410   ? ErrorCode::kNotFound
                  : status == 401 || status == 403 ? ErrorCode::kForbidden
                                                   : ErrorCode::kIo,
                  "the server answered {}", status);
    }
  }

  Result<Sent> Follow(const std::string& range) {
    auto url = net::ParseUrl(fetch_.url);
    const auto first = url;
    for (int redirects = 0; redirects <= kRedirectsMax; ++redirects) {
      if (!url) return InvalidArgument("{} to no http or https URL", redirects == 0 ? "it leads" : "it redirects");
      net::HttpCall call{.url = url->text, .reply_bytes_max = 1 << 20};
      if (url->scheme == first->scheme && url->host == first->host && url->port == first->port)
        call.headers = fetch_.headers;
      if (!range.empty()) call.headers.emplace_back("Range", "bytes=" + range);
      Status taken;
      bool begun = false;
      call.take_reply = [&](const net::HttpReply& reply, std::string_view piece) {
        if (!std::exchange(begun, true)) taken = Begin(reply);
        if (taken) taken = Take(piece);
        return taken.has_value();
      };
      Sent sent = courier_.Send(std::move(call));
      MANX_TRY(Status(taken));
      if (!sent || sent->redirect_url.empty()) {
        const std::string segment = net::PercentDecode(url->path.substr(url->path.rfind('/') + 1));
        if (sent) name_ = net::FileNameOf(sent->Header("Content-Disposition")).value_or(segment);
        return Result<Sent>(tl::in_place, std::move(sent));
      }
      url = net::ParseUrl(sent->redirect_url);
    }
    return InvalidArgument("it redirects more than {} times", kRedirectsMax);
  }

  Status Begin(const net::HttpReply& reply) {
    repeated_bytes_ = 0;
    if (LeadingNumber(reply.Header("Content-Length")) > fetch_.bytes_max) return TooLarge();
    has_all_ = reply.status != 206;
    if (has_all_) return file_.Rewind({});
    if (fetch_.ranges.size() < 2) return {};
    const std::uint64_t start = LeadingNumber(reply.Header("Content-Range"));
    if (start > fetch_.bytes_max) return TooLarge();
    for (const std::string zeros(64 << 10, '\0'); file_.size() < start;) {
      MANX_TRY(file_.Append(std::string_view(zeros).substr(0, start - file_.size())));
    }
    repeated_bytes_ = file_.size() - start;
    return {};
  }

  Status Take(std::string_view piece) {
    const std::size_t skipped = std::min<std::uint64_t>(repeated_bytes_, piece.size());
    repeated_bytes_ -= skipped;
    piece.remove_prefix(skipped);
    return piece.size() > fetch_.bytes_max - file_.size() ? TooLarge() : file_.Append(piece);
  }

  [[nodiscard]] Status TooLarge() const {
    return Fail(ErrorCode::kTooLarge, "it is over the {} bytes that are allowed", fetch_.bytes_max);
  }

  const Fetch& fetch_;
  const Courier courier_;
  const Path path_;
  IncomingFile file_;
  std::string name_;
  bool has_all_ = false;
  std::uint64_t repeated_bytes_ = 0;  // Of a range that overlaps the one before.
};

void AddHeaders(const Json& given, net::Pairs& headers) {
  if (given.is_object()) {
    for (const auto& [name, value] : given.items()) headers.emplace_back(Lowered(name), PlainText(value));
  } else if (given.is_array()) {
    for (const Json& each : given) AddHeaders(each, headers);
  } else if (const std::string line = PlainText(given); !line.empty()) {
    std::string_view value = line;
    const std::string_view name = line.find(':') == std::string::npos ? "" : net::TakeUntil(value, ':');
    headers.emplace_back(Lowered(Trim(name)), Trim(value));
  }
}

}  // namespace

Result<File> Download(const Work& work, const Fetch& fetch) { return Downloader(work, fetch).Run(); }

std::string ShownUrl(const std::string& url) {
  const auto parts = net::ParseUrl(url);
  if (!parts) return "the URL";
  const bool usual_port = parts->port == "80" || parts->port == "443";
  return fmt::format("{}://{}{}{}", parts->scheme, parts->host, usual_port ? "" : ":" + parts->port,
                     parts->path.substr(0, 200));
}

net::Pairs ReadHeaders(Parameters& parameters, std::string_view key) {
  Json given = parameters.Take(key);
  if (given.is_string()) given = ReadJson(PlainText(given)).value_or(given);
  if (given.is_array())
    given.erase(
        std::remove_if(given.begin(), given.end(), [&](const Json& each) { return parameters.IsPending(each); }),
        given.end());
  net::Pairs headers;
  AddHeaders(given, headers);
  for (const auto& [name, value] : headers) {
    if (name.empty() || name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != std::string::npos) {
      parameters.Reject(key, "must give each header a name of letters, digits and dashes");
    } else if (name == "host" || name == "content-length" || name == "transfer-encoding" || name == "connection" ||
               name == "expect") {
      parameters.Reject(key, fmt::format("cannot set {}", name));
    } else if (std::ranges::any_of(value, [](unsigned char c) { return c < ' ' || c == 0x7F; })) {
      parameters.Reject(key, fmt::format("has a line break or control character in {}", Quote(name)));
    }
  }
  return headers;
}

}  // namespace manx::media
