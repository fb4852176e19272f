#include "net/resolve.h"

#include <netdb.h>

#include <array>
#include <memory>
#include <set>

#include "base/text.h"

namespace manx::net {

Result<std::vector<Address>> ParseHosts(const ConfigNode& node, std::uint16_t usual_port) {
  const std::vector<ConfigNode> items = node.OneOrMore();
  if (items.empty()) return node.Invalid("name at least one host, as HOST:PORT");
  std::vector<Address> hosts;
  for (const ConfigNode& item : items) {
    MANX_ASSIGN(const std::string text, item.Text());
    const bool has_port = text.find(':') != std::string::npos && !text.ends_with(']');
    const Result<Address> host = Address::Parse(has_port ? text : fmt::format("{}:{}", text, usual_port));
    if (!host || host->port == 0 || text.empty() || text.starts_with(':'))
      return item.Invalid("{} is not HOST:PORT", Quote(text));
    hosts.push_back(*host);
  }
  return hosts;
}

Result<std::vector<Address>> Resolve(const Address& name) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(name.host.c_str(), nullptr, &hints, &first); error != 0)
    return Fail(ErrorCode::kUnavailable, "cannot look up {}: {}", Quote(name.host), gai_strerror(error));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(first, freeaddrinfo);
  std::set<std::string> hosts;
  for (const addrinfo* found = first; found != nullptr; found = found->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    if (getnameinfo(found->ai_addr, found->ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) == 0)
      hosts.emplace(text.data());
  }
  std::vector<Address> addresses;
  addresses.reserve(hosts.size());
  for (const std::string& host : hosts) addresses.push_back({host, name.port});
  return addresses;
}

}  // namespace manx::net
