// The `feeds` section of the configuration. docs/feeds.md explains each key.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/config_node.h"
#include "features/store_config.h"
#include "rank/rankers.h"
#include "search/dsl/sort_parser.h"

namespace manx::feeds {

inline constexpr std::string_view kIdField = "_id";
inline constexpr std::size_t kCapsMax = 8;

// At most `count` items of a page may share a value of `field`.
struct Cap {
  std::string field;
  std::size_t count = 1;
};

struct Feed {
  // A candidate column.
  struct Key {
    std::string name;
    std::string field;
  };
  struct Seen {
    std::size_t view = 0;  // Positions in the store's configuration.
    std::size_t feature = 0;
    std::string field;  // What the list's items are values of.
  };

  std::string name;
  std::string index;
  std::vector<Key> keys;
  std::string user_key;
  std::vector<std::string> public_keys;
  std::string filter;  // JSON.
  std::vector<search::SortClause> sort;
  std::uint32_t candidates = 2000;
  std::string ranker;
  std::string ranker_flag;
  std::optional<Seen> seen;
  std::vector<Cap> caps;
  std::string log;
  bool awaits_log = true;
};

// Immutable, and safe to use from any thread.
struct Config {
  // Adds a stream to `store` for each `log` that it lacks.
  static Result<Config> Parse(const ConfigNode& section, const rank::Rankers& rankers, features::StoreConfig& store);

  // Fails with kNotFound, naming the nearest.
  [[nodiscard]] Result<const Feed*> Find(std::string_view name) const;

  // A part of some view's key, under its own name or one of `entities`.
  struct KeyPart {
    std::string name;
    ValueType type;  // Text where the views differ.
  };
  // Null for a name that is no key.
  [[nodiscard]] const KeyPart* FindKey(std::string_view name) const;
  [[nodiscard]] bool IsIntKey(std::string_view name) const;

  std::vector<Feed> feeds;
  std::map<std::string, KeyPart, std::less<>> key_parts;
};

}  // namespace manx::feeds
