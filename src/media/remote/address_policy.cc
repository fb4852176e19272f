#include "media/remote/address_policy.h"

#include <arpa/inet.h>
#include <netinet/in.h>

#include <algorithm>
#include <cstring>

#include "base/number.h"
#include "base/text.h"
#include "net/syntax.h"

namespace manx::media {

std::optional<AddressPolicy::Range> AddressPolicy::Range::Parse(std::string_view text) {
  const bool has_length = text.find('/') != std::string_view::npos;
  std::string written(net::TakeUntil(text, '/'));
  const bool is_v4 = written.find(':') == std::string::npos;
  if (written.starts_with('[') && written.ends_with(']')) written = written.substr(1, written.size() - 2);
  Range range;
  if (inet_pton(AF_INET6, (is_v4 ? "::ffff:" + written : written).c_str(), range.start.data()) != 1)
    return std::nullopt;
  if (!has_length) return range;
  const auto bits = ParseNumber<int>(text);
  if (!bits || *bits < 0 || *bits > (is_v4 ? 32 : 128)) return std::nullopt;
  range.bits = *bits + (is_v4 ? 96 : 0);
  return range;
}

bool AddressPolicy::Range::Holds(const Address& address) const {
  for (int bit = 0; bit < bits; ++bit) {
    if (((start[bit / 8] ^ address[bit / 8]) & (0x80 >> bit % 8)) != 0) return false;
  }
  return true;
}

Status AddressPolicy::Allow(std::string_view entry) {
  const std::string name = Lowered(entry);
  if (const auto range = Range::Parse(name)) {
    ranges_.push_back(*range);
  } else if (!name.empty() && name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-") == std::string::npos) {
    names_.push_back(name);
  } else {
    return InvalidArgument("{} is no host's name, address or range such as 10.0.0.0/8; leave out any scheme and port",
                           Quote(entry));
  }
  return {};
}

bool AddressPolicy::IsPublic(const Address& address) {
  const auto in = [&](std::string_view range) { return Range::Parse(range)->Holds(address); };
  // NAT64 carries an IPv4 address in the same place as the mapped form does.
  if (in("64:ff9b::/96"))
    return IsPublic({0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF, address[12], address[13], address[14], address[15]});
  // From IANA's registries of special addresses, and Azure's host address.
  constexpr auto kSpecial = std::to_array<std::string_view>(
      {"0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12", "192.0.0.0/24",
       "192.0.2.0/24", "192.88.99.0/24", "192.168.0.0/16", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24",
       "224.0.0.0/3", "168.63.129.16", "2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20"});
  return (in("0.0.0.0/0") || in("2000::/3")) && std::ranges::none_of(kSpecial, in);
}

bool AddressPolicy::Admits(const Address& address) const {
  return IsPublic(address) || std::ranges::any_of(ranges_, [&](const Range& range) { return range.Holds(address); });
}

bool AddressPolicy::Admits(std::string_view host, const sockaddr& address) const {
  Address bytes{};
  if (address.sa_family == AF_INET) {
    bytes[10] = bytes[11] = 0xFF;
    std::memcpy(&bytes[12], &reinterpret_cast<const sockaddr_in&>(address).sin_addr, 4);
  } else if (address.sa_family == AF_INET6) {
    std::memcpy(bytes.data(), &reinterpret_cast<const sockaddr_in6&>(address).sin6_addr, 16);
  } else {
    return false;
  }
  return Admits(bytes) || std::ranges::find(names_, Lowered(host)) != names_.end();
}

bool AddressPolicy::Bars(const std::string& host) const {
  const auto address = Range::Parse(host);
  return address && !Admits(address->start);
}

}  // namespace manx::media
