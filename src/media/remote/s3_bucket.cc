#include "media/remote/s3_bucket.h"

#include <pugixml.hpp>
#include <sstream>

#include "base/clock.h"
#include "net/base64.h"
#include "storage/pieces.h"

namespace manx::media {
namespace {

constexpr std::uint64_t kPartsMax = 10'000;
constexpr int kCorrectionsMax = 2;
// Above this, asking first costs less than sending a body that is then refused.
constexpr std::uint64_t kBlindBytesMax = 1 << 20;

// A child of the document's root.
std::string XmlText(const std::string& xml, const char* name) {
  pugi::xml_document document;
  document.load_buffer(xml.data(), xml.size());
  return document.document_element().child_value(name);
}

Failure Refused(const net::HttpReply& reply) {
  const ErrorCode code = reply.status == 403 || reply.status == 401 ? ErrorCode::kForbidden
                         : reply.status == 404                      ? ErrorCode::kNotFound
                                                                    : ErrorCode::kIo;
  return Fail(code, "S3 answered {} {}: {}", reply.status, XmlText(reply.body, "Code").substr(0, 100),
              XmlText(reply.body, "Message").substr(0, 300));
}

}  // namespace

S3Bucket::S3Bucket(Workshop& workshop, S3Access access, const Courier& courier)
    : workshop_(workshop),
      access_(std::move(access)),
      courier_(courier),
      region_(workshop.regions.Guess(access_.host, access_.bucket, access_.region, workshop.config.s3_region)) {}

S3Endpoint S3Bucket::Endpoint() const {
  return S3Endpoint::Of(access_.host, access_.bucket, region_, access_.path_style).value_or(S3Endpoint());
}

std::string S3Bucket::SignedUrl(const std::string& key, int seconds) const {
  const S3Endpoint endpoint = Endpoint();
  S3Request request{"GET", endpoint.PathOf(key), {}, {{"host", endpoint.authority}}};
  access_.signer.Presign(request, region_, Clock::MachineTime(), seconds);
  return endpoint.UrlOf(key) + "?" + request.QueryText();
}

std::string S3Bucket::RegionNamedBy(const net::HttpReply& reply) {
  const bool redirects = reply.status == 301 || reply.status == 302 || reply.status == 307;
  if (!redirects && reply.status != 400) return {};
  std::string region(reply.Header("x-amz-bucket-region"));
  if (region.empty()) region = XmlText(reply.body, "Region");
  if (region.empty() && redirects) {
    const S3Endpoint endpoint = Endpoint();
    S3Request request{"HEAD", endpoint.PathOf(""), {}, {{"host", endpoint.authority}}};
    access_.signer.Sign(request, region_, Clock::MachineTime());
    const Sent head = courier_.Send({"HEAD", endpoint.UrlOf(""), {request.headers.begin(), request.headers.end()}});
    if (head) region = head->Header("x-amz-bucket-region");
  }
  return IsRegionName(region) && region != region_ ? region : "";
}

Result<net::HttpReply> S3Bucket::Call(const std::string& key, const S3Request& request,
                                      const std::function<Status(net::HttpCall&)>& prepare) {
  for (int attempt = 1, corrections = 0;;) {
    const S3Endpoint endpoint = Endpoint();
    S3Request signed_request = request;
    signed_request.path = endpoint.PathOf(key);
    signed_request.headers["host"] = endpoint.authority;
    access_.signer.Sign(signed_request, region_, Clock::MachineTime());
    net::HttpCall call{request.method,
                       endpoint.UrlOf(key) + (request.query.empty() ? "" : "?" + request.QueryText()),
                       {signed_request.headers.begin(), signed_request.headers.end()}};
    if (prepare) MANX_TRY(prepare(call));
    Sent sent = courier_.Send(std::move(call));
    // Joining the parts can fail after its 200 has been sent, and a stalled body gets a 400.
    if (sent && sent->status == 200 && request.method == "POST" && !XmlText(sent->body, "Code").empty())
      sent->status = 500;
    if (sent && sent->status == 400 && XmlText(sent->body, "Code") == "RequestTimeout") sent->status = 408;
    if (sent && sent->status / 100 == 2) {
      workshop_.regions.Learn(access_.host, access_.bucket, access_.region, region_);
      return std::move(*sent);
    }
    if (std::string region = sent && corrections < kCorrectionsMax ? RegionNamedBy(*sent) : ""; !region.empty()) {
      region_ = std::move(region);
      ++corrections;
      workshop_.metrics
          .GetCounter("manx_media_s3_region_corrections_total", "Requests to S3 that went to the wrong region.")
          .Add();
    } else if (!courier_.PauseToRetry(sent, attempt++)) {
      if (sent) return Refused(*sent);
      return Fail(sent.error().kind == net::HttpFailure::Kind::kBarred ? ErrorCode::kForbidden : ErrorCode::kIo, "{}",
                  sent.error().message);
    }
  }
}

Result<net::HttpReply> S3Bucket::PutRange(const std::string& key, S3Request request, const storage::File& file,
                                          std::uint64_t begin, std::uint64_t end, std::string md5, bool sign_content) {
  if (md5.empty() || sign_content) {
    Digest weak("md5");
    Digest strong("sha256");
    MANX_TRY(storage::ReadPieces(file, begin, end, [&](std::string_view piece) {
      if (md5.empty()) weak.Add(piece);
      if (sign_content) strong.Add(piece);
      return Status();
    }));
    if (md5.empty()) md5 = weak.Bytes();
    if (sign_content) request.payload_hash = strong.Hex();
  }
  request.headers["content-md5"] = net::EncodeBase64(md5);
  Buffer piece;
  return Call(key, request, [&](net::HttpCall& call) {
    call.body_bytes = end - begin;
    if (call.body_bytes > kBlindBytesMax && request.query.empty()) call.headers.emplace_back("Expect", "100-continue");
    call.read_body = [&](std::uint64_t offset, std::span<char> room) {
      piece.Clear();
      if (!file.Read(begin + offset, room.size(), piece) || piece.size() != room.size()) return false;
      std::ranges::copy(piece.view(), room.begin());
      return true;
    };
    return Status();
  });
}

Status S3Bucket::PutParts(const std::string& key, const std::string& upload_id, const storage::File& file,
                          std::uint64_t size, bool sign_content) {
  const std::uint64_t part_bytes = std::max(kPartBytes, size / kPartsMax + 1);
  pugi::xml_document document;
  pugi::xml_node parts = document.append_child("CompleteMultipartUpload");
  for (std::uint64_t begin = 0, number = 1; begin < size; begin += part_bytes, ++number) {
    const S3Request request{"PUT", "", {{"partNumber", std::to_string(number)}, {"uploadId", upload_id}}};
    MANX_ASSIGN(const auto reply,
                PutRange(key, request, file, begin, std::min(size, begin + part_bytes), "", sign_content));
    pugi::xml_node part = parts.append_child("Part");
    part.append_child("PartNumber").text() = std::to_string(number).c_str();
    part.append_child("ETag").text() = std::string(reply.Header("ETag")).c_str();
  }
  std::ostringstream xml;
  document.save(xml, "", pugi::format_raw);
  const S3Request finish{"POST",
                         "",
                         {{"uploadId", upload_id}},
                         {{"content-type", "application/xml"}},
                         Digest("sha256").Add(xml.view()).Hex()};
  MANX_TRY(Call(key, finish, [&](net::HttpCall& call) { return call.body = xml.view(), Status(); }));
  return {};
}

Status S3Bucket::Put(const std::string& key, const Path& path, const File& file, const TextMap& headers,
                     bool sign_content) {
  MANX_ASSIGN(const auto source, workshop_.files.Open(path, storage::Access::kRead));
  if (file.size <= kPartBytes) {
    MANX_TRY(PutRange(key, {"PUT", "", {}, headers}, *source, 0, file.size, FromHex(file.md5), sign_content));
    return {};
  }
  const auto without_body = [](net::HttpCall& call) {
    return call.headers.emplace_back("Content-Length", "0"), Status();
  };
  MANX_ASSIGN(const auto begun, Call(key, {"POST", "", {{"uploads", ""}}, headers}, without_body));
  const std::string upload_id = XmlText(begun.body, "UploadId");
  if (upload_id.empty()) return Fail(ErrorCode::kIo, "S3 gave the upload no id");
  Status sent = PutParts(key, upload_id, *source, file.size, sign_content);
  if (!sent) {
    // Parts that are left behind cost money, so this call is made even for a job that has been given up.
    const auto until = std::chrono::steady_clock::now() + std::chrono::seconds(2);
    const Courier last_call(workshop_.config.addresses, [until] { return std::chrono::steady_clock::now() > until; });
    std::ignore = S3Bucket(workshop_, access_, last_call).Call(key, {"DELETE", "", {{"uploadId", upload_id}}});
  }
  return sent;
}

Status S3Bucket::Get(const std::string& key, std::uint64_t bytes_max, IncomingFile& into) {
  Status taken;
  const auto reply = Call(key, {"GET"}, [&](net::HttpCall& call) {
    call.take_reply = [&](const net::HttpReply&, std::string_view piece) {
      taken = piece.size() > bytes_max - into.size()
                  ? Fail(ErrorCode::kTooLarge, "it is over the {} bytes that are left", bytes_max)
                  : into.Append(piece);
      return taken.has_value();
    };
    return taken ? into.Rewind({}) : taken;
  });
  MANX_TRY(Status(taken));
  return reply.map([](const auto&) {});
}

Status S3Bucket::Write(const std::string& key, const storage::File& file, std::uint64_t begin, std::uint64_t end) {
  MANX_TRY(PutRange(key, {"PUT"}, file, begin, end, "", false));
  return {};
}

Status S3Bucket::Write(const std::string& key, std::string_view bytes) {
  const S3Request request{
      "PUT", "", {}, {{"content-type", "application/octet-stream"}}, Digest("sha256").Add(bytes).Hex()};
  MANX_TRY(Call(key, request, [&](net::HttpCall& call) { return call.body = bytes, Status(); }));
  return {};
}

Status S3Bucket::Read(const std::string& key, std::uint64_t offset, std::uint64_t count, const Taker& take) {
  const S3Request request{"GET", "", {}, {{"range", fmt::format("bytes={}-{}", offset, offset + count - 1)}}};
  const Status other_bytes = Fail(ErrorCode::kIo, "S3 did not send the range of bytes that was asked for");
  Status taken;
  std::uint64_t place = 0;
  const auto reply = Call(key, request, [&](net::HttpCall& call) {
    place = 0;
    call.take_reply = [&](const net::HttpReply&, std::string_view piece) {
      taken = piece.size() > count - place ? other_bytes : take(place, piece);
      place += piece.size();
      return taken.has_value();
    };
    return taken;
  });
  MANX_TRY(Status(taken));
  if (!reply) return Failure(reply.error());
  return place == count ? Status() : other_bytes;
}

Status S3Bucket::Delete(const std::string& key) {
  MANX_TRY(Call(key, {"DELETE"}));
  return {};
}

Result<std::vector<std::string>> S3Bucket::List(const std::string& prefix, bool recursive, std::size_t skipped,
                                                std::size_t count_max) {
  S3Request request{"GET", "", {{"list-type", "2"}, {"prefix", prefix}}};
  if (!recursive) request.query["delimiter"] = "/";
  std::vector<std::string> keys;
  for (;;) {
    MANX_ASSIGN(const auto reply, Call("", request));
    pugi::xml_document document;
    if (!document.load_buffer(reply.body.data(), reply.body.size(),
                              pugi::parse_default | pugi::parse_ws_pcdata_single)) {
      return Fail(ErrorCode::kIo, "S3's list is not XML");
    }
    for (const pugi::xml_node entry : document.document_element().children("Contents")) {
      std::string key = entry.child_value("Key");
      if (key.ends_with('/')) continue;
      if (skipped > 0) {
        --skipped;
      } else if (keys.size() < count_max) {
        keys.push_back(std::move(key));
      }
    }
    const std::string next = document.document_element().child_value("NextContinuationToken");
    if (next.empty() || keys.size() == count_max) return keys;
    request.query["continuation-token"] = next;
  }
}

}  // namespace manx::media
