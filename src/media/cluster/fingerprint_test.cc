#include "media/cluster/fingerprint.h"

#include <gtest/gtest.h>

#include <random>

#include "media/common/crypto.h"

namespace manx::media {
namespace {

TEST(Fingerprint, IsTheSameWhereverAnUploadMovesToAnotherNode) {
  for (unsigned seed = 1; seed <= 100; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::string bytes = "\x89PNG\r\n\x1a\n";
    for (std::size_t more = 100 + random() % 9000; more > 0; --more) bytes += static_cast<char>(random());
    std::string saved;
    for (std::size_t offset = 0; offset < bytes.size();) {
      auto moved = Fingerprint::Load(saved);
      ASSERT_TRUE(moved);
      ASSERT_EQ(moved->size(), offset);
      moved->Add(std::string_view(bytes).substr(offset, random() % (offset == 0 ? 6 : 700)));
      offset = moved->size();
      saved = moved->Saved();
    }
    const Fingerprint whole = Fingerprint::Load(saved).value();
    EXPECT_EQ(whole.Md5(), Digest("md5").Add(bytes).Hex());
    EXPECT_EQ(whole.Mime(), "image/png");
  }
}

TEST(Fingerprint, RefusesADamagedState) {
  EXPECT_FALSE(Fingerprint::Load("short"));
  EXPECT_FALSE(Fingerprint::Load(std::string(200, '\xff')));
}

}  // namespace
}  // namespace manx::media
