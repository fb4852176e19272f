#include "features/history/history.h"

#include "base/testing.h"
#include "storage/faulty_file_system.h"

namespace manx::features {
namespace {

TEST(History, ForgetsEveryFinishedErasureThoughTheFileOfOneHasGoneAlready) {
  storage::FaultyFileSystem files;
  const auto history = Must(History::Open(files, "/stream", 0));
  for (const char* value : {"\1a", "\1b"}) Must(history->AddErasure({.names = {"user"}, .values = {value}}));
  Must(files.Remove("/stream/erasures/" + Must(files.List("/stream/erasures")).front()));

  Must(history->ForgetErasures([](const Erasure&) { return true; }));
  EXPECT_THAT(Must(files.List("/stream/erasures")), testing::IsEmpty());
  EXPECT_EQ(history->WithTombstones([](const Tombstones& all) { return all.erasures().size(); }), 0U);
}

}  // namespace
}  // namespace manx::features
