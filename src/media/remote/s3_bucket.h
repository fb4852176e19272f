#pragma once

#include <vector>

#include "media/files/incoming_file.h"
#include "media/remote/courier.h"
#include "media/remote/s3_endpoint.h"
#include "media/remote/sigv4.h"

namespace manx::media {

struct S3Access {
  std::string host;
  std::string bucket;
  std::string region;  // Empty when it is not known.
  bool path_style = false;
  Signer signer;
};

// One job's calls to a bucket. Each is tried again after a passing failure, and in another region when S3 names one.
// Errors are kForbidden, kNotFound, or any other for the rest.
class S3Bucket {
 public:
  static constexpr std::uint64_t kPartBytes = 16 << 20;  // Larger files go in parts.

  // `access` has a valid host and region.
  S3Bucket(Workshop& workshop, S3Access access, const Courier& courier);

  // With `sign_content`, the signature covers the bytes too. S3 checks their MD5 either way.
  Status Put(const std::string& key, const Path& path, const File& file, const TextMap& headers, bool sign_content);
  Status Get(const std::string& key, std::uint64_t bytes_max, IncomingFile& into);
  // Leaves out the first `skipped`, and folders' own entries.
  Result<std::vector<std::string>> List(const std::string& prefix, bool recursive, std::size_t skipped,
                                        std::size_t count_max);

  // Each of these is one request.
  Status Write(const std::string& key, const storage::File& file, std::uint64_t begin, std::uint64_t end);
  Status Write(const std::string& key, std::string_view bytes);
  // Gives `take` `count` bytes from `offset` on, with their place among those. After a retry it starts again at 0.
  using Taker = std::function<Status(std::uint64_t place, std::string_view bytes)>;
  Status Read(const std::string& key, std::uint64_t offset, std::uint64_t count, const Taker& take);
  Status Delete(const std::string& key);

  // These follow what the calls so far have learned of the region.
  [[nodiscard]] S3Endpoint Endpoint() const;
  [[nodiscard]] std::string SignedUrl(const std::string& key, int seconds) const;

 private:
  // `prepare` fills in the body, or where the reply goes, before each attempt.
  Result<net::HttpReply> Call(const std::string& key, const S3Request& request,
                              const std::function<Status(net::HttpCall&)>& prepare = nullptr);
  Result<net::HttpReply> PutRange(const std::string& key, S3Request request, const storage::File& file,
                                  std::uint64_t begin, std::uint64_t end, std::string md5, bool sign_content);
  Status PutParts(const std::string& key, const std::string& upload_id, const storage::File& file, std::uint64_t size,
                  bool sign_content);
  std::string RegionNamedBy(const net::HttpReply& reply);

  Workshop& workshop_;
  const S3Access access_;
  const Courier& courier_;
  std::string region_;
};

}  // namespace manx::media
