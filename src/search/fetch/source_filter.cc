#include "search/fetch/source_filter.h"

#include <simdjson.h>

#include <algorithm>

#include "base/json_writer.h"
#include "base/text.h"
#include "search/fault.h"
#include "search/name_pattern.h"

namespace manx::search {
namespace {

namespace ondemand = simdjson::ondemand;

constexpr std::size_t kKeptTextBytesMax = std::size_t{1} << 20;

// Each step returns whether it wrote anything, and throws at broken JSON.
class Copier {
 public:
  Copier(const SourceFilter& filter, Buffer& out) : filter_(filter), out_(out) {}

  bool CopyObject(ondemand::object object, bool included) {
    const std::size_t parent_bytes = path_.size();
    bool has_member = false;
    out_.Append('{');
    for (ondemand::field member : object) {
      const std::string_view key = member.unescaped_key();
      path_.resize(parent_bytes);
      path_ += key;
      if (Covers(filter_.excludes, parent_bytes)) continue;
      const bool member_included = included || Covers(filter_.includes, parent_bytes);
      if (!member_included && member.value().is_scalar()) continue;
      path_ += '.';
      const std::size_t mark = out_.size();
      if (has_member) out_.Append(',');
      JsonWriter(out_).Key(key);
      has_member |= CopyOrUndo(member.value(), member_included, mark);
    }
    path_.resize(parent_bytes);
    out_.Append('}');
    return has_member;
  }

 private:
  // A key such as "a.b" stands for two levels, so the path is tried at each dot from `from` on.
  [[nodiscard]] bool Covers(const std::vector<std::string>& patterns, std::size_t from) const {
    for (std::size_t end = path_.find('.', from);; end = path_.find('.', end + 1)) {
      const std::string_view path = std::string_view(path_).substr(0, end);
      if (std::ranges::any_of(patterns, [&](const std::string& it) { return NameFits(it, path); })) return true;
      if (end == std::string::npos) return false;
    }
  }

  bool CopyArray(ondemand::array array, bool included) {
    bool has_item = false;
    out_.Append('[');
    for (ondemand::value item : array) {
      const std::size_t mark = out_.size();
      if (has_item) out_.Append(',');
      has_item |= CopyOrUndo(item, included, mark);
    }
    out_.Append(']');
    return has_item;
  }

  bool CopyOrUndo(ondemand::value value, bool included, std::size_t mark) {
    const ondemand::json_type type = value.type();
    bool has_content = false;
    if (type == ondemand::json_type::object) {
      has_content = CopyObject(value.get_object(), included);
    } else if (type == ondemand::json_type::array) {
      has_content = CopyArray(value.get_array(), included);
    } else {
      out_.Append(Trim(value.raw_json_token()));
    }
    if (!included && !has_content) out_.Truncate(mark);
    return included || has_content;
  }

  const SourceFilter& filter_;
  Buffer& out_;
  std::string path_;
};

}  // namespace

Status SourceFilter::CheckSize() const {
  if (includes.size() + excludes.size() <= kSourcePatternsMax) return {};
  return Refuse(kIllegalArgument, "[_source] lists more than {} patterns", kSourcePatternsMax);
}

Status SourceFilter::Apply(const Buffer& source, Buffer& out) const {
  if (keeps_all()) {
    out.Append(source.view());
    return {};
  }
  thread_local ondemand::parser kept;
  ondemand::parser own;
  try {
    ondemand::document document = (source.size() <= kKeptTextBytesMax ? kept : own)
                                      .iterate(source.data(), source.size(), source.size() + Buffer::kPadding);
    Copier(*this, out).CopyObject(document.get_object(), includes.empty());
  } catch (const simdjson::simdjson_error& error) {
    return Fail(ErrorCode::kCorrupt, "a stored source cannot be read: {}", error.what());
  }
  return {};
}

}  // namespace manx::search
