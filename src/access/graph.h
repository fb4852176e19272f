// Who belongs to which group, which container lies in which, and the grants and denials between them.
//
// One thread changes it, while nobody else reads the relations; the names may be used at any time. Nothing here or in
// walks.h recurses, so groups and containers may nest to any depth.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "access/change.h"
#include "access/names.h"
#include "access/relation.h"
#include "base/result.h"

namespace manx::access {

enum class Link : std::uint8_t {
  kMembership,  // From a subject to a group.
  kGrant,       // From a subject to a container.
  kDenial,      // The same.
  kParent,      // From a container to the one that it lies in.
  kBarrier,     // From a container that does not inherit, to 0.
};
inline constexpr std::size_t kLinkKinds = 5;

// A link that came or went.
struct Edit {
  Link link;
  bool added;
  Number source;
  Number target;
};
using Edits = std::vector<Edit>;

class Graph {
 public:
  static constexpr Number kEveryoneNumber = 0;
  static constexpr std::size_t kCycleStepsMax = 50'000'000;  // For one list of changes.

  Graph() { subjects_.Intern(kEveryone); }

  // Applies all of `changes` in order, or none if one would close a cycle. Gives what really changed.
  Result<Edits> Apply(std::span<const Change> changes);
  // For a change that has passed Apply() before. Adds to `edits`.
  void ApplyUnchecked(const Change& change, Edits& edits);

  // Drops every link. The names keep their numbers.
  void Clear() { links_ = {}; }

  // `edits` must be the last that were made; or for Redo(), the last that were undone.
  void Undo(std::span<const Edit> edits);
  void Redo(std::span<const Edit> edits);

  // Changes that make an empty graph equal to this one, in whatever order they are applied.
  void Describe(const std::function<void(const Change&)>& visit) const;

  [[nodiscard]] const Relation& links(Link link) const { return links_[static_cast<std::size_t>(link)]; }
  [[nodiscard]] std::optional<Number> ParentOf(Number container) const;
  [[nodiscard]] bool Inherits(Number container) const { return links(Link::kBarrier).TargetsOf(container).empty(); }

  [[nodiscard]] const Names& subjects() const { return subjects_; }
  [[nodiscard]] Names& containers() const { return containers_; }

 private:
  Status CheckForCycle(const Change& change, std::size_t& steps_left) const;
  bool Make(const Edit& edit);
  void Make(const Edit& edit, Edits& edits);
  void Place(Number container, std::optional<Number> parent, bool inherit, Edits& edits);
  void Remove(Number container, Edits& edits);

  Names subjects_;
  mutable Names containers_;  // Search has names numbered that the graph has not heard of.
  std::array<Relation, kLinkKinds> links_;
};

}  // namespace manx::access
