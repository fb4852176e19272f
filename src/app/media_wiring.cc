#include "app/media_wiring.h"

#include "base/text.h"
#include "search/fault.h"
#include "search/index/catalog.h"
#include "search/mapping/mapping.h"
#include "search/opensearch/remote_index.h"

namespace manx::app {
namespace {

std::string ContainerPathOf(const search::Index& index) {
  const auto mapping = index.mapping();
  return mapping->protection() ? mapping->fields()[mapping->protection()->container_field].source_path : "";
}

class SearchIndexes final : public media::Indexes {
 public:
  explicit SearchIndexes(search::Catalog& catalog) : catalog_(catalog) {}

  [[nodiscard]] Result<std::string> ContainerPath(std::string_view name) const override {
    Result<search::IndexPtr> index = Find(name);
    // While OpenSearch is away, the last known definition serves: Put() checks it again.
    if (!index && index.error().code == ErrorCode::kUnavailable) {
      if (auto known = catalog_.FindWritable(name); known && search::opensearch::CheckWhole(**known))
        index = std::move(known);
    }
    if (!index) return search::Plainly(index.error());
    return ContainerPathOf(**index);
  }

  Result<bool> Put(std::string_view name, std::string_view container_path, std::string_view id,
                   std::string_view source) override {
    const Result<search::IndexPtr> index = Find(name);
    if (!index) return ForRetry(index.error());
    if (ContainerPathOf(**index) != container_path)
      return Fail(ErrorCode::kConflict, "the index {} was replaced meanwhile", Quote(name));
    const search::Write write{.id = id, .source = source};
    const Result<search::Written> written = (*index)->Apply({&write, 1}, search::RefreshPolicy::kWait).front();
    if (!written) return ForRetry(written.error());
    return written->effect == search::WriteEffect::kUpdated;
  }

 private:
  // The robot tries again after kOverloaded. A write by id may be repeated, and OpenSearch may be back by then.
  [[nodiscard]] Failure ForRetry(Error error) const {
    if (error.code == ErrorCode::kUnavailable && catalog_.remote() != nullptr) error.code = ErrorCode::kOverloaded;
    return search::Plainly(error);
  }

  [[nodiscard]] Result<search::IndexPtr> Find(std::string_view name) const {
    MANX_TRY(catalog_.Sync());
    MANX_ASSIGN(search::IndexPtr index, catalog_.FindWritable(name));
    MANX_TRY(search::opensearch::CheckWhole(*index));
    return index;
  }

  search::Catalog& catalog_;
};

}  // namespace

std::unique_ptr<media::Indexes> IndexesOf(search::Service& search) {
  return std::make_unique<SearchIndexes>(search.catalog());
}

}  // namespace manx::app
