#pragma once

#include "media/jobs/work.h"
#include "net/http.h"

namespace manx::media {

struct Fetch {
  std::string url;
  net::Pairs headers;               // They do not follow a redirect to another origin.
  std::vector<std::string> ranges;  // Such as "0-99" or "-100". Several keep their places, with zeros between.
  std::uint64_t bytes_max = 0;
  bool retries = true;
};

// Brings a URL's file into the Assembly's folder. Errors are kNotFound, kForbidden, kTooLarge, or any other for the
// rest.
Result<File> Download(const Work& work, const Fetch& fetch);

// For messages: without a password or a query, which may be secret.
std::string ShownUrl(const std::string& url);

// A list of "Name: value", or objects, or those as JSON text. The names come back in lower case.
net::Pairs ReadHeaders(Parameters& parameters, std::string_view key);

}  // namespace manx::media
