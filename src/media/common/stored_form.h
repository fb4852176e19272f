#pragma once

#include "media/common/json.h"

// Defines to_json() and from_json() for these members of a struct. Unlike nlohmann's own macros it makes nothing
// inline, which keeps the cost of compiling them in one file.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define MANX_STORED_FORM(Type, ...)                                           \
  void to_json(Json& json, const Type& value) {                               \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(MANX_WRITE_MEMBER, __VA_ARGS__)) \
  }                                                                           \
  void from_json(const Json& json, Type& value) {                             \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(MANX_READ_MEMBER, __VA_ARGS__))  \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define MANX_WRITE_MEMBER(member) json[#member] = value.member;
#define MANX_READ_MEMBER(member) \
  if (const auto found = json.find(#member); found != json.end()) found->get_to(value.member);
