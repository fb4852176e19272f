#include "features/api/matrix.h"

#include "features/test_rig.h"

namespace manx::features {
namespace {

TEST(Matrix, TakesNothingFromAViewOfTextWhileThatIsBeingRebuilt) {
  Rig rig;
  Must(rig.Start(kCounting + "  words: {stream: s, key: [item], features: {tag: {agg: last, of: tag}}}\n"));
  Must(rig.Send(std::vector(3, Event{kStart - 1s, 7, "a"})));
  Catalog catalog = *rig.catalog();
  catalog.views.back() = std::make_shared<const View>(catalog.config->views.back(), nullptr, [] { return "waits"; });

  FeatureQuery query{.features = {"words:*", "by_item:f0_all"}, .numbers_only = true};
  query.entities.push_back({"item", Column(std::vector<std::int64_t>{7})});
  const Selection selection = Must(Selection::Make(catalog, std::move(query), {}));
  const Buffer matrix = Must(ReadMatrix(selection, rig.now(), Blocking::kAllowed));
  EXPECT_THAT(std::string(matrix.view()), testing::HasSubstr("'shape': (1, 1)"));
  EXPECT_TRUE(matrix.view().ends_with(BytesOf(3.0F)));
}

}  // namespace
}  // namespace manx::features
