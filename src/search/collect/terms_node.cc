#include <algorithm>
#include <optional>

#include "search/collect/bucket_node.h"

namespace manx::search::aggregate {
namespace {

class TermsNode final : public BucketNode {
 public:
  TermsNode(const Aggregation& plan, const TermsAggregation& terms, Shared& shared)
      : BucketNode(plan, shared), terms_(terms) {}

  void Add(std::span<const Row> rows) override {
    std::int64_t last = 0;
    values().ForEach(rows, [&](const Row& row, std::int64_t key, bool is_first) {
      if (is_first || key != last) Put(row, key);
      last = key;
    });
    Flush();
  }

  void WriteMembers(std::uint32_t owner, JsonWriter& out) override {
    std::vector<Bucket> buckets = BucketsOf(owner);
    if (terms_.count_min == 0) {
      for (const CellTable::Cell& cell : VisibleKeys().cells()) {
        if (Find(owner, cell.key).count == 0) buckets.push_back({cell.key});
      }
    }
    if (!budget().Work(buckets.size())) return;
    std::erase_if(buckets,
                  [&](const Bucket& bucket) { return bucket.count < terms_.count_min || !Admits(bucket.key); });
    Order(buckets, terms_.size, terms_.order);
    std::int64_t others = 0;
    for (; buckets.size() > terms_.size; buckets.pop_back()) others += buckets.back().count;

    out.Key("doc_count_error_upper_bound").Int(0).Key("sum_other_doc_count").Int(others).Key("buckets").BeginArray();
    for (const Bucket& bucket : buckets) {
      if (!budget().ShowBucket()) return;
      out.BeginObject();
      WriteKey(bucket.key, out);
      WriteContent(bucket, out);
      out.EndObject();
    }
    out.EndArray();
  }

 private:
  // The values of every document in the views, matching or not. A segment's own list of terms would hold those of
  // hidden documents too.
  const CellTable& VisibleKeys() {
    if (visible_keys_) return *visible_keys_;
    CellTable& keys = visible_keys_.emplace();
    const auto add = [&](DocId doc) {
      values().ForEach(doc, [&](std::int64_t key) {
        if (!keys.Has(0, key) && budget().Hold(1)) keys.Add(0, key);
      });
    };
    for (std::uint32_t target = 0; target < targets().size(); ++target) {
      for (const VisibleSegment& part : targets()[target].view.segments()) {
        if (!budget().Work(part.visible_count)) return keys;
        values().Enter(target, *part.segment);
        if (part.visible != nullptr) {
          part.visible->ForEach(add);
        } else {
          for (DocId doc = 0; doc < part.visible_count; ++doc) add(doc);
        }
      }
    }
    return keys;
  }

  bool Admits(std::int64_t key) {
    if (!terms_.included && terms_.excluded.empty()) return true;
    const SortValue value = plan().type == FieldType::kKeyword ? SortValue(values().TextOf(key)) : SortValue(key);
    return (!terms_.included || std::ranges::binary_search(*terms_.included, value)) &&
           !std::ranges::binary_search(terms_.excluded, value);
  }

  void WriteKey(std::int64_t key, JsonWriter& out) {
    out.Key("key");
    if (plan().type == FieldType::kKeyword) {
      budget().Hold(values().TextOf(key).size() / 64);
      out.String(values().TextOf(key));
    } else if (IsReal(plan().type)) {
      out.Double(FromSortableBits(key));
    } else {
      out.Int(key);
      if (HasSpelling(plan().type)) out.Key("key_as_string").String(Spell(plan(), static_cast<double>(key)));
    }
  }

  const TermsAggregation& terms_;
  std::optional<CellTable> visible_keys_;
};

}  // namespace

std::unique_ptr<Node> MakeNode(const Aggregation& plan, const TermsAggregation& terms, Shared& shared) {
  return std::make_unique<TermsNode>(plan, terms, shared);
}

}  // namespace manx::search::aggregate
