// What a command and its workers send each other: structs that have Members(), as bytes.
#pragma once

#include <string>
#include <string_view>
#include <tuple>

#include "base/bytes.h"
#include "base/result.h"
#include "load/generator/generator.h"
#include "load/plan/plan.h"

namespace manx::load {

// It starts every message. Raise the number when any struct's members change.
inline constexpr std::string_view kWireMark = "manx load 1\n";

inline constexpr std::string_view kPreparePath = "/load/prepare";
inline constexpr std::string_view kStartPath = "/load/start";
inline constexpr std::string_view kCollectPath = "/load/collect";

struct PrepareOrder {
  auto Members() { return std::tie(run, plan, share, threads); }

  std::uint64_t run = 0;  // Names it in the next two.
  Plan plan;
  Share share;
  std::uint16_t threads = 0;
};

struct StartOrder {
  auto Members() { return std::tie(run, until_zero); }

  std::uint64_t run = 0;
  Nanos until_zero{};  // From now, so that the machines' clocks need not agree.
};

struct CollectOrder {
  auto Members() { return std::tie(run, stop); }

  std::uint64_t run = 0;
  bool stop = false;
};

namespace wire {

template <typename T>
concept Record = requires(T value) { value.Members(); };
template <typename T>
concept Mapping = requires { typename T::mapped_type; };

template <typename T>
void Put(Buffer& out, T& value) {
  if constexpr (Record<T>) {
    std::apply([&](auto&... members) { (Put(out, members), ...); }, value.Members());
  } else if constexpr (std::is_same_v<T, std::string>) {
    PutText(out, value);
  } else if constexpr (std::is_integral_v<std::remove_const_t<T>>) {
    PutVarint(out, static_cast<std::uint64_t>(value));
  } else if constexpr (std::is_trivially_copyable_v<T>) {
    PutFixed(out, value);
  } else if constexpr (Mapping<T>) {
    PutVarint(out, value.size());
    for (auto& [key, each] : value) {
      auto own_key = key;
      Put(out, own_key);
      Put(out, each);
    }
  } else {
    PutVarint(out, value.size());
    for (auto& each : value) Put(out, each);
  }
}

template <typename T>
void Take(ByteReader& in, T& value) {
  if constexpr (Record<T>) {
    std::apply([&](auto&... members) { (Take(in, members), ...); }, value.Members());
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = in.Text();
  } else if constexpr (std::is_integral_v<T>) {
    value = static_cast<T>(in.Varint());
  } else if constexpr (std::is_trivially_copyable_v<T>) {
    value = in.Fixed<T>();
  } else {
    for (std::uint64_t count = in.Varint(); count > 0 && in.ok(); --count) {
      if constexpr (Mapping<T>) {
        typename T::key_type key{};
        Take(in, key);
        Take(in, value[key]);
      } else {
        Take(in, value.emplace_back());
      }
    }
  }
}

}  // namespace wire

template <typename T>
Buffer Encode(T value) {
  Buffer out(kWireMark);
  wire::Put(out, value);
  return out;
}

template <typename T>
Result<T> Decode(std::string_view bytes) {
  ByteReader in(bytes);
  T value;
  const bool is_ours = in.Bytes(kWireMark.size()) == kWireMark;
  if (is_ours) wire::Take(in, value);
  if (!is_ours || !in.ok() || !in.done())
    return InvalidArgument("the message cannot be read; use one version of manx for the command and its workers");
  return value;
}

}  // namespace manx::load
