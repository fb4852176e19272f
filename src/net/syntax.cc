#include "net/syntax.h"

#include <arpa/inet.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/text.h"

namespace manx::net {
namespace {

// The byte that the escape at `percent` stands for.
std::optional<char> EscapeAt(std::string_view text, std::size_t percent) {
  if (text.size() - percent < 3) return std::nullopt;
  unsigned byte = 0;
  const char* digits = text.data() + percent + 1;
  if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) return std::nullopt;
  return static_cast<char>(byte);
}

}  // namespace

bool HasValidEscapes(std::string_view text) {
  for (std::size_t at = text.find('%'); at != std::string_view::npos; at = text.find('%', at + 1)) {
    if (!EscapeAt(text, at)) return false;
  }
  return true;
}

std::string PercentDecode(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto escaped = text[at] == '%' ? EscapeAt(text, at) : std::nullopt;
    decoded += escaped.value_or(text[at]);
    if (escaped) at += 2;
  }
  return decoded;
}

Pairs ParseQuery(std::string_view query) {
  std::string spaced(query);
  std::ranges::replace(spaced, '+', ' ');
  Pairs pairs;
  for (std::string_view rest = spaced; !rest.empty();) {
    std::string_view value = TakeUntil(rest, '&');
    const std::string_view name = TakeUntil(value, '=');
    if (!name.empty()) pairs.emplace_back(PercentDecode(name), PercentDecode(value));
  }
  return pairs;
}

Authority SplitAuthority(std::string_view text) {
  Authority authority{text, {}};
  if (const std::size_t colon = text.rfind(':'); colon != std::string_view::npos && !text.ends_with(']')) {
    authority = {text.substr(0, colon), text.substr(colon + 1)};
  }
  if (authority.host.starts_with('[') && authority.host.ends_with(']')) {
    authority.host = authority.host.substr(1, authority.host.size() - 2);
  }
  return authority;
}

bool IsLoopbackHost(std::string_view host) {
  if (host == "127.0.0.1" || EqualsIgnoringCase(host, "localhost")) return true;
  const std::string terminated(host);
  if (in_addr v4{}; inet_pton(AF_INET, terminated.c_str(), &v4) == 1) return ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET;
  in6_addr v6{};
  if (inet_pton(AF_INET6, terminated.c_str(), &v6) != 1) return false;
  return IN6_IS_ADDR_LOOPBACK(&v6) || (IN6_IS_ADDR_V4MAPPED(&v6) && v6.s6_addr[12] == IN_LOOPBACKNET);
}

bool IsToken(std::string_view text) {
  const auto fits = [](char c) {
    return c > ' ' && c < 0x7F && std::string_view(R"x("(),/:;<=>?@[\]{})x").find(c) == std::string_view::npos;
  };
  return !text.empty() && std::ranges::all_of(text, fits);
}

bool FitsHeader(std::string_view value) {
  return std::ranges::none_of(value, [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7F; });
}

bool AcceptsGzip(std::string_view accept_encoding) {
  bool by_wildcard = false;
  while (!accept_encoding.empty()) {
    std::string_view weight = TakeUntil(accept_encoding, ',');
    const std::string_view coding = Trim(TakeUntil(weight, ';'));
    const bool wanted = weight.empty() || weight.find_first_of("123456789") != std::string_view::npos;
    if (EqualsIgnoringCase(coding, "gzip")) return wanted;
    if (coding == "*") by_wildcard = wanted;
  }
  return by_wildcard;
}

}  // namespace manx::net
