#include "load/generator/reply_reader.h"

// Beast asserts on how a peer happens to split its last chunk.
#define BOOST_DISABLE_ASSERTS
#include <boost/beast/http/basic_parser.hpp>
#include <string>

#include "base/text.h"
#include "load/generator/server_time.h"

namespace manx::load {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using BeastText = boost::beast::string_view;

constexpr std::uint32_t kHeadBytesMax = 256 << 10;

std::string_view View(BeastText text) { return {text.data(), text.size()}; }

class Message final : public http::basic_parser<false> {
 public:
  Message(std::string& kept, bool is_for_head, bool wants_body) : kept_(kept), wants_body_(wants_body) {
    kept_.clear();
    header_limit(kHeadBytesMax);
    body_limit(boost::none);
    eager(true);
    skip(is_for_head);
  }

  int status = 0;
  ServerTiming timing;

 private:
  void on_request_impl(http::verb, BeastText, BeastText, int, error_code&) override {}
  void on_response_impl(int code, BeastText, int, error_code&) override { status = code; }
  void on_field_impl(http::field, BeastText name, BeastText value, error_code&) override {
    if (EqualsIgnoringCase(View(name), "Server-Timing")) timing.Add(View(value));
  }
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  std::size_t on_body_impl(BeastText bytes, error_code&) override {
    if (wants_body_ || !timing.time()) kept_.append(View(bytes).substr(0, ReplyReader::kKeptBytesMax - kept_.size()));
    return bytes.size();
  }
  void on_chunk_header_impl(std::uint64_t, BeastText, error_code&) override {}
  std::size_t on_chunk_body_impl(std::uint64_t, BeastText bytes, error_code& error) override {
    return on_body_impl(bytes, error);
  }
  void on_finish_impl(error_code&) override {}

  std::string& kept_;
  const bool wants_body_;
};

}  // namespace

struct ReplyReader::State {
  // Gives how much of `input` it used.
  Result<std::size_t> Parse(std::string_view input) {
    std::size_t used = 0;
    while (used < input.size() && !message->is_done()) {
      error_code error;
      used += message->put(boost::asio::const_buffer(input.data() + used, input.size() - used), error);
      if (error == http::error::need_more) break;
      if (error) return InvalidArgument("malformed reply: {}", error.message());
      if (message->is_done() && message->status < 200) message.emplace(body, is_for_head, wants_body);
    }
    return used;
  }

  std::optional<Message> message;
  std::string body;
  std::string unparsed;
  bool is_for_head = false;
  bool wants_body = false;
  bool ended = false;
};

ReplyReader::ReplyReader() : state_(std::make_unique<State>()) {}
ReplyReader::~ReplyReader() = default;

void ReplyReader::Begin(bool is_for_head, bool wants_body) {
  state_->is_for_head = is_for_head;
  state_->wants_body = wants_body;
  state_->message.emplace(state_->body, is_for_head, wants_body);
}

Result<bool> ReplyReader::Feed(std::string_view bytes) {
  State& state = *state_;
  if (bytes.empty()) {
    state.ended = true;
    if (state.message->is_header_done() && state.message->need_eof() && !state.message->chunked() &&
        !state.message->content_length())
      return true;
    return InvalidArgument("the connection closed before the reply had ended");
  }
  if (!state.unparsed.empty()) bytes = state.unparsed.append(bytes);
  // Beast insists on the space before a reason, which some servers leave out along with it.
  if (constexpr std::size_t kAfterStatus = 12; !state.message->is_header_done() && bytes.size() > kAfterStatus &&
                                               bytes[kAfterStatus] == '\r' && bytes.starts_with("HTTP/")) {
    bytes = state.unparsed = std::string(bytes).insert(kAfterStatus, " ");
  }
  MANX_ASSIGN(const std::size_t used, state.Parse(bytes));
  state.unparsed = std::string(bytes.substr(used));
  if (state.unparsed.size() > kHeadBytesMax) return InvalidArgument("malformed reply: a line does not end");
  return state.message->is_done();
}

int ReplyReader::status() const { return state_->message->status; }

bool ReplyReader::keeps_connection() const {
  return !state_->ended && state_->unparsed.empty() && state_->message->keep_alive();
}

std::string_view ReplyReader::body() const { return state_->body; }

std::optional<Nanos> ReplyReader::ServerTime() const {
  const auto told = state_->message->timing.time();
  return told ? told : TookIn(state_->body);
}

}  // namespace manx::load
