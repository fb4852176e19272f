#include "rank/formula.h"

#include <algorithm>
#include <utility>

#include "base/names.h"
#include "base/text.h"

namespace manx::rank {
namespace {

Result<Origin> Resolve(std::span<const std::string> path, std::span<const ViewShape> views) {
  if (path.size() != 2) {
    std::vector<std::string> names;
    for (const ViewShape& view : views) {
      for (const FeatureShape& feature : view.features) names.push_back(view.name + "." + feature.name);
    }
    const auto same = std::ranges::find_if(names, [&](const auto& name) { return name.ends_with("." + path.back()); });
    return InvalidArgument("a name is written VIEW.feature, context.NAME or candidate.NAME{}",
                           Suggest(same == names.end() ? path.back() : *same, names));
  }
  if (path[0] == "context") return Origin{.kind = Origin::Kind::kContext, .name = path[1]};
  if (path[0] == "candidate") return Origin{.kind = Origin::Kind::kCandidate, .name = path[1]};
  if (path[0] == "doc" || (path[0] == "search" && path[1] == "score"))
    return Origin{.kind = Origin::Kind::kFeed, .name = path[0] + "." + path[1]};

  const auto view = std::ranges::find(views, path[0], &ViewShape::name);
  if (view == views.end()) {
    std::vector<std::string> names = NamesOf(views);
    names.insert(names.end(), {"context", "candidate"});
    return InvalidArgument("unknown view {}{}", Quote(path[0]), Suggest(path[0], names));
  }
  const auto feature = std::ranges::find(view->features, path[1], &FeatureShape::name);
  if (feature == view->features.end()) {
    return InvalidArgument("view {} has no feature {}{}", Quote(view->name), Quote(path[1]),
                           Suggest(path[1], NamesOf(view->features)));
  }
  return Origin{.view = static_cast<std::size_t>(view - views.begin()),
                .feature = static_cast<std::size_t>(feature - view->features.begin())};
}

Result<Formula> Compile(std::string_view text, std::span<const ViewShape> views,
                        decltype(&expr::Program::CompileScore) compile) {
  std::vector<Origin> origins;
  const auto resolve = [&](std::span<const std::string> path) -> Result<expr::Variable> {
    MANX_ASSIGN(const Origin origin, Resolve(path, views));
    origins.push_back(origin);
    if (origin.kind != Origin::Kind::kFeature) return expr::Variable{};
    const FeatureShape& feature = views[origin.view].features[origin.feature];
    expr::Variable variable{.type = feature.type, .may_be_id = feature.may_be_id};
    if (feature.lane) variable.lane = expr::Lane{.table = origin.view, .index = *feature.lane};
    return variable;
  };
  MANX_ASSIGN(expr::Program program, compile(text, resolve));
  return Formula{std::string(Trim(text)), std::move(program), std::move(origins)};
}

}  // namespace

Result<Formula> Formula::CompileScore(std::string_view text, std::span<const ViewShape> views) {
  return Compile(text, views, &expr::Program::CompileScore);
}

Result<Formula> Formula::CompileInput(std::string_view text, std::span<const ViewShape> views) {
  return Compile(text, views, &expr::Program::CompileInput);
}

}  // namespace manx::rank
