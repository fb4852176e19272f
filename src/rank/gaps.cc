#include "rank/gaps.h"

#include <limits>
#include <utility>

namespace manx::rank {
namespace {

constexpr std::size_t kSpareLanes = 64 / sizeof(float);

class RowsWithGaps final : public EntityRows {
 public:
  RowsWithGaps(std::unique_ptr<EntityRows> inner, std::size_t lanes, const std::vector<std::size_t>& gaps)
      : inner_(std::move(inner)),
        nulls_(lanes + kSpareLanes, std::numeric_limits<float>::quiet_NaN()),
        rows_(inner_->rows().begin(), inner_->rows().end()) {
    for (const std::size_t gap : gaps) rows_[gap] = nulls_.data();
  }

  [[nodiscard]] std::span<const float* const> rows() const override { return rows_; }

  [[nodiscard]] Column Exact(std::size_t feature) const override {
    const Column read = inner_->Exact(feature);
    Column column(read.type());
    for (std::size_t row = 0; row < rows_.size(); ++row)
      rows_[row] == nulls_.data() ? column.AppendNull() : column.AppendFrom(read, row);
    return column;
  }

 private:
  const std::unique_ptr<EntityRows> inner_;
  const std::vector<float> nulls_;
  std::vector<const float*> rows_;
};

}  // namespace

std::unique_ptr<EntityRows> WithGaps(std::unique_ptr<EntityRows> rows, const ViewShape& view,
                                     const std::vector<std::size_t>& gaps) {
  return std::make_unique<RowsWithGaps>(std::move(rows), view.features.size(), gaps);
}

}  // namespace manx::rank
