#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "events/read/event_columns.h"
#include "events/read/record_reader.h"
#include "events/stream_config.h"

namespace manx::events {

// What the first kSampleBytes of a text prove about how it writes numbers and dates: 4,5 settles 1,234, and 25/03/2024
// settles 03/04/2024. The sample is read only when a question needs it, which clean input never does.
class Survey {
 public:
  // `text` is the start of the text, and `whole` says that it is all of it. Every argument must outlive the survey.
  Survey(std::string_view text, bool whole, const Dialect& dialect, const StreamConfig& stream,
         const EventColumns& columns, std::size_t nesting_max);

  // False when no cell of the sample can hold a comma, so that 1.234 in a float field needs no further question.
  [[nodiscard]] bool may_have_commas() const { return may_have_commas_; }

  // The decimal mark of an ambiguous number in a numeric field. `written` is the one mark that the number has.
  DecimalMark MarkFor(std::size_t field, DecimalMark written);

  // The one order that fits every date in the time column.
  DateOrder date_order();

 private:
  // Marks seen before a fraction for certain, and marks seen in ambiguous numbers.
  struct Marks {
    bool point = false;
    bool comma = false;
    bool doubtful_point = false;
    bool doubtful_comma = false;

    void Note(std::string_view number);
  };

  void Run();

  const TextCursor sample_;
  const Dialect& dialect_;
  const StreamConfig& stream_;
  const EventColumns& columns_;
  const std::size_t nesting_max_;
  const bool may_have_commas_;
  bool done_ = false;
  std::vector<Marks> field_marks_;
  Marks all_marks_;
  DateOrder date_order_ = DateOrder::kUnknown;
};

}  // namespace manx::events
