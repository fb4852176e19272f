// All that is known of an Assembly. Times are Unix microseconds, and 0 for what has not happened.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "media/files/file.h"

namespace manx::media {

inline constexpr std::string_view kUploading = "ASSEMBLY_UPLOADING";
inline constexpr std::string_view kExecuting = "ASSEMBLY_EXECUTING";
inline constexpr std::string_view kCompleted = "ASSEMBLY_COMPLETED";
inline constexpr std::string_view kCanceled = "ASSEMBLY_CANCELED";
inline constexpr std::string_view kAborted = "REQUEST_ABORTED";

// What is fixed when it is created.
struct Order {
  std::string id;
  std::string parent_id;
  std::string account;
  std::string template_id;
  std::string origin;  // The server's address as the creator knew it.
  std::string client;
  std::int64_t created = 0;
  std::string shown_params;  // This and the next are JSON without secrets.
  std::string shown_merged;
  std::string sealed;  // {"params", "template"}, from the vault.
  std::string notify_url;
  std::vector<std::string> notification_payload;
  std::string nonce;
  std::uint64_t bytes_max = 0;
  std::size_t files_max = 0;
};

struct TusUpload {
  static constexpr std::int64_t kDeferred = -1;

  std::string id;
  std::string name;
  std::string field;
  std::int64_t size = kDeferred;
  std::uint64_t offset = 0;
  bool finished = false;
  std::string md5;  // On one machine, of the bytes that were saved before it was finished. It may be empty.
};

struct Listing {
  std::string step;  // Empty in the list of uploads.
  File file;
};

// A notification that is still owed.
struct Delivery {
  std::string id;
  std::string url;
  std::size_t attempts = 0;
};

struct Record {
  [[nodiscard]] bool failed() const {
    return ended != 0 && code != kCompleted && code != kCanceled && code != kAborted;
  }

  Order order;
  Json fields = Json::object();
  std::string code{kUploading};
  std::string message;
  std::string failed_step;
  std::int64_t uploaded = 0;
  std::int64_t execution_started = 0;
  std::int64_t ended = 0;

  std::uint64_t form_bytes = 0;
  std::size_t expected_tus_uploads = 0;
  std::vector<TusUpload> tus_uploads;
  std::vector<File> uploads;
  std::vector<Listing> results;
  std::vector<std::string> notices;
  std::vector<std::string> warnings;
  // What the event stream has said: a word, and for a file its place in `uploads` or `results`.
  std::vector<std::pair<std::string, std::size_t>> events;

  std::vector<Delivery> deliveries;
  std::string notify_status;
  int notify_response_code = 0;
  std::string notify_error;
};

// The stored forms. nlohmann finds these by their names. A member that is missing keeps its default.
void to_json(Json& json, const Order& value);
void from_json(const Json& json, Order& value);
void to_json(Json& json, const TusUpload& value);
void from_json(const Json& json, TusUpload& value);
void to_json(Json& json, const Record& value);
void from_json(const Json& json, Record& value);

}  // namespace manx::media
