// tus 1.0.0, with the extensions creation, creation-defer-length, termination and checksum.

#include "base/number.h"
#include "base/text.h"
#include "media/api/body_pump.h"
#include "media/common/crypto.h"
#include "media/common/names.h"
#include "media/engine/resumable_upload.h"
#include "net/base64.h"
#include "net/syntax.h"

namespace manx::media {
namespace {

constexpr const char* kVersion = "1.0.0";
// The last bytes of a broken PATCH may still be on their way when its sender asks how far it got.
constexpr std::chrono::milliseconds kStragglerWait{100};

net::Response Answer(int status, net::Pairs headers) {
  headers.insert(headers.end(), {{"Tus-Resumable", kVersion}, {"Cache-Control", "no-store"}});
  return {.status = status, .headers = std::move(headers)};
}

net::Response Refused(const Fault& fault) {
  net::Response response = FaultResponse(fault);
  response.headers.insert(response.headers.end(), {{"Tus-Resumable", kVersion}, {"Tus-Version", kVersion}});
  return response;
}

Outcome<> CheckVersion(const net::Request& request) {
  if (request.Header("Tus-Resumable") == kVersion) return {};
  return Refuse(412, "INVALID_FORM_DATA", "the header Tus-Resumable must be {}", kVersion);
}

// kDeferred when the header is absent.
Outcome<std::int64_t> CountIn(const net::Request& request, std::string_view header) {
  const std::string_view text = request.Header(header);
  if (text.empty()) return TusUpload::kDeferred;
  if (const auto count = ParseNumber<std::int64_t>(text); count && *count >= 0) return *count;
  return Refuse("INVALID_FORM_DATA", "{} is {}, which is no count of bytes", header, Quote(text));
}

Outcome<std::map<std::string, std::string>> ReadMetadata(std::string_view header) {
  std::map<std::string, std::string> metadata;
  while (!header.empty()) {
    std::string_view pair = Trim(net::TakeUntil(header, ','));
    const std::string key(net::TakeUntil(pair, ' '));
    const auto value = net::DecodeBase64(pair);
    if (!value) return Refuse("INVALID_FORM_DATA", "the value of {} in Upload-Metadata is not base64", Quote(key));
    metadata[key] = *value;
  }
  return metadata;
}

Outcome<std::shared_ptr<Assembly>> RunningAssembly(const Desk& desk, const std::string& key) {
  MANX_ASSIGN(auto assembly, desk.engine.Running(key));
  if (assembly) return assembly;
  MANX_ASSIGN(const Record record, desk.engine.RecordOf(key));
  return Refuse(410, record.failed() ? record.code : "SERVER_404", "the Assembly has ended: {}", record.message);
}

Outcome<net::Response> Create(const Desk& desk, const net::Request& request) {
  MANX_TRY(CheckVersion(request));
  MANX_ASSIGN(auto metadata, ReadMetadata(request.Header("Upload-Metadata")));
  TusUpload upload{RandomToken(), CleanName(metadata.contains("filename") ? metadata["filename"] : metadata["name"]),
                   metadata.contains("fieldname") ? metadata["fieldname"] : "file"};
  MANX_ASSIGN(upload.size, CountIn(request, "Upload-Length"));
  if ((upload.size == TusUpload::kDeferred) != (request.Header("Upload-Defer-Length") == "1")) {
    return Refuse("INVALID_FORM_DATA", "send either Upload-Length or Upload-Defer-Length: 1");
  }
  const std::string url = metadata["assembly_url"].substr(0, metadata["assembly_url"].find('?'));
  if (url.empty()) return Refuse("INVALID_FORM_DATA", "Upload-Metadata has no assembly_url");
  const std::string key = KeyOfAssembly(url.substr(url.rfind('/') + 1));
  MANX_ASSIGN(const auto assembly, RunningAssembly(desk, key));
  // Its size must not count twice. If it has just finished, it stays.
  if (const auto earlier = assembly->Resumable(assembly->UploadRepeatedBy(upload))) std::ignore = earlier->Terminate();
  MANX_TRY(assembly->SaveTus(upload));
  if (const auto empty = upload.size == 0 ? assembly->Resumable(upload.id) : nullptr) MANX_TRY(empty->Settle());
  return Answer(201, {{"Location", TusUrl(desk.ViewerOf(request).origin, key, upload.id)}, {"Upload-Offset", "0"}});
}

struct Target {
  std::shared_ptr<Assembly> assembly;
  std::shared_ptr<ResumableUpload> upload;
};

Outcome<Target> TargetOf(const Desk& desk, const net::Request& request) {
  MANX_TRY(CheckVersion(request));
  MANX_ASSIGN(auto assembly, RunningAssembly(desk, std::string(request.Parameter("key"))));
  auto upload = assembly->Resumable(std::string(request.Parameter("upload")));
  if (!upload) return Refuse(404, "SERVER_404", "there is no such upload");
  return Target{std::move(assembly), std::move(upload)};
}

// A client that missed the reply to its last PATCH may ask when the Assembly has already ended.
Outcome<TusUpload> StateOf(const Desk& desk, const net::Request& request) {
  auto state = TargetOf(desk, request).and_then([](const Target& target) { return target.upload->Settle(); });
  if (state || state.error().http_status != 410) return state;
  MANX_ASSIGN(const Record record, desk.engine.RecordOf(std::string(request.Parameter("key"))));
  const auto found = std::ranges::find(record.tus_uploads, request.Parameter("upload"), &TusUpload::id);
  return found != record.tus_uploads.end() && found->finished ? *found : state;
}

net::Response Head(const Desk& desk, const net::Request& request) {
  const auto state = StateOf(desk, request);
  if (!state) return Refused(state.error());
  const bool deferred = state->size == TusUpload::kDeferred;
  return Answer(200,
                {{"Upload-Offset", std::to_string(state->offset)},
                 {deferred ? "Upload-Defer-Length" : "Upload-Length", deferred ? "1" : std::to_string(state->size)}});
}

void ServeHead(const Desk& desk, const net::ExchangePtr& exchange) {
  net::Offload(desk.pool, exchange, [&desk, exchange] {
    const auto reply = [&desk, exchange] { exchange->Reply(Head(desk, exchange->request())); };
    if (const auto target = TargetOf(desk, exchange->request()); !target || !target->upload->HasWriter())
      return reply();
    desk.engine.timer().After(kStragglerWait, [&desk, exchange, reply] { net::Offload(desk.pool, exchange, reply); });
  });
}

Outcome<net::Response> Terminate(const Desk& desk, const net::Request& request) {
  MANX_ASSIGN(const Target target, TargetOf(desk, request));
  MANX_TRY(target.upload->Terminate());
  desk.engine.timer().After(Assembly::kReplacementWait, [&desk, assembly = target.assembly] {
    std::ignore = desk.pool.Submit([assembly] { assembly->ForgoTus(); });
  });
  return Answer(204, {});
}

class Patch final : public BodyPump {
 public:
  using BodyPump::BodyPump;

 private:
  Outcome<> ReadChecksum() {
    std::string_view header = request.Header("Upload-Checksum");
    if (header.empty()) return {};
    const std::string algorithm(net::TakeUntil(header, ' '));
    const auto sum = net::DecodeBase64(header);
    if (!sum || (algorithm != "md5" && algorithm != "sha1" && algorithm != "sha256")) {
      return Refuse("INVALID_FORM_DATA", "Upload-Checksum must be md5, sha1 or sha256, a space, and base64");
    }
    digest_.emplace(algorithm);
    expected_sum_ = *sum;
    return {};
  }

  Outcome<> Begin() override {
    MANX_ASSIGN(target_, TargetOf(desk, request));
    if (!Lowered(request.Header("Content-Type")).starts_with("application/offset+octet-stream")) {
      return Refuse(415, "INVALID_FORM_DATA", "the Content-Type must be application/offset+octet-stream");
    }
    MANX_TRY(ReadChecksum());
    MANX_ASSIGN(const std::int64_t offset, CountIn(request, "Upload-Offset"));
    MANX_ASSIGN(const std::int64_t size, CountIn(request, "Upload-Length"));
    if (offset < 0) return Refuse("INVALID_FORM_DATA", "the header Upload-Offset is missing");
    const auto displaced = [weak = std::weak_ptr(exchange)] {
      if (const auto stalled = weak.lock())
        stalled->Reply(Refused({"INVALID_FORM_DATA", "a later request has taken this upload over", 409}));
    };
    MANX_ASSIGN(turn_,
                target_.upload->Begin({static_cast<std::uint64_t>(offset), size, digest_.has_value(), displaced}));
    return {};
  }

  Outcome<> Take(std::string_view piece) override {
    if (digest_) digest_->Add(piece);
    return target_.upload->Append(turn_, piece);
  }

  Outcome<net::Response> Finish() override {
    if (digest_ && digest_->Bytes() != expected_sum_)
      return Refuse(460, "INVALID_FORM_DATA", "the body does not match Upload-Checksum");
    MANX_ASSIGN(const TusUpload state, target_.upload->Keep(turn_));
    return Answer(204, {{"Upload-Offset", std::to_string(state.offset)}});
  }

  net::Response Abandon(const Fault& fault) override {
    if (turn_ != 0) target_.upload->Abandon(turn_);
    return Refused(fault);
  }

  Target target_;
  ResumableUpload::Turn turn_ = 0;
  std::optional<Digest> digest_;
  std::string expected_sum_;
};

void Serve(const Desk& desk, const net::StreamedExchangePtr& exchange) {
  const net::Request& request = exchange->request();
  const std::string_view override = request.method == "POST" ? request.Header("X-HTTP-Method-Override") : "";
  const std::string_view method = override.empty() ? request.method : override;
  const bool names_upload = !request.Parameter("upload").empty();
  if (method == "OPTIONS") {
    return exchange->Reply(Answer(204, {{"Tus-Version", kVersion},
                                        {"Tus-Extension", "creation,creation-defer-length,termination,checksum"},
                                        {"Tus-Checksum-Algorithm", "md5,sha1,sha256"},
                                        {"Tus-Max-Size", std::to_string(desk.config().bytes_max)}}));
  }
  if (names_upload && method == "PATCH") return std::make_shared<Patch>(desk, exchange)->Start();
  if (names_upload && (method == "HEAD" || method == "GET")) return ServeHead(desk, exchange);
  if (method != (names_upload ? "DELETE" : "POST"))
    return exchange->Reply(Refused({"SERVER_404", "this URL does not take that method", 405}));
  net::Offload(desk.pool, exchange, [&desk, exchange, names_upload] {
    auto response = (names_upload ? Terminate : Create)(desk, exchange->request());
    exchange->Reply(response ? std::move(*response) : Refused(response.error()));
  });
}

}  // namespace

void AddTusRoutes(const Desk& desk) {
  const auto add = [&](const char* method, const char* pattern) {
    desk.router->Add({.method = method,
                      .pattern = pattern,
                      .scope = net::Scope::kOpen,
                      .streamed_handler = std::bind_front(Serve, std::cref(desk)),
                      .body_bytes_max = desk.config().bytes_max});
  };
  for (const char* method : {"POST", "OPTIONS"}) {
    add(method, "/media/resumable/files");
    add(method, "/media/resumable/files/");
  }
  for (const char* method : {"GET", "PATCH", "DELETE", "POST", "OPTIONS"})
    add(method, "/media/resumable/files/{key}/{upload}");
}

}  // namespace manx::media
