#include "cql/ring.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace manx::cql {
namespace {

// Empty for one that cannot be connected to.
std::string AddressText(const std::string& bytes) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if ((bytes.size() != 4 && bytes.size() != 16) || bytes.find_first_not_of('\0') == std::string::npos) return "";
  return inet_ntop(bytes.size() == 4 ? AF_INET : AF_INET6, bytes.data(), text.data(), text.size());
}

}  // namespace

Result<std::vector<Values>> Ask(Connection& connection, std::string_view statement, Duration wait) {
  std::vector<Values> rows;
  for (Page page;;) {
    MANX_ASSIGN(page, connection.RoundTrip(Query(statement, page.paging_state), wait).and_then(ReadPage));
    std::ranges::move(page.rows, std::back_inserter(rows));
    if (page.paging_state.empty()) return rows;
  }
}

Result<Ring> Ring::Learn(const std::shared_ptr<Host>& informant, Connection& connection, const HostAt& host_at,
                         Duration wait) {
  MANX_ASSIGN(const auto local,
              Ask(connection, "SELECT data_center, tokens FROM system.local WHERE key = 'local'", wait));
  MANX_ASSIGN(const auto peers,
              Ask(connection, "SELECT data_center, tokens, rpc_address, peer FROM system.peers", wait));
  if (local.size() != 1 || local[0].size() != 2) return Fail(ErrorCode::kUnavailable, "it does not describe itself");
  Ring ring{local[0][0]};
  const auto add = [&](std::shared_ptr<Host> host, const std::string& tokens) {
    for (const std::string& text : ItemsOf(tokens)) {
      std::int64_t token = 0;
      std::from_chars(text.data(), text.data() + text.size(), token);
      ring.tokens.emplace_back(token, host.get());
    }
    ring.hosts.push_back(std::move(host));
  };
  add(informant, local[0][1]);
  for (const Values& peer : peers) {
    if (peer.size() != 4 || peer[0] != ring.data_centre || peer[1].empty()) continue;
    const std::string address = AddressText(AddressText(peer[2]).empty() ? peer[3] : peer[2]);
    if (!address.empty()) add(host_at({address, informant->address().port}), peer[1]);
  }
  if (ring.tokens.empty()) return Fail(ErrorCode::kUnavailable, "it has not joined its cluster yet");
  std::ranges::sort(ring.tokens);
  return ring;
}

Host* Ring::HostFor(std::int64_t token) const {
  const auto first = static_cast<std::size_t>(
      std::ranges::lower_bound(tokens, token, {}, &std::pair<std::int64_t, Host*>::first) - tokens.begin());
  for (std::size_t step = 0; step < tokens.size(); ++step) {
    if (Host* host = tokens[(first + step) % tokens.size()].second; host->is_up()) return host;
  }
  return nullptr;
}

}  // namespace manx::cql
