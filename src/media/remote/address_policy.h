#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"

struct sockaddr;

namespace manx::media {

// Which addresses imports, exports and notifications may reach: the public ones, and those in `media.allow_hosts`.
class AddressPolicy {
 public:
  // A host's name, an address, or a range such as 10.0.0.0/8.
  Status Allow(std::string_view entry);

  // For an address that `host` resolved to.
  [[nodiscard]] bool Admits(std::string_view host, const sockaddr& address) const;
  // Whether `host` is itself an address that would be refused. It looks nothing up.
  [[nodiscard]] bool Bars(const std::string& host) const;

 private:
  using Address = std::array<std::uint8_t, 16>;  // IPv4 in its mapped form.

  struct Range {
    static std::optional<Range> Parse(std::string_view text);
    [[nodiscard]] bool Holds(const Address& address) const;

    Address start{};
    int bits = 128;
  };

  static bool IsPublic(const Address& address);
  [[nodiscard]] bool Admits(const Address& address) const;

  std::vector<std::string> names_;
  std::vector<Range> ranges_;
};

}  // namespace manx::media
