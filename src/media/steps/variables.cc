#include "media/steps/variables.h"

#include "base/text.h"
#include "media/common/crypto.h"
#include "media/common/names.h"
#include "net/syntax.h"

namespace manx::media {
namespace {

constexpr std::size_t kFilledBytesMax = 4 << 20;

struct Reference {
  std::size_t begin;
  std::size_t end;  // Past the closing brace.
  std::string_view path;
};

std::optional<Reference> NextReference(std::string_view text, std::size_t from) {
  const std::size_t begin = text.find("${", from);
  const std::size_t close = text.find('}', begin);
  if (close == std::string_view::npos) return std::nullopt;
  return Reference{begin, close + 1, Trim(text.substr(begin + 2, close - begin - 2))};
}

const Json& Lookup(const Json& scope, std::string_view path) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): no scope is a temporary.
  if (path.empty()) return scope;
  // A form's field may have dots in its name.
  if (scope.contains(path)) return Member(scope, path);
  const std::string name(net::TakeUntil(path, '.'));
  const bool is_index =
      scope.is_array() && !name.empty() && name.size() < 6 && name.find_first_not_of("0123456789") == std::string::npos;
  if (is_index && std::stoul(name) < scope.size()) return Lookup(scope[std::stoul(name)], path);
  const Json& inner = Member(scope, name);
  return inner.is_null() ? inner : Lookup(inner, path);
}

Status Check(std::string_view path, std::span<const std::string> results, VariableUse& use) {
  static const std::vector<std::string> kKnown = [] {
    const File file{.import_url = "some"};
    std::vector<std::string> known;
    const Json scope = ScopeOf({}, "", &file, "");
    for (const auto& [name, value] : scope.items()) {
      if (!value.is_object()) known.push_back(name);
      for (auto member = value.begin(); value.is_object() && member != value.end(); ++member)
        known.push_back(name + "." + member.key());
    }
    return known;
  }();
  if (path.find_first_of(" ()[]+*/?:=<>|&'\"`,{") != std::string_view::npos) {
    return InvalidArgument("{} is an expression, and only plain variables such as ${{file.name}} are filled in",
                           Quote(path));
  }
  if (!results.empty() && (path == "file.url" || path == "file.ssl_url")) return {};
  if (std::string_view rest = path; !results.empty() && net::TakeUntil(rest, '.') == "results") {
    const std::string_view step = net::TakeUntil(rest, '.');
    if (!step.empty() && std::ranges::count(results, step) == 0)
      return InvalidArgument("{} names no step{}", Quote(path), Suggest(step, results));
    return rest.empty() ? Status() : Check(fmt::format("file.{}", rest), results, use);
  }
  const bool meta = path == "file.meta" || path.starts_with("file.meta.");
  const bool fields = path == "fields" || path.starts_with("fields.");
  use = {use.meta || meta, use.fields || fields};
  if (meta || fields || std::ranges::find(kKnown, path) != kKnown.end()) return {};
  return InvalidArgument("unknown variable {}{}", Quote(path), Suggest(path, kKnown));
}

Status CheckAll(const Json& value, std::span<const std::string> results, VariableUse& use) {
  if (value.is_structured()) {
    for (const Json& each : value) MANX_TRY(CheckAll(each, results, use));
  } else if (value.is_string()) {
    const auto& text = value.get_ref<const std::string&>();
    for (auto found = NextReference(text, 0); found; found = NextReference(text, found->end))
      MANX_TRY(Check(found->path, results, use));
  }
  return {};
}

bool Fill(Json& value, const Json& scope, std::size_t& bytes) {
  if (value.is_structured())
    return std::all_of(value.begin(), value.end(), [&](Json& each) { return Fill(each, scope, bytes); });
  if (!value.is_string()) return true;
  const std::string text = value;
  std::string filled;
  std::size_t done = 0;
  for (auto found = NextReference(text, 0); found; found = NextReference(text, done = found->end)) {
    const Json& fact = Lookup(scope, found->path);
    const std::string plain = PlainText(fact);
    bytes += plain.size();
    if (bytes > kFilledBytesMax) return false;
    if (found->end - found->begin == text.size() && !fact.is_null()) return value = fact, true;
    filled.append(text, done, found->begin - done).append(plain);
  }
  value = filled.append(text, done);
  return true;
}

std::string Prefix(std::string_view seed) { return DeriveToken(seed).insert(2, "/"); }

}  // namespace

Result<VariableUse> CheckVariables(const Json& parameters, std::span<const std::string> results) {
  VariableUse use;
  return CheckAll(parameters, results, use).map([&] { return use; });
}

Json ScopeOf(const Surroundings& assembly, const std::string& step, const File* file,
             const std::string& previous_step) {
  // Prefixes are derived and not drawn, so that a job that runs again after a crash writes to the same place.
  const std::string seed = assembly.assembly_id + "/";
  Json scope{{"assembly", {{"id", assembly.assembly_id}, {"parent_id", assembly.parent_id}}},
             {"fields", assembly.fields},
             {"previous_step", {{"name", previous_step}}},
             {"unique_prefix", Prefix(seed + (file == nullptr ? "" : file->blob.substr(0, kTokenBytes)) + step)}};
  if (file == nullptr) return scope;
  scope["unique_original_prefix"] = Prefix(seed + file->original_id);
  Json& facts = scope["file"] = file->Facts();
  facts["url_name"] = UrlName(file->name);
  facts["url_basename"] = UrlName(BaseNameOf(file->name));
  return scope;
}

Result<Json> FillVariables(const Json& parameters, const Json& scope) {
  Json filled = parameters;
  std::size_t bytes = 0;
  if (!Fill(filled, scope, bytes)) return InvalidArgument("its variables come to over {} bytes", kFilledBytesMax);
  return filled;
}

}  // namespace manx::media
