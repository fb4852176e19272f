#include "base/testing.h"
#include "base/time_parser.h"
#include "media/remote/address_policy.h"
#include "media/remote/regions.h"
#include "media/remote/s3_endpoint.h"
#include "media/remote/sigv4.h"

namespace manx::media {
namespace {

// The worked examples in Amazon's S3 documentation.
TEST(Signer, GivesAmazonsOwnSignatures) {
  const Signer signer{"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"};
  const Time now = Must(ParseTime("2013-05-24T00:00:00Z"));
  const TextMap host{{"host", "examplebucket.s3.amazonaws.com"}};
  S3Request list{"GET",
                 "/",
                 {{"prefix", "J"}, {"max-keys", "2"}},
                 host,
                 "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"};
  signer.Sign(list, "us-east-1", now);
  EXPECT_THAT(list.headers["authorization"],
              testing::EndsWith("=34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7"));
  S3Request link{"GET", "/test.txt", {}, host};
  signer.Presign(link, "us-east-1", now, 86400);
  EXPECT_EQ(link.query["X-Amz-Signature"], "aeeed9bbccd4d02ee5c0109b86d86835f995330da4c265957d157751f604d404");
}

TEST(S3Endpoint, PutsTheBucketWhereItCanStand) {
  const auto url = [](const std::string& host, const std::string& bucket, bool path_style = false) {
    const auto endpoint = S3Endpoint::Of(host, bucket, "eu-west-1", path_style);
    return endpoint ? endpoint->UrlOf("a b/ß") : "invalid";
  };
  EXPECT_EQ(url("s3.amazonaws.com", "b"), "https://b.s3.eu-west-1.amazonaws.com/a%20b/%C3%9F");
  EXPECT_EQ(url("s3.amazonaws.com", "b.c"), "https://s3.eu-west-1.amazonaws.com/b.c/a%20b/%C3%9F");
  EXPECT_EQ(url("https://{region}.s3.example", "b"), "https://b.eu-west-1.s3.example/a%20b/%C3%9F");
  EXPECT_EQ(url("https://s3.example", "b", true), "https://s3.example/b/a%20b/%C3%9F");
  EXPECT_EQ(url("minio:9000", "b"), "http://minio:9000/b/a%20b/%C3%9F");
  EXPECT_EQ(url("https://s3.example/path", "b"), "invalid");
}

TEST(Regions, AreFoundInNames) {
  EXPECT_EQ(RegionInName("photos.us-gov-west-1"), "us-gov-west-1");
  EXPECT_EQ(RegionInName("eu-west-2-logs"), "eu-west-2");
  EXPECT_EQ(RegionInName("eu-west-2024"), std::nullopt);
}

// Bars() only reads the text; nothing connects.
TEST(AddressPolicy, BarsAllButPublicAndAllowedAddresses) {
  AddressPolicy policy;
  for (const char* address :
       {"0.0.0.0", "10.1.2.3", "100.127.0.1", "127.9.9.9", "169.254.0.1", "172.31.255.255", "192.168.0.1", "224.0.0.1",
        "255.255.255.255", "::", "::1", "fe80::1", "fd00::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"}) {
    EXPECT_TRUE(policy.Bars(address)) << address;
  }
  for (const char* address : {"11.0.0.1", "100.128.0.1", "172.32.0.1", "2a00::1", "64:ff9b::b00:1"})
    EXPECT_FALSE(policy.Bars(address)) << address;
  Must(policy.Allow("10.1.0.0/17"));
  EXPECT_FALSE(policy.Bars("10.1.127.255"));
  EXPECT_TRUE(policy.Bars("10.1.128.0"));
  EXPECT_FALSE(policy.Allow("http://minio:9000"));
}

}  // namespace
}  // namespace manx::media
