#include "search/usage/command.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/json_reader.h"
#include "base/text.h"
#include "net/advice.h"
#include "net/http_client.h"
#include "search/index/field_usage.h"
#include "search/usage/size_text.h"

namespace manx::search {
namespace {

constexpr std::size_t kNestingMax = 16;

Result<Buffer> Fetch(const UsageOptions& options) {
  std::string_view base = options.url;
  while (base.ends_with('/')) base.remove_suffix(1);
  net::HttpCall call{.url = fmt::format("{}/search/{}/_usage?pretty", base, net::PercentEncode(options.index))};
  if (!options.key.empty()) call.headers.emplace_back("Authorization", "Bearer " + options.key);
  net::HttpClient client;
  auto reply = client.Send(call);
  // Only a protected index needs this header, and only a key with the admin scope may send it.
  if (reply && reply->status == 403) {
    call.headers.emplace_back("Manx-Unrestricted", "true");
    reply = client.Send(call);
  }
  if (!reply) {
    return Fail(ErrorCode::kUnavailable, "no answer from {}: {}{}", options.url, reply.error().message,
                net::AdviceOn(reply.error()));
  }
  Buffer body(reply->body);
  if (reply->status == 200) return body;
  const auto json = ParseJson(body, kNestingMax);
  std::string_view reason;
  const bool has_reason = json && (*json)["error"]["reason"].get(reason) == simdjson::SUCCESS;
  const bool about_key = reply->status == 401 || reply->status == 403;
  return Fail(ErrorCode::kUnavailable, "the server answered {}: {}{}", reply->status,
              has_reason ? std::string(reason) : Quote(Trim(reply->body)),
              about_key ? " (manx search usage takes a key from --key or MANX_KEY)" : "");
}

// Whoever writes a document can name a field, so a name must not steer the terminal.
std::string Printable(std::string_view name) {
  std::string text;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const auto byte = static_cast<unsigned char>(name[i]);
    if (byte == 0xC2 && i + 1 < name.size() && static_cast<unsigned char>(name[i + 1]) < 0xA0) {
      text += fmt::format("\\u{:04x}", static_cast<unsigned char>(name[++i]));
    } else {
      text += byte < ' ' || byte == 0x7F ? fmt::format("\\u{:04x}", byte) : std::string(1, name[i]);
    }
  }
  return text;
}

// Throws when the report lacks a member.
void PrintReport(std::string_view name, Json report) {
  const auto count = [](Json object, std::string_view key) { return std::uint64_t{object[key]}; };
  const std::uint64_t total = count(report, "bytes");
  const auto share = [total](std::uint64_t bytes) {
    return fmt::format("{:.1f}%", total == 0 ? 0 : 100 * static_cast<double>(bytes) / static_cast<double>(total));
  };
  const simdjson::dom::array fields = report["fields"];
  std::size_t width = std::string_view("(versions)").size();
  for (const Json field : fields) width = std::max(width, Printable(field["name"]).size());

  fmt::print("{}: {} documents, {} in {} segments, {} searches counted\n\n", Printable(name),
             count(report, "documents"), SizeText(total), count(report, "segments"), count(report, "searches"));
  fmt::print("{:{}}  {:8}{:>11}{:>7}{:>11}", "field", width, "type", "index", "share", "source");
  for (const std::string_view use : kFieldUseNames) fmt::print("  {:>8}", use);
  fmt::print("\n");
  std::uint64_t unused_bytes = 0;
  std::size_t unused_fields = 0;
  for (const Json field : fields) {
    const std::uint64_t bytes = count(field, "bytes");
    fmt::print("{:{}}  {:8}{:>11}{:>7}{:>11}", Printable(field["name"]), width, Printable(field["type"]),
               SizeText(bytes), share(bytes), SizeText(count(field, "source_bytes")));
    for (const std::string_view use : kFieldUseNames) {
      fmt::print("  {:>{}}", count(field["uses"], use), std::max<std::size_t>(use.size(), 8));
    }
    const bool unused = bool{field["unused"]} && bytes > 0;
    fmt::print("{}\n", unused ? "  unused" : "");
    unused_bytes += unused ? bytes : 0;
    unused_fields += unused ? 1 : 0;
  }
  for (const auto [part, bytes] : simdjson::dom::object(report["parts"])) {
    fmt::print("{:{}}  {:8}{:>11}{:>7}\n", fmt::format("({})", Printable(part)), width, "",
               SizeText(std::uint64_t{bytes}), share(std::uint64_t{bytes}));
  }
  fmt::print(
      "\nDropping a field from the mapping saves its \"index\" bytes; from the documents too, about its \"source\" "
      "bytes more.\n");
  if (count(report, "searches") == 0) {
    fmt::print("No search has been counted yet, so it is too early to tell which fields are needed.\n");
  } else if (unused_fields > 0) {
    fmt::print(
        "Dropping the {} unused would save {} ({}): _reindex into an index that lacks them, then move the alias.\n",
        unused_fields, SizeText(unused_bytes), share(unused_bytes));
  }
}

}  // namespace

Status RunUsage(const UsageOptions& options) {
  if (options.index.empty()) return InvalidArgument("the index's name is empty");
  MANX_ASSIGN(const Buffer body, Fetch(options));
  const auto unknown = [&] {
    return InvalidArgument("{} did not answer as Manx does: {}", options.url, Quote(body.view()));
  };
  const auto root = ParseJson(body, kNestingMax);
  simdjson::dom::object reports;
  if (!root || root->get(reports) != simdjson::SUCCESS) return unknown();
  if (reports.size() == 0) return InvalidArgument("no index matches {}", Quote(options.index));
  if (options.json) {
    fmt::print("{}", body.view());
    return {};
  }
  try {
    std::string_view gap;
    for (const auto [name, report] : reports) {
      fmt::print("{}", std::exchange(gap, "\n"));
      PrintReport(name, report);
    }
  } catch (const simdjson::simdjson_error&) {
    return unknown();
  }
  return {};
}

}  // namespace manx::search
