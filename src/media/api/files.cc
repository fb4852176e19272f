// Serves temporary and stored files. Their URLs are their only guard, and none is served as something a browser runs.
#include <charconv>

#include "base/logging.h"
#include "base/text.h"
#include "media/api/desk.h"
#include "media/common/crypto.h"
#include "media/common/formats.h"
#include "net/syntax.h"
#include "storage/pieces.h"

namespace manx::media {
namespace {

struct ByteRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

class FileBody final : public net::BodySource, public std::enable_shared_from_this<FileBody> {
 public:
  FileBody(WorkPool& pool, std::unique_ptr<storage::File> file, ByteRange range)
      : pool_(pool), file_(std::move(file)), range_(range) {}

  [[nodiscard]] std::uint64_t size() const override { return range_.end - range_.begin; }

  void ReadPiece(std::function<void(Result<Buffer>)> deliver) override {
    const Status queued = pool_.Submit([self = shared_from_this(), deliver] { deliver(self->Read()); });
    if (!queued) deliver(Failure(queued.error()));
  }

 private:
  Result<Buffer> Read() {
    Buffer piece;
    // Pieces end where blocks do, so that none is read and checked twice.
    const std::uint64_t offset = range_.begin + sent_;
    const std::uint64_t count = std::min(storage::kReadPieceBytes - offset % storage::kReadPieceBytes, size() - sent_);
    if (const Status read = file_->Read(offset, count, piece); !read) {
      // The client sees only a reply that is cut short.
      LogWarning("a file cannot be sent to its end: {}", read.error().message);
      return Failure(read.error());
    }
    sent_ += piece.size();
    return piece;
  }

  WorkPool& pool_;
  const std::unique_ptr<storage::File> file_;
  const ByteRange range_;
  std::uint64_t sent_ = 0;
};

std::optional<std::uint64_t> CountOf(std::string_view text) {
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (text.empty() || end != text.data() + text.size()) return std::nullopt;
  return error == std::errc() ? count : UINT64_MAX;
}

// Nothing for a header that HTTP lets a server ignore, such as one with several ranges. It is empty past the end.
std::optional<ByteRange> RangeIn(std::string_view header, std::uint64_t size) {
  if (!EqualsIgnoringCase(net::TakeUntil(header, '='), "bytes") || header.find('-') == std::string_view::npos)
    return std::nullopt;
  const std::string_view from = Trim(net::TakeUntil(header, '-'));
  const auto first = CountOf(from);
  const auto last = header.empty() && first ? UINT64_MAX : CountOf(header);
  if (!last || (!from.empty() && (!first || *first > *last))) return std::nullopt;
  if (from.empty()) return ByteRange{size - std::min(*last, size), size};
  return ByteRange{std::min(*first, size), *last < size ? *last + 1 : size};
}

Refusal NoSuchFile() { return Refuse(404, "SERVER_404", "there is no such file; it may have expired or been deleted"); }

// The name in a URL is only for people, but for telling a playlist's segments from the playlist.
template <typename Use>
auto WithFile(const net::Request& request, std::string& blob, const Use& use) {
  const std::string token(request.Parameter("token"));
  if (request.Parameter("name").ends_with(".ts")) {
    blob = token + ".ts";
    if (auto used = use(); used || used.error().code != ErrorCode::kNotFound) return used;
  }
  blob = token;
  return use();
}

Outcome<net::Response> ServeFrom(const Desk& desk, const net::Request& request, const std::string& folder) {
  std::string blob;
  auto file = WithFile(request, blob, [&] { return desk.engine.OpenFile(folder, blob); });
  if (!file) return file.error().code == ErrorCode::kNotFound ? NoSuchFile() : Refusal(file.error());
  MANX_ASSIGN(const std::uint64_t size, (*file)->Size());
  Buffer head;
  MANX_TRY((*file)->Read(0, kSniffedBytes, head));
  const Format* format = Sniff(head.view());
  const std::string tag = fmt::format("\"{}\"", DeriveToken(fmt::format("{}/{}", blob, size)));
  net::Response response{.content_type = format == nullptr ? kUnknownMime : format->mime,
                         .headers = {{"ETag", tag},
                                     {"Accept-Ranges", "bytes"},
                                     {"Cache-Control", "private, max-age=3600"},
                                     {"Content-Security-Policy", "sandbox"}}};
  if (format == nullptr) response.headers.emplace_back("Content-Disposition", "attachment");
  if (const std::string_view known = request.Header("If-None-Match");
      known == "*" || known.find(tag) != std::string_view::npos) {
    response.status = 304;
    return response;
  }
  const std::string_view condition = request.Header("If-Range");
  const auto range = condition.empty() || condition == tag ? RangeIn(request.Header("Range"), size) : std::nullopt;
  if (range) {
    const bool empty = range->begin == range->end;
    response.status = empty ? 416 : 206;
    response.headers.emplace_back(
        "Content-Range",
        empty ? fmt::format("bytes */{}", size) : fmt::format("bytes {}-{}/{}", range->begin, range->end - 1, size));
  }
  response.source = std::make_shared<FileBody>(desk.pool, std::move(*file), range.value_or(ByteRange{0, size}));
  return response;
}

Outcome<Json> Delete(const Desk& desk, const Call& call) {
  const std::string_view token = call.request.Parameter("token");
  const std::string& account = call.caller.account;
  if (!IsHex(token, kStoredTokenBytes)) return NoSuchFile();
  if (!account.empty() && StoredToken(token, account) != token)
    return Refuse(403, "ASSEMBLY_ACCOUNT_MISMATCH", "the file is another account's");
  std::string blob;
  if (const Status removed = WithFile(call.request, blob, [&] { return desk.engine.RemoveStored(blob); }); !removed)
    return removed.error().code == ErrorCode::kNotFound ? NoSuchFile() : Refusal(removed.error());
  return Json{{"ok", "FILE_DELETED"}, {"message", "The file was deleted."}};
}

}  // namespace

void AddFileRoutes(const Desk& desk) {
  desk.AddOpen("GET", "/media/files/{key}/{token}/{name}", [&](const net::Request& request) -> Outcome<net::Response> {
    if (!IsHex(request.Parameter("key")) || !IsHex(request.Parameter("token"))) return NoSuchFile();
    return ServeFrom(desk, request, std::string(request.Parameter("key")));
  });
  desk.AddOpen("GET", "/media/stored/{token}/{name}", [&](const net::Request& request) -> Outcome<net::Response> {
    if (!IsHex(request.Parameter("token"), kStoredTokenBytes)) return NoSuchFile();
    return ServeFrom(desk, request, kStoredFolder);
  });
  desk.AddSigned("DELETE", "/media/stored/{token}/{name}", net::Scope::kWrite, {},
                 [&desk](const Call& call) { return Delete(desk, call); });
}

}  // namespace manx::media
