#include "net/multipart.h"

#include <random>
#include <tuple>
#include <vector>

#include "base/testing.h"

namespace manx::net {
namespace {

using Part = std::tuple<std::string, std::optional<std::string>, std::string>;

Result<std::vector<Part>> Parse(std::string_view body, std::size_t piece_bytes) {
  MANX_ASSIGN(auto parser, MultipartParser::For("multipart/form-data; charset=utf-8; boundary=\"ab\""));
  std::vector<Part> parts;
  for (std::size_t at = 0; at < body.size(); at += piece_bytes) {
    for (parser.Feed(body.substr(at, piece_bytes));;) {
      MANX_ASSIGN(const auto item, parser.Next());
      if (!item) break;
      if (item->kind == MultipartParser::Item::Kind::kBegin) parts.emplace_back(item->name, item->filename, "");
      std::get<2>(parts.back()) += item->data;
    }
  }
  if (!parser.done()) return InvalidArgument("unfinished");
  return parts;
}

TEST(Multipart, GivesThePartsHoweverTheBodyIsCut) {
  for (unsigned seed = 1; seed <= 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::vector<Part> parts(random() % 4);
    std::string body = seed % 2 == 0 ? "a preamble\r\n" : "";
    for (auto& [name, filename, data] : parts) {
      name = fmt::format("field {}", random() % 10);
      if (random() % 2 == 0) filename = "a;b=c.jpg";
      for (auto count = random() % 30; count > 0; --count)
        data += std::array{"\r\n", "\r\n--a", "-", "x--ab"}[random() % 4];
      body += fmt::format("--ab\r\ncontent-disposition: form-data; name=\"{}\"{}\r\nContent-Type: a/b\r\n\r\n{}\r\n",
                          name, filename ? "; filename=\"" + *filename + "\"" : "", data);
    }
    body += "--ab--";
    EXPECT_EQ(Must(Parse(body, 1 + random() % 40)), parts);
    EXPECT_EQ(MessageOf(Parse(body.substr(0, random() % body.size()), 7)), "unfinished");
  }
}

TEST(Multipart, RefusesEndlessHeadersAndAMissingBoundary) {
  EXPECT_THAT(MessageOf(Parse("--ab\r\n" + std::string(1 << 20, 'x'), 4096)), testing::HasSubstr("headers"));
  EXPECT_THAT(MessageOf(MultipartParser::For("multipart/form-data")), testing::HasSubstr("boundary"));
}

TEST(Multipart, ReadsFileNamesAsClientsWriteThem) {
  EXPECT_EQ(FileNameOf("attachment; filename=a.jpg"), "a.jpg");
  EXPECT_EQ(FileNameOf(R"(form-data; name="filename=x"; filename="a \"b\".jpg")"), "a \"b\".jpg");
  EXPECT_EQ(FileNameOf("attachment; filename=\"gro?.jpg\"; filename*=UTF-8''gro%C3%9F.jpg"), "groß.jpg");
  EXPECT_EQ(FileNameOf("form-data; name=\"a\""), std::nullopt);
}

}  // namespace
}  // namespace manx::net
