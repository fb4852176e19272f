#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/interruption.h"
#include "base/result.h"

namespace manx::app::tune {

// `id` is empty where the file gives none. The views are valid during the call.
using DocumentVisitor = std::function<void(std::string_view id, std::string_view source)>;

// Reads JSON objects that follow one another or stand in an array, in bounded memory. They are documents, hits with
// `_id` and `_source`, or the pairs of a bulk. Errors name the line, and not the file.
Status ReadDocumentFile(const std::string& file, const Interruption& interruption, const DocumentVisitor& visit);

}  // namespace manx::app::tune
