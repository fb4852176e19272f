#include "net/request_parser.h"

// Beast asserts on how a client happens to split its last chunk.
#define BOOST_DISABLE_ASSERTS
#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <limits>

#include "base/text.h"
#include "net/syntax.h"

namespace manx::net {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using BeastText = boost::beast::string_view;

constexpr std::size_t kUsualHeaders = 8;

tl::unexpected<Refusal> Malformed(std::string_view cause) {
  return Refused(400, fmt::format("malformed HTTP request: {}", cause));
}

// A proxy's "http://host/path" names the host itself, in place of the Host header.
OrRefusal<void> SplitTarget(Request& request) {
  if (!request.path.starts_with('/')) {
    const std::size_t scheme = request.path.find("://");
    if (scheme == std::string::npos) return Malformed("the path must start with '/'");
    const std::size_t start = scheme + 3;
    const std::size_t end = std::min(request.path.find_first_of("/?", start), request.path.size());
    std::erase_if(request.headers, [](const auto& header) { return EqualsIgnoringCase(header.first, "Host"); });
    request.headers.emplace_back("Host", request.path.substr(start, end - start));
    request.path.replace(0, end, request.path[end] == '/' ? "" : "/");
  }
  if (!HasValidEscapes(request.path)) return Malformed("a '%' in the URL starts no escape; write it as %25");
  if (const std::size_t mark = request.path.find('?'); mark != std::string::npos) {
    request.query = ParseQuery(std::string_view(request.path).substr(mark + 1));
    request.path.resize(mark);
  }
  return {};
}

}  // namespace

class RequestParser::Message final : public http::basic_parser<true> {
 public:
  explicit Message(Request& into) : request(into) {
    // The caller keeps both limits.
    header_limit(std::numeric_limits<std::uint32_t>::max());
    body_limit(boost::none);
  }

  std::size_t Put(std::string_view input, error_code& error) {
    return put(boost::asio::const_buffer(input.data(), input.size()), error);
  }

  Request& request;
  Framing framing;
  std::size_t first_line_bytes = 0;
  std::size_t checked_bytes = 0;
  int hosts = 0;
  int lengths = 0;
  std::optional<Refusal> refusal;
  Buffer* body = nullptr;
  std::uint64_t announced = 0;

 private:
  void on_request_impl(http::verb, BeastText method, BeastText target, int version, error_code&) override {
    request.method = method;
    request.path = target;
    request.headers.reserve(kUsualHeaders);
    framing.http_1_0 = version == 10;
  }

  void on_field_impl(http::field field, BeastText name, BeastText value, error_code&) override {
    if (body != nullptr) return;
    request.headers.emplace_back(name, value);
    if (field == http::field::host) {
      ++hosts;
    } else if (field == http::field::content_length) {
      lengths += value.find(',') == BeastText::npos ? 1 : 2;
    } else if (field == http::field::transfer_encoding) {
      ++lengths;
      if (!EqualsIgnoringCase(value, "chunked") || framing.http_1_0) {
        refusal = Refusal{400, "the only Transfer-Encoding is 'chunked', in HTTP/1.1"};
      }
    } else if (field == http::field::content_encoding) {
      OnContentEncoding(value);
    } else if (field == http::field::expect && !framing.http_1_0) {
      framing.expects_continue = true;
      if (!EqualsIgnoringCase(value, "100-continue")) refusal = Refusal{417, "the only expectation is 100-continue"};
    }
  }

  void OnContentEncoding(std::string_view coding) {
    if (coding.empty() || EqualsIgnoringCase(coding, "identity")) return;
    if (framing.gzip || !(EqualsIgnoringCase(coding, "gzip") || EqualsIgnoringCase(coding, "x-gzip"))) {
      refusal = Refusal{415,
                        fmt::format("cannot undo the Content-Encoding {}; send gzip, once, or none", Quote(coding)),
                        {{"Accept-Encoding", "gzip"}}};
    }
    framing.gzip = true;
  }

  void on_chunk_header_impl(std::uint64_t size, BeastText, error_code&) override {
    announced += std::min(size, std::numeric_limits<std::uint64_t>::max() - announced);
  }

  std::size_t on_chunk_body_impl(std::uint64_t, BeastText bytes, error_code&) override {
    body->Append(bytes);
    return bytes.size();
  }

  // A body of known length bypasses the parser.
  std::size_t on_body_impl(BeastText, error_code&) override { return 0; }
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  void on_response_impl(int, BeastText, int, error_code&) override {}
  void on_header_impl(error_code&) override {}
  void on_finish_impl(error_code&) override {}
};

struct RequestParser::State {
  std::optional<Message> message;  // Beast's parser reads one message only.
};

RequestParser::RequestParser(std::size_t header_bytes_max)
    : header_bytes_max_(header_bytes_max), state_(std::make_unique<State>()) {}

RequestParser::~RequestParser() = default;

void RequestParser::Begin(Request& request) { state_->message.emplace(request); }

OrRefusal<std::optional<Framing>> RequestParser::ParseHead(std::string_view input) {
  Message& message = *state_->message;
  if (input.starts_with('\x16')) return Malformed("this looks like TLS; use http://, or give the server `tls`");
  const std::string_view allowed = input.substr(0, header_bytes_max_);
  for (std::size_t end = 0; (end = allowed.find('\n', message.checked_bytes)) != std::string_view::npos;) {
    const std::string_view line = allowed.substr(message.checked_bytes, end + 1 - message.checked_bytes);
    message.checked_bytes = end + 1;
    if (!line.ends_with("\r\n")) return Malformed("a line must end with CR LF");
    if (line.front() == ' ' || line.front() == '\t') return Malformed("a line must not start with white space");
    if (message.first_line_bytes == 0) {
      // Parsed at once, so that later failures are worded in the style of the path.
      error_code error;
      message.first_line_bytes = message.Put(line, error);
      if (message.first_line_bytes != line.size()) return Malformed("the first line must read METHOD /path HTTP/1.1");
    } else if (line.size() == 2) {
      return FinishHead(allowed.substr(0, end + 1));
    }
  }
  if (input.size() < header_bytes_max_) return std::nullopt;
  return Refused(
      431, fmt::format("the URL and headers are longer than {} bytes (limits.header_bytes_max)", header_bytes_max_));
}

OrRefusal<Framing> RequestParser::FinishHead(std::string_view head) {
  Message& message = *state_->message;
  error_code error;
  message.Put(head.substr(message.first_line_bytes), error);
  if (error) return Malformed(error.message());
  if (message.lengths > 1) return Malformed("send one Content-Length or one Transfer-Encoding");
  if (message.hosts > 1 || (message.hosts == 0 && !message.framing.http_1_0)) return Malformed("send one Host header");
  if (auto split = SplitTarget(message.request); !split) return tl::unexpected(std::move(split.error()));
  if (message.refusal) return tl::unexpected(std::move(*message.refusal));

  Framing& framing = message.framing;
  framing.head_bytes = head.size();
  framing.body_bytes = message.content_length().value_or(0);
  framing.chunked = message.chunked();
  framing.keep_alive = message.keep_alive();
  return framing;
}

OrRefusal<std::size_t> RequestParser::ParseChunks(std::string_view input, Buffer& body) {
  Message& message = *state_->message;
  message.body = &body;
  std::size_t used = 0;
  while (used < input.size() && !message.is_done()) {
    error_code error;
    used += message.Put(input.substr(used), error);
    if (error == http::error::need_more) {
      if (input.size() - used > header_bytes_max_) return Malformed("a chunk's size line or the trailers are too long");
      break;
    }
    if (error) return Malformed(error.message());
  }
  return used;
}

std::uint64_t RequestParser::chunk_bytes_announced() const { return state_->message->announced; }
bool RequestParser::chunks_done() const { return state_->message->is_done(); }

}  // namespace manx::net
