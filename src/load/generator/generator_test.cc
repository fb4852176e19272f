#include <algorithm>
#include <cmath>
#include <random>

#include "base/testing.h"
#include "load/generator/reply_reader.h"
#include "load/remote/wire.h"

namespace manx::load {
namespace {

using std::chrono::microseconds;

TEST(Distribution, PartsThatCrossTheWireAddUpToTheSortedList) {
  for (unsigned seed = 1; seed <= 50; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::vector<Nanos> all(1 + random() % 3000);
    std::array<Distribution, 3> parts;
    for (Nanos& each : all) {
      each = Nanos(std::llround(std::lognormal_distribution<>(13, 3)(random)));
      parts[random() % 3].Record(each);
    }
    Distribution sum;
    for (const Distribution& part : parts) sum.Add(Must(Decode<Distribution>(Encode(part).view())));
    std::ranges::sort(all);
    ASSERT_EQ(sum.count(), all.size());
    EXPECT_EQ(sum.Quantile(1), all.back());
    for (const std::size_t permille : {1, 500, 900, 990, 999}) {
      const auto exact = static_cast<double>(all[(all.size() * permille + 999) / 1000 - 1].count());
      EXPECT_NEAR(static_cast<double>(sum.Quantile(static_cast<double>(permille) / 1000).count()), exact, exact / 128);
    }
  }
}

TEST(Wire, RefusesEveryCutMessage) {
  const Buffer whole = Encode(PrepareOrder{.plan = {.url = "u", .requests = {{.name = "r", .statuses = {200}}}}});
  EXPECT_EQ(Must(Decode<PrepareOrder>(whole.view())).plan.requests.at(0).statuses.at(0), 200);
  for (std::size_t size = 0; size < whole.size(); ++size)
    EXPECT_FALSE(Decode<PrepareOrder>(whole.view().substr(0, size)));
}

struct Case {
  std::string reply;
  std::optional<Nanos> server_time;
  bool keeps_connection = true;
};

TEST(ReplyReader, ReadsRepliesHoweverTheyAreCut) {
  const std::string ok = "HTTP/1.1 200 OK\r\n";
  const std::vector<Case> cases{
      {ok + "Server-Timing: db;dur=9, total;desc=\"a, b;dur=7\";dur=1.5\r\nContent-Length: 2\r\n\r\n{}",
       microseconds(1500)},
      {ok + "server-timing: a;dur=1\r\nServer-Timing: miss, b; DUR=\"3\"\r\nContent-Length: 0\r\n\r\n",
       microseconds(3000)},
      {"HTTP/1.1 103 Early Hints\r\n\r\n" + ok +
           "Transfer-Encoding: chunked\r\n\r\n5\r\n{\"too\r\n6\r\nk\": 4}\r\n0\r\nA: b\r\n\r\n",
       microseconds(4000)},
      {ok + "Content-Length: 39\r\n\r\n" + R"({"a":{"took":1},"b":"took","took" : 2 })", microseconds(2000)},
      {ok + "Connection: close\r\nContent-Length: 1\r\n\r\nx", std::nullopt, false},
      {"HTTP/1.1 204 No Content\r\n\r\n", std::nullopt},
      {"HTTP/1.1 200\r\nContent-Length: 1\r\n\r\nx", std::nullopt},
  };
  for (const auto& [reply, server_time, keeps_connection] : cases) {
    for (std::size_t piece = 1; piece <= reply.size(); ++piece) {
      SCOPED_TRACE(reply + " in pieces of " + std::to_string(piece));
      ReplyReader reader;
      reader.Begin(false, false);
      for (std::size_t at = 0; at < reply.size(); at += piece)
        ASSERT_EQ(Must(reader.Feed(reply.substr(at, piece))), at + piece >= reply.size());
      ASSERT_EQ(reader.ServerTime(), server_time);
      ASSERT_EQ(reader.keeps_connection(), keeps_connection);
    }
  }
}

TEST(ReplyReader, OnlyAReplyWithoutALengthEndsWithItsConnection) {
  const auto ends_well = [](const std::string& reply) {
    ReplyReader reader;
    reader.Begin(false, false);
    return !Must(reader.Feed(reply)) && reader.Feed("").has_value();
  };
  EXPECT_TRUE(ends_well("HTTP/1.0 200 OK\r\n\r\nsome"));
  EXPECT_FALSE(ends_well("HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nsome"));
  EXPECT_FALSE(ends_well("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n"));
  EXPECT_FALSE(ends_well("HTTP/1.1 200 OK\r\n"));
}

}  // namespace
}  // namespace manx::load
