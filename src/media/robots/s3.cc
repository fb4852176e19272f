#include "media/robots/s3.h"

#include <algorithm>

#include "base/text.h"
#include "media/remote/s3_bucket.h"
#include "media/robots/download.h"
#include "media/robots/importing.h"
#include "media/steps/variables.h"
#include "net/base64.h"
#include "net/syntax.h"

namespace manx::media {
namespace {

constexpr std::size_t kKeyBytesMax = 1024;
constexpr int kSignedSecondsMax = 7 * 24 * 3600;

S3Access ReadAccess(Parameters& parameters) {
  if (parameters.Text("credentials"); !parameters.Has("credentials")) {
    for (const char* key : {"bucket", "key", "secret"}) {
      if (!parameters.Has(key)) parameters.Reject(key, "is required, unless `credentials` names stored ones");
    }
  }
  S3Access access{parameters.Text("host"),
                  parameters.Text("bucket"),
                  parameters.Text("bucket_region"),
                  parameters.Flag("no_vhost", false),
                  {parameters.Text("key"), parameters.Text("secret"), parameters.Text("session_token")}};
  if (!access.region.empty() && !IsRegionName(access.region))
    parameters.Reject("bucket_region", "must be a region such as eu-west-1");
  if (access.bucket.find('/') != std::string::npos || access.bucket.starts_with('.'))
    parameters.Reject("bucket", "must be a bucket's name alone");
  if (!access.host.empty() && !S3Endpoint::Of(access.host, "bucket", "region", false)) {
    parameters.Reject("host", "must be a host such as https://s3.example, without a path");
  }
  return access;
}

// Stored credentials give what the step leaves out. A step cannot change a host or bucket that they name.
Outcome<S3Access> AccessFor(const Work& work) {
  Json all = work.parameters;
  if (const std::string name = TextOf(all, "credentials"); !name.empty()) {
    MANX_ASSIGN(const Json stored, work.bench.workshop.credentials->Find(work.bench.order.account, name));
    if (stored.is_null())
      return Refuse("TEMPLATE_CREDENTIALS_INJECTION_ERROR", "there are no credentials named {}", Quote(name));
    for (const auto& [key, value] : stored["content"].items()) {
      const bool step_may_choose = key == "bucket_region" || key == "no_vhost";
      if (!PlainText(value).empty() && (!step_may_choose || TextOf(all, key).empty())) all[key] = value;
    }
  }
  Parameters parameters(all);
  S3Access access = ReadAccess(parameters);
  if (access.host.empty()) access.host = work.bench.workshop.config.s3_host;
  return access;
}

// HTTP clients and proxies fold such segments away, which would reach another key or bucket.
Status CheckKey(std::string_view key) {
  if (key.empty() || key.size() > kKeyBytesMax) return InvalidArgument("a key has 1 to {} bytes", kKeyBytesMax);
  for (std::string_view rest = key; !rest.empty();) {
    const std::string_view segment = net::TakeUntil(rest, '/');
    if (segment == "." || segment == "..") return InvalidArgument("a key cannot have '.' or '..' between its slashes");
  }
  return {};
}

std::string WithoutLeadingSlashes(const std::string& path) {
  return path.substr(std::min(path.find_first_not_of('/'), path.size()));
}

struct S3ImportSpec {
  static S3ImportSpec Read(Parameters& parameters) {
    ReadAccess(parameters);
    parameters.Require("path");
    parameters.Texts("force_name");
    return {parameters.Texts("path"), parameters.Flag("recursive", false),
            static_cast<std::size_t>(parameters.Int("page_number", 1, 1'000'000, 1)),
            static_cast<std::size_t>(parameters.Int("files_per_page", 1, 1'000'000, 1000))};
  }

  std::vector<std::string> paths;
  bool recursive;
  std::size_t page;
  std::size_t page_size;
};

struct StoreSpec {
  static StoreSpec Read(Parameters& parameters) {
    ReadAccess(parameters);
    StoreSpec spec{parameters.Text("path"),
                   {},
                   parameters.Text("url_prefix"),
                   parameters.Flag("check_integrity", false),
                   parameters.Int("sign_urls_for", 0, kSignedSecondsMax, 0)};
    const std::string acl = parameters.Choice("acl", {"public-read", "private", "bucket-default", "public",
                                                      "authenticated-read", "bucket-owner-full-control"});
    if (acl != "bucket-default") spec.headers["x-amz-acl"] = acl == "public" ? "public-read" : acl;
    for (const auto& [name, value] : ReadHeaders(parameters, "headers")) {
      if (name == "authorization" || name == "x-amz-copy-source")
        parameters.Reject("headers", fmt::format("cannot set {}", name));
      // S3 takes other text only as an encoded word of RFC 2047.
      const bool is_ascii = std::ranges::all_of(value, [](unsigned char c) { return c < 0x80; });
      spec.headers[name] =
          is_ascii || !name.starts_with("x-amz-meta-") ? value : "=?UTF-8?B?" + net::EncodeBase64(value) + "?=";
    }
    const Json& tags = parameters.Take("tags");
    if (!tags.is_null() && !tags.is_object()) parameters.Reject("tags", "must be an object");
    S3Request encoded;
    for (auto tag = tags.begin(); tags.is_object() && tag != tags.end(); ++tag)
      encoded.query[tag.key()] = PlainText(*tag);
    if (!encoded.query.empty()) spec.headers["x-amz-tagging"] = encoded.QueryText();
    return spec;
  }

  std::string path;
  TextMap headers;
  std::string url_prefix;
  bool sign_content;
  int signed_seconds;
};

}  // namespace

void CheckS3Credentials(Parameters& parameters) {
  for (const char* key : {"key", "secret"}) parameters.Require(key);
  parameters.Require("bucket");
  ReadAccess(parameters);
}

void CheckS3Import(Parameters& parameters) { S3ImportSpec::Read(parameters); }
void CheckS3Store(Parameters& parameters) { StoreSpec::Read(parameters); }

Product RunS3Import(const Work& work) {
  const auto spec = work.Read(S3ImportSpec::Read);
  MANX_ASSIGN(S3Access access, AccessFor(work));
  const Courier courier = work.MakeCourier();
  S3Bucket bucket(work.bench.workshop, std::move(access), courier);
  std::vector<std::string> keys;
  for (const std::string& path : spec.paths) {
    const std::string key = WithoutLeadingSlashes(path);
    if (!path.ends_with('/')) {
      keys.push_back(key);
      continue;
    }
    const auto listed = bucket.List(key, spec.recursive, (spec.page - 1) * spec.page_size,
                                    std::min(spec.page_size, work.bench.files_left + 1));
    if (!listed) return ImportFailure("S3_IMPORT", Within(Quote(path), listed.error()).value());
    keys.insert(keys.end(), listed->begin(), listed->end());
    if (keys.size() > work.bench.files_left) break;
  }
  return ImportEach(work, keys, "S3_IMPORT", [&](const std::string& key, std::uint64_t bytes_max) -> Result<File> {
    IncomingFile incoming(work.bench.workshop, work.bench.folder / RandomToken());
    const std::size_t name_start = key.rfind('/') + 1;
    auto file = CheckKey(key).and_then([&] { return bucket.Get(key, bytes_max, incoming); }).and_then([&] {
      return incoming.Finish(key.substr(name_start));
    });
    if (!file) return Within(Quote(key), file.error());
    file->original_path = "/" + key.substr(0, name_start);
    return file;
  });
}

Product RunS3Store(const Work& work) {
  auto spec = work.Read(StoreSpec::Read);
  File file = work.input();
  if (spec.path.empty())
    spec.path = PlainText(*FillVariables("${unique_prefix}/${file.url_name}", work.ScopeFor(&work.job.inputs.front())));
  const std::string key = WithoutLeadingSlashes(spec.path);
  if (const Status fit = CheckKey(key); !fit)
    return Refuse("S3_STORE_VALIDATION", "the path is {}, and {}", Quote(key), fit.error().message);
  spec.headers.emplace("content-type", file.mime);
  MANX_ASSIGN(S3Access access, AccessFor(work));
  const Courier courier = work.MakeCourier();
  S3Bucket bucket(work.bench.workshop, std::move(access), courier);
  if (const Status stored = bucket.Put(key, work.bench.folder / file.blob, file, spec.headers, spec.sign_content);
      !stored) {
    const std::string& message = stored.error().message;
    const bool blocks_acls = message.find("AccessControlListNotSupported") != std::string::npos;
    return Refuse(stored.error().code == ErrorCode::kForbidden ? "S3_STORE_ACCESS_DENIED" : "S3_STORE_FAILURE", "{}{}",
                  message, blocks_acls ? "; set `acl` to bucket-default" : "");
  }
  const std::string url = spec.url_prefix.empty() ? bucket.Endpoint().UrlOf(key) : spec.url_prefix + EncodeKey(key);
  Json place{{"url", url}, {"ssl_url", url}};
  if (spec.signed_seconds > 0)
    place["signed_url"] = place["signed_ssl_url"] = bucket.SignedUrl(key, spec.signed_seconds);
  file.places = {{work.job.step->name, std::move(place)}};
  return std::vector{file};
}

}  // namespace manx::media
