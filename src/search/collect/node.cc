#include "search/collect/node.h"

#include "base/hash.h"
#include "search/fault.h"

namespace manx::search::aggregate {
namespace {

constexpr std::uint64_t kInlineStepsMax = 100'000;
constexpr std::uint64_t kStepsMax = 2'000'000'000;
constexpr std::uint64_t kCellBytes = 64;

}  // namespace

bool Budget::Work(std::uint64_t steps) {
  steps_ += steps;
  if (steps_ > kStepsMax && status_) {
    status_ = Refuse(kSearchPhase, "the aggregations take too much work; narrow the query, or ask for fewer");
  }
  return Delay(steps);
}

bool Budget::Delay(std::uint64_t steps) {
  delay_ += steps;
  if (blocking_ == Blocking::kNever && delay_ > kInlineStepsMax && status_) {
    status_ = Fail(ErrorCode::kWouldBlock, "the aggregations take long");
  }
  return status_.has_value();
}

bool Budget::Hold(std::uint64_t cells) {
  cells_ += cells;
  if (cells_ > kCellsMax && status_) {
    status_ = Refuse(kSearchPhase, "the aggregations meet more than {} buckets and distinct values", kCellsMax);
  }
  return Work(cells * 8);
}

bool Budget::ShowBucket() {
  if (++buckets_ > kBucketsMax && status_) {
    status_ = Refuse(kSearchPhase, "too_many_buckets: the answer may have at most {} buckets", kBucketsMax);
  }
  return Work(50);
}

Values::Values(const Aggregation& plan, Keywords keywords, Budget& budget)
    : plan_(plan),
      keywords_(keywords),
      budget_(budget),
      translates_(plan.type == FieldType::kKeyword && keywords != Keywords::kCounted),
      has_missing_(!std::holds_alternative<std::monostate>(plan.missing)) {
  if (const auto* number = std::get_if<std::int64_t>(&plan.missing)) missing_ = *number;
  if (const auto* text = std::get_if<std::string>(&plan.missing)) missing_ = KeyOfText(*text);
}

void Values::Enter(std::uint32_t target, const Segment& segment) {
  const Field* field = plan_.fields[target];
  field_ = field == nullptr ? nullptr : segment.Field(field->id);
  keys_.clear();
}

std::int64_t Values::Translate(std::uint32_t ordinal) {
  const std::uint32_t terms = field_->terms().size();
  if (keys_.empty() && budget_.Delay(terms / 8)) keys_.resize(terms);
  if (!budget_.Delay(40)) return 0;
  term_.Clear();
  field_->terms().AppendTerm(ordinal, term_);
  return keys_[ordinal] = KeyOfText(term_.view());
}

std::int64_t Values::KeyOfText(std::string_view text) {
  if (keywords_ != Keywords::kNumbered) return static_cast<std::int64_t>(HashBytes(text, ProcessSeed()));
  if (const auto known = numbers_.find(text); known != numbers_.end()) return known->second;
  budget_.Hold(1 + text.size() / kCellBytes);
  texts_.emplace_back(text);
  return numbers_[texts_.back()] = std::ssize(texts_);
}

Nodes::Nodes(std::span<const Aggregation> plans, Shared& shared) : plans_(plans), budget_(shared.budget) {
  for (const Aggregation& plan : plans) {
    nodes_.push_back(std::visit([&](const auto& kind) { return MakeNode(plan, kind, shared); }, plan.kind));
  }
}

void Nodes::Enter(std::uint32_t target, const Segment& segment) {
  for (const auto& node : nodes_) node->Enter(target, segment);
}

void Nodes::Add(std::span<const Row> rows) {
  for (const auto& node : nodes_) {
    if (budget_.Work(rows.size())) node->Add(rows);
  }
}

void Nodes::WriteMembers(std::uint32_t owner, JsonWriter& out) {
  for (std::size_t index = 0; index < nodes_.size(); ++index) {
    const Aggregation& plan = plans_[index];
    if (!budget_.Hold(1 + (plan.name.size() + plan.meta.size()) / kCellBytes)) return;
    out.Key(plan.name).BeginObject();
    if (!plan.meta.empty()) out.Key("meta").Raw(plan.meta);
    nodes_[index]->WriteMembers(owner, out);
    out.EndObject();
  }
}

}  // namespace manx::search::aggregate
