// An Assembly as clients see it: its status, and the events of its stream.
#pragma once

#include <string>

#include "media/store/record.h"

namespace manx::media {

inline constexpr std::string_view kUploadEvent = "assembly_upload_finished";
inline constexpr std::string_view kResultEvent = "assembly_result_finished";
inline constexpr std::string_view kErrorEvent = "assembly_error";

// Who asks.
struct Viewer {
  std::string origin;  // The server's address as it knows it.
  std::string client;  // Its Transloadit-Client header.
};

// `code`, or the nearest one that this client's validation accepts.
std::string CodeFor(std::string_view client, std::string code);

Json StatusOf(const Record& record, const Viewer& viewer);
std::string StatusDate(std::int64_t micros);

struct Event {
  std::string name;  // Empty for an event that is a bare word.
  std::string data;
};
Event EventOf(const Record& record, std::size_t number, const Viewer& viewer);

// As a status lists it. `key` is its Assembly's.
Json DescribeFile(const File& file, const std::string& key, const std::string& origin);

}  // namespace manx::media
