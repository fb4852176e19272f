// The small grammars inside request targets and header values.
#pragma once

#include <string>
#include <string_view>

#include "net/http.h"

namespace manx::net {

// Removes and returns what precedes the first `separator`, or all of `text`. The separator goes too.
inline std::string_view TakeUntil(std::string_view& text, char separator) {
  const std::string_view first = text.substr(0, text.find(separator));
  text.remove_prefix(first.size() == text.size() ? first.size() : first.size() + 1);
  return first;
}

// Whether two hexadecimal digits follow each '%'.
bool HasValidEscapes(std::string_view text);

// A '%' that starts no escape stays as it is.
std::string PercentDecode(std::string_view text);

// Reads "a=1&b=two+words".
Pairs ParseQuery(std::string_view query);

struct Authority {
  std::string_view host;  // An IPv6 address comes without its brackets.
  std::string_view port;  // Empty when there is none.
};

// Splits "HOST", "HOST:PORT" or "[IPV6]:PORT".
Authority SplitAuthority(std::string_view text);

// "localhost", or a loopback address in figures. No name is looked up.
bool IsLoopbackHost(std::string_view host);

// What a method or a header's name must be.
bool IsToken(std::string_view text);
// Whether it has no control character but tabs.
bool FitsHeader(std::string_view value);

// Whether an Accept-Encoding header allows gzip.
bool AcceptsGzip(std::string_view accept_encoding);

}  // namespace manx::net
