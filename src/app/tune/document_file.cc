#include "app/tune/document_file.h"

#include <optional>
#include <utility>

#include "events/read/input_file.h"
#include "events/read/json_scanner.h"
#include "events/read/text_decoder.h"
#include "search/copy/raw_value.h"

namespace manx::app::tune {
namespace {

using events::Scan;
using search::copy::RawValue;

constexpr std::size_t kDocumentBytesMax = std::size_t{100} << 20;
constexpr std::size_t kNestingMax = 64;

// Empty for any other object. A document may have a field called `index` too.
std::string BulkVerbOf(RawValue object) {
  const auto members = object.Members();
  if (members.size() != 1) return "";
  const auto& [verb, action] = members[0];
  const bool is_verb = verb == "index" || verb == "create" || verb == "update" || verb == "delete";
  const bool is_action = action["_id"].present() || action["_index"].present() || action.Members().empty();
  return is_verb && action.is_object() && is_action ? verb : "";
}

class Reader {
 public:
  explicit Reader(const DocumentVisitor& visit) : visit_(visit) {}

  // Moves `cursor` past the objects that are whole, or to the one that is at fault.
  Status Take(events::TextCursor& cursor) {
    for (events::JsonScanner scanner(cursor);;) {
      const bool has_more = scanner.SkipSpace();
      cursor.rest = scanner.rest();
      cursor.line = scanner.line();
      if (!has_more) return cursor.last ? End() : Status();
      if (const char next = scanner.Peek(); in_array_ ? next == ',' || next == ']' : next == '[') {
        in_array_ = next != ']';
        scanner.Advance(1);
        continue;
      }
      if (scanner.Peek() != '{') return InvalidArgument("expected a JSON object");
      events::Cell object;
      std::string unused;
      const Scan scan = scanner.ReadValue(object, unused, kNestingMax);
      if (scan == Scan::kShort) return cursor.last ? InvalidArgument("the file ends inside this object") : Status();
      if (scan == Scan::kTooDeep) return InvalidArgument("it is nested over {} deep", kNestingMax);
      if (scan == Scan::kBroken) return InvalidArgument("the object is not valid JSON");
      MANX_TRY(TakeObject(RawValue(object.text)));
    }
  }

 private:
  Status TakeObject(RawValue object) {
    if (const std::optional<std::string> id = std::exchange(announced_id_, std::nullopt)) {
      visit_(*id, object.json());
    } else if (const std::string verb = BulkVerbOf(object); !verb.empty()) {
      if (verb == "update" || verb == "delete") return InvalidArgument("a sample cannot hold a bulk's {}", verb);
      announced_id_ = object[verb]["_id"].Text();
    } else if (const RawValue source = object["_source"]; source.is_object()) {
      visit_(object["_id"].Text(), source.json());
    } else {
      visit_("", object.json());
    }
    return {};
  }

  [[nodiscard]] Status End() const {
    if (announced_id_) return InvalidArgument("the file ends with a bulk's action that has no document");
    return in_array_ ? InvalidArgument("the file ends inside an array") : Status();
  }

  const DocumentVisitor& visit_;
  bool in_array_ = false;
  std::optional<std::string> announced_id_;  // By a bulk's action.
};

}  // namespace

Status ReadDocumentFile(const std::string& file, const Interruption& interruption, const DocumentVisitor& visit) {
  MANX_ASSIGN(const auto input, events::InputFile::Open(file));
  events::TextDecoder decoder("");
  Reader reader(visit);
  Buffer text;
  for (events::TextCursor cursor{.last = false}; !cursor.last;) {
    // Doubling keeps the work on one long document linear.
    for (const std::size_t wanted = 2 * text.size();
         !cursor.last && (text.size() <= wanted || text.view().ends_with('\r'));) {
      if (interruption.happened()) return Fail(ErrorCode::kUnavailable, "interrupted");
      MANX_ASSIGN(const auto piece, input->Read());
      MANX_TRY(decoder.Decode(piece.bytes, piece.supply, text));
      cursor.last = piece.supply == events::Supply::kEnd;
      if (text.size() > 2 * kDocumentBytesMax) break;
    }
    cursor.rest = text.view();
    Status taken = reader.Take(cursor);
    if (taken && cursor.rest.size() > kDocumentBytesMax)
      taken = InvalidArgument("the object has over {} bytes", kDocumentBytesMax);
    if (!taken) return Within(fmt::format("line {}", cursor.line), taken.error());
    text = Buffer(cursor.rest);
  }
  return {};
}

}  // namespace manx::app::tune
