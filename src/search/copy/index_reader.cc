#include "search/copy/index_reader.h"

#include <algorithm>
#include <set>

#include "base/json_writer.h"
#include "base/text.h"

namespace manx::search::copy {
namespace {

constexpr std::uint64_t kPageSizeMax = 1000;
constexpr std::size_t kPageShrink = 8;
constexpr std::size_t kPageBytesMax = std::size_t{32} << 20;
constexpr std::size_t kDocumentBytesMax = std::size_t{128} << 20;
// It must outlast the retries of the writes between two pages.
constexpr std::string_view kScrollLife = "15m";

std::size_t ReplyBytesMax(std::size_t documents) { return documents > 1 ? kPageBytesMax : kDocumentBytesMax; }

// A server's own limit on an answer shows as a 400.
bool MayBeTooLarge(const Error& error) {
  return error.code == ErrorCode::kTooLarge || error.code == ErrorCode::kInvalidArgument;
}

Result<Document> DocumentOf(RawValue hit, bool with_source) {
  Document document;
  bool is_routed = false;
  for (const auto& [key, value] : hit.Members()) {
    if (key == "_id") document.id = value.Text();
    if (key == "_source") document.source = value.json();
    if (key == "_version") document.version = value.Count();
    is_routed = is_routed || key == "_routing";
  }
  if (is_routed)
    return Fail(ErrorCode::kConflict, "the document {} has a routing, which Manx lacks", Quote(document.id));
  if (with_source && document.source.empty())
    return Fail(ErrorCode::kConflict, "the document {} has no _source", Quote(document.id));
  return document;
}

}  // namespace

struct IndexReader::Scroll {
  bool with_sources;
  std::string id;
  std::uint64_t total = 0;
  std::string reply;  // The documents' sources lie in it.
  std::vector<Document> documents;
  Digest earlier;
};

IndexReader::IndexReader(Remote& remote, const IndexSpec& spec, std::string_view stored_name)
    : remote_(remote),
      name_(spec.name),
      path_("/" + PathSegment(stored_name)),
      is_protected_(spec.is_protected()),
      refreshes_itself_(spec.Setting("refresh_interval") != "-1"),
      page_size_(std::clamp<std::uint64_t>(RawValue(spec.Setting("max_result_window")).Count().value_or(kPageSizeMax),
                                           1, kPageSizeMax)) {}

Status IndexReader::CheckWhole(RawValue reply) const {
  const RawValue shards = reply["_shards"];
  if (reply["timed_out"].json() == "true") return Fail(ErrorCode::kIo, "a search of {} timed out", Quote(name_));
  if (shards["failed"].Count().value_or(0) == 0) return {};
  const std::vector<RawValue> failures = shards["failures"].Items();
  return Fail(ErrorCode::kIo, "a shard of {} failed at {}: {}", Quote(name_), remote_.url(),
              failures.empty() ? "no reason given" : remote_.Reason(failures[0]["reason"]));
}

Status IndexReader::Refresh() {
  const auto body = remote_.Call({"POST", path_ + "/_refresh"});
  if (body) return CheckWhole(RawValue(*body));
  if (body.error().code != ErrorCode::kForbidden) return Failure(body.error());
  if (!refreshes_itself_)
    return Within(fmt::format("{} never refreshes by itself, so it must be refreshed", Quote(name_)), body.error());
  Note(fmt::format("warning: the key may not refresh {}, so writes since its last refresh are not seen", Quote(name_)));
  return {};
}

Result<std::uint64_t> IndexReader::Count() {
  MANX_ASSIGN(const std::string body,
              remote_.Call({.method = "GET", .path = path_ + "/_count", .unrestricted = is_protected_}));
  MANX_TRY(CheckWhole(RawValue(body)));
  if (const auto count = RawValue(body)["count"].Count()) return *count;
  return Fail(ErrorCode::kCorrupt, "{} gave no count of {}", remote_.url(), Quote(name_));
}

Status IndexReader::NextPage(Scroll& scroll) {
  const bool is_first = scroll.id.empty();
  const std::string body =
      is_first
          ? fmt::format(R"({{"size":{},"sort":["_doc"],"version":true,"_source":{}}})", page_size_, scroll.with_sources)
          : fmt::format(R"({{"scroll":"{}","scroll_id":{}}})", kScrollLife, JsonString(scroll.id));
  for (const Document& document : std::exchange(scroll.documents, {})) scroll.earlier.Add(document);
  MANX_ASSIGN(scroll.reply, remote_.Call({.method = "POST",
                                          .path = is_first ? fmt::format("{}/_search?scroll={}", path_, kScrollLife)
                                                           : "/_search/scroll",
                                          .body = body,
                                          .unrestricted = is_protected_,
                                          .repeatable = is_first,
                                          .reply_bytes_max = ReplyBytesMax(page_size_)}));
  const RawValue reply(scroll.reply);
  const RawValue hits = reply["hits"];
  if (std::string id = reply["_scroll_id"].Text(); !id.empty()) scroll.id = std::move(id);
  MANX_TRY(CheckWhole(reply));
  if (is_first) {
    const auto total = hits["total"]["value"].Count();
    if (!total || hits["total"]["relation"].Text() != "eq" || (*total > 0 && scroll.id.empty()))
      return Fail(ErrorCode::kCorrupt, "{} did not start a scroll with an exact total", remote_.url());
    scroll.total = *total;
  }
  for (const RawValue hit : hits["hits"].Items()) {
    MANX_ASSIGN(scroll.documents.emplace_back(), DocumentOf(hit, scroll.with_sources));
  }
  const std::uint64_t listed = scroll.earlier.count + scroll.documents.size();
  if (scroll.documents.empty() ? listed == scroll.total : listed <= scroll.total) return {};
  return Fail(ErrorCode::kIo, "a scroll of {} gave {} of its {} documents", Quote(name_), listed, scroll.total);
}

Result<Digest> IndexReader::ScanPages(bool with_sources, const PageVisitor& visit) {
  for (int retry = 0;;) {
    Scroll scroll{with_sources};
    Status read;
    Status visited;
    while (visited && (read = NextPage(scroll))) {
      if (visit) visited = visit({scroll.documents, scroll.earlier.count, scroll.total});
      if (scroll.earlier.count + scroll.documents.size() == scroll.total) break;
    }
    for (const Document& document : scroll.documents) scroll.earlier.Add(document);
    if (!scroll.id.empty()) {
      // It would expire anyway.
      const std::string body = fmt::format(R"({{"scroll_id":[{}]}})", JsonString(scroll.id));
      (void)remote_.Send({.method = "DELETE", .path = "/_search/scroll", .body = body, .effort = Effort::kOnce});
    }
    MANX_TRY(visited);
    if (read) return scroll.earlier;
    const Error& error = read.error();
    if (MayBeTooLarge(error) && page_size_ > 1) {
      page_size_ = std::max<std::size_t>(page_size_ / kPageShrink, 1);
    } else if (error.code == ErrorCode::kIo || (error.code == ErrorCode::kNotFound && !scroll.id.empty())) {
      MANX_TRY(remote_.Pause(retry++, error.message));
    } else {
      return Failure(error);
    }
  }
}

Status IndexReader::ScanIds(const PageVisitor& visit) {
  return ScanPages(false, visit).map([](const Digest&) {});
}

Status IndexReader::Get(std::span<const std::string> ids, bool with_sources, const PageVisitor& visit) {
  if (ids.empty()) return {};
  Buffer body;
  JsonWriter(body).BeginObject().Key("ids").Strings(ids).EndObject();
  const auto reply = remote_.Call({.method = "POST",
                                   .path = fmt::format("{}/_mget?_source={}", path_, with_sources),
                                   .body = body.view(),
                                   .unrestricted = is_protected_,
                                   .reply_bytes_max = ReplyBytesMax(ids.size())});
  if (!reply && MayBeTooLarge(reply.error()) && ids.size() > 1) {
    MANX_TRY(Get(ids.first(ids.size() / 2), with_sources, visit));
    return Get(ids.subspan(ids.size() / 2), with_sources, visit);
  }
  if (!reply) return Failure(reply.error());
  const std::vector<RawValue> entries = RawValue(*reply)["docs"].Items();
  if (entries.size() != ids.size())
    return Fail(ErrorCode::kCorrupt, "{} answered for {} of {} ids", remote_.url(), entries.size(), ids.size());
  std::vector<Document> documents;
  for (const RawValue entry : entries) {
    const std::string_view found = entry["found"].json();
    if (found == "false") continue;
    if (found != "true")
      return Fail(ErrorCode::kIo, "cannot read {}: {}", Quote(name_), remote_.Reason(entry["error"]));
    MANX_ASSIGN(documents.emplace_back(), DocumentOf(entry, with_sources));
  }
  return visit({documents});
}

Result<std::vector<std::string>> IndexReader::Lacking(std::span<const std::string> ids) {
  std::set<std::string> lacking(ids.begin(), ids.end());
  MANX_TRY(Get(ids, false, [&](const Page& page) {
    for (const Document& document : page.documents) lacking.erase(document.id);
    return Status();
  }));
  return std::vector(lacking.begin(), lacking.end());
}

}  // namespace manx::search::copy
