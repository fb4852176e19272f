// One call: a "name value" line for each header, an empty line, and the bytes of its DATA frames.
#include <google/protobuf/unknown_field_set.h>

#include "features/api/proto_request.h"
#include "fuzz/site.h"
#include "fuzz/support.h"
#include "net/grpc/fields.h"
#include "net/grpc/request_reader.h"
#include "net/gzip.h"
#include "net/syntax.h"

namespace manx::fuzz {
namespace {

// The message, or how the call ended.
std::string ReadCall(std::string_view headers, std::string_view data, std::size_t frame_bytes, bool& is_whole) {
  net::grpc::RequestReader reader(SiteWith(true));
  while (!headers.empty()) {
    std::string_view value = TakeLine(headers);
    const std::string_view name = net::TakeUntil(value, ' ');
    reader.AddHeader(name, value);
  }
  auto outcome = reader.Admit();
  for (std::size_t at = 0; !outcome && at < data.size(); at += frame_bytes) {
    outcome = reader.AddBytes(data.substr(at, frame_bytes));
  }
  if (!outcome) outcome = reader.End();
  is_whole = !outcome;
  if (outcome) {
    std::string encoded = net::grpc::PercentEncode(outcome->message);
    MANX_CHECK(net::FitsHeader(encoded));
    return encoded;
  }
  net::grpc::Message& message = reader.message();
  if (!message.gzip) return std::string(message.bytes.view());
  return std::string(net::Gunzip(message.bytes.view(), 1 << 20, message.lease).value_or(Buffer()).view());
}

void CompareWithProtobuf(std::string_view message) {
  net::grpc::FieldReader reader(message);
  int count = 0;
  while (reader.Next()) ++count;
  google::protobuf::UnknownFieldSet fields;
  if (fields.ParseFromString(std::string(message))) MANX_CHECK(reader.Finish() && count == fields.field_count());
}

}  // namespace

bool FuzzGrpc(std::string_view input) {
  const std::size_t gap = input.find("\n\n");
  if (gap == std::string_view::npos) return false;
  const std::string_view headers = input.substr(0, gap);
  const std::string_view data = input.substr(gap + 2);
  bool is_whole = false;
  const std::string read = ReadCall(headers, data, data.size(), is_whole);
  ExpectSame(read, ReadCall(headers, data, 1 + data.size() % 7, is_whole));

  // Most changes of a message make its stated length wrong, and it is read all the same.
  const std::string_view message = is_whole ? read : data.substr(std::min(data.size(), net::grpc::kPrefixBytes));
  CompareWithProtobuf(message);
  for (const net::grpc::Method& method : SiteWith(true).grpc_methods()) {
    if (method.watcher) std::ignore = method.watcher(message);
  }
  const auto request = features::ParseProtoRequest(message, Limits());
  if (!request) return false;
  for (const auto& [name, values] : request->query.entities) {
    if (values) Spell(*values);
  }
  return is_whole;
}

}  // namespace manx::fuzz
