#include "search/copy/bulk_writer.h"

#include <utility>

#include "base/json_writer.h"
#include "base/text.h"

namespace manx::search::copy {
namespace {

constexpr std::size_t kActionBytes = 80;

// A line of a bulk cannot hold a line break, and the source must stay as it is.
bool FitsLine(const Document& document) { return document.source.find('\n') == std::string_view::npos; }

Buffer BodyOf(std::span<const Document> batch) {
  Buffer body;
  for (const Document& document : batch) {
    JsonWriter out(body);
    out.BeginObject().Key(document.source.empty() ? "delete" : "index").BeginObject().Key("_id").String(document.id);
    if (document.version)
      out.Key("version").Int(static_cast<std::int64_t>(*document.version)).Key("version_type").String("external_gte");
    out.EndObject().EndObject();
    body.Append('\n');
    if (document.source.empty()) continue;
    body.Append(document.source);
    body.Append('\n');
  }
  return body;
}

}  // namespace

Status BulkWriter::Write(std::span<const Document> documents) {
  std::vector<Document> batch;
  std::size_t bytes = 0;
  for (const Document& document : documents) {
    const std::size_t own_bytes = kActionBytes + document.id.size() + document.source.size();
    const bool fits_line = FitsLine(document);
    if (!fits_line || bytes + own_bytes > batch_bytes_max_) {
      MANX_TRY(WriteBatch(std::exchange(batch, {})));
      bytes = 0;
    }
    if (fits_line) {
      batch.push_back(document);
      bytes += own_bytes;
    } else {
      MANX_TRY(WriteAlone(document));
    }
  }
  return WriteBatch(std::move(batch));
}

Status BulkWriter::WriteBatch(std::vector<Document> batch) {
  for (int retry = 0; !batch.empty();) {
    const Buffer body = BodyOf(batch);
    const auto reply = remote_.Call({"POST", path_ + "/_bulk" + query_, body.view()});
    if (!reply && reply.error().code == ErrorCode::kTooLarge) {
      if (batch.size() == 1) return batch[0].source.empty() ? Failure(reply.error()) : WriteAlone(batch[0]);
      batch_bytes_max_ = std::min(batch_bytes_max_, body.size()) / 2;
      return Write(batch);
    }
    if (!reply) return Failure(reply.error());
    const std::vector<RawValue> items = RawValue(*reply)["items"].Items();
    if (items.size() != batch.size())
      return Fail(ErrorCode::kCorrupt, "{} answered for {} of {} writes", remote_.url(), items.size(), batch.size());
    std::vector<Document> again;
    std::string busy;
    for (std::size_t i = 0; i < items.size(); ++i) {
      const RawValue item = items[i][batch[i].source.empty() ? "delete" : "index"];
      const std::uint64_t status = item["status"].Count().value_or(0);
      if (status / 100 == 2 || (status == 404 && !item["error"].present())) continue;
      std::string problem = fmt::format("{} refused the document {} with {}: {}", remote_.url(), Quote(batch[i].id),
                                        status, remote_.Reason(item["error"]));
      if (status == 409 && batch[i].version) {
        batch[i].version.reset();
      } else if (status == 429 || status == 503) {
        busy = std::move(problem);
      } else {
        return InvalidArgument("{}", problem);
      }
      again.push_back(std::move(batch[i]));
    }
    // A server that takes some of them is slow, not stuck.
    if (again.size() < batch.size()) retry = 0;
    if (!busy.empty()) MANX_TRY(remote_.Pause(retry++, busy));
    batch = std::move(again);
  }
  return {};
}

Status BulkWriter::WriteAlone(Document document) {
  const std::string guard =
      document.version ? fmt::format("&version={}&version_type=external_gte", *document.version) : "";
  MANX_ASSIGN(const net::HttpReply reply,
              remote_.Send({"PUT", fmt::format("{}/_doc/{}{}{}", path_, PathSegment(document.id), query_, guard),
                            document.source}));
  if (reply.status / 100 == 2) return {};
  if (reply.status == 409 && std::exchange(document.version, std::nullopt)) return WriteAlone(std::move(document));
  return Within("the document " + Quote(document.id), remote_.Refusal(reply).value());
}

}  // namespace manx::search::copy
