#include "search/api/reply_shape.h"

#include <algorithm>
#include <bitset>
#include <string>
#include <vector>

#include "search/fault.h"
#include "search/index/names.h"
#include "search/index/raw_json.h"
#include "search/name_pattern.h"

namespace manx::search {
namespace {

constexpr std::size_t kStepsMax = 256;

// The steps of several paths, each path ended by an empty step. A walk stands at a set of them.
class Paths {
 public:
  using Places = std::bitset<kStepsMax>;

  Paths(std::string_view filter, bool excluded) {
    for (std::string_view path : SplitList(filter)) {
      if (path.starts_with('-') != excluded) continue;
      const std::vector<std::string_view> steps = SplitList(path.substr(excluded ? 1 : 0), '.');
      if (steps.empty()) continue;
      start_.set(steps_.size());
      steps_.insert(steps_.end(), steps.begin(), steps.end());
      ends_.set(steps_.size());
      steps_.emplace_back();
    }
  }

  [[nodiscard]] const Places& start() const { return start_; }
  [[nodiscard]] bool AnyEnds(const Places& places) const { return (places & ends_).any(); }

  // A key with dots is one step for each of its parts.
  [[nodiscard]] Places After(Places places, std::string_view key) const {
    for (const std::string_view part : SplitList(key, '.')) {
      if (places.none() || AnyEnds(places)) break;
      places = AfterPart(places, part);
    }
    return key.find_first_not_of('.') == std::string_view::npos ? AfterPart(places, key) : places;
  }

 private:
  [[nodiscard]] Places AfterPart(Places places, std::string_view part) const {
    Places next;
    for (std::size_t at = 0; at < steps_.size(); ++at) {
      if (!places[at] || ends_[at]) continue;
      if (steps_[at] == "**") {
        next.set(ends_[at + 1] ? at + 1 : at);
        places.set(at + 1);
      } else if (NameFits(steps_[at], part)) {
        next.set(at + 1);
      }
    }
    return next;
  }

  std::vector<std::string_view> steps_;
  Places start_;
  Places ends_;
};

struct Walk {
  // Returns whether anything is left of `value`.
  bool Copy(std::string_view value, bool included, const Paths::Places& wanted, const Paths::Places& unwanted) {
    const bool is_object = value.starts_with('{');
    if ((included && unwanted.none()) || (!is_object && !value.starts_with('['))) {
      if (included) out.Append(value);
      return included;
    }
    bool has_content = false;
    out.Append(value.front());
    const std::vector<RawMember> members = RawMembers(value);
    for (const RawMember& member : members) {
      const std::string key = is_object ? Unquote(member.key) : std::string();
      const Paths::Places still_wanted = is_object && !included ? includes.After(wanted, key) : wanted;
      const Paths::Places still_unwanted = is_object ? excludes.After(unwanted, key) : unwanted;
      if (excludes.AnyEnds(still_unwanted) || (!included && still_wanted.none())) continue;
      const std::size_t mark = out.size();
      if (has_content) out.Append(',');
      out.Append(member.key);
      if (is_object) out.Append(':');
      if (Copy(member.value, included || includes.AnyEnds(still_wanted), still_wanted, still_unwanted)) {
        has_content = true;
      } else {
        out.Truncate(mark);
      }
    }
    out.Append(is_object ? '}' : ']');
    return has_content || (included && members.empty());
  }

  Paths includes;
  Paths excludes;
  Buffer out = {};
};

void AppendIndented(std::string_view value, std::size_t depth, Buffer& out) {
  const bool is_object = value.starts_with('{');
  if (!is_object && !value.starts_with('[')) return out.Append(value);
  const auto new_line = [&out](std::size_t level) {
    out.Append('\n');
    std::fill_n(out.Extend(2 * level), 2 * level, ' ');
  };
  out.Append(value.front());
  const std::vector<RawMember> members = RawMembers(value);
  for (const RawMember& member : members) {
    if (&member != members.data()) out.Append(',');
    new_line(depth + 1);
    out.Append(member.key);
    if (is_object) out.Append(" : ");
    AppendIndented(member.value, depth + 1, out);
  }
  members.empty() ? out.Append(' ') : new_line(depth);
  out.Append(is_object ? '}' : ']');
}

}  // namespace

Status CheckPathFilter(std::string_view filter) {
  // A path takes one place more than it has steps.
  const auto places = std::ranges::count(filter, '.') + 2 * (std::ranges::count(filter, ',') + 1);
  if (static_cast<std::size_t>(places) <= kStepsMax) return {};
  return Refuse(kIllegalArgument, "[filter_path] is too long: its paths and their keys may number {}", kStepsMax);
}

Buffer FilterPaths(std::string_view json, std::string_view filter) {
  Walk walk{Paths(filter, false), Paths(filter, true)};
  walk.Copy(json, walk.includes.start().none(), walk.includes.start(), walk.excludes.start());
  return std::move(walk.out);
}

Buffer Indent(std::string_view json) {
  Buffer out;
  AppendIndented(json, 0, out);
  out.Append('\n');
  return out;
}

}  // namespace manx::search
