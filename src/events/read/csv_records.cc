#include "events/read/csv_records.h"

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "events/read/csv_tokenizer.h"

namespace manx::events {
namespace {

constexpr std::size_t kHeaderLineMax = 100;
constexpr std::string_view kSeparators = ",;\t|";

bool IsBlank(std::span<const std::string_view> cells) {
  return std::ranges::all_of(cells, [](std::string_view cell) { return cell.empty(); });
}

// One row, read as a header.
struct Header {
  Dialect dialect;
  std::size_t line = 0;
  TextCursor after;
  std::vector<std::optional<std::size_t>> positions;  // Of each wanted column among the cells.
  std::size_t found = 0;                              // Of the required ones.
  std::optional<std::size_t> repeated;                // A wanted column that two cells name equally well.
};

std::optional<Header> ReadHeader(TextCursor cursor, char separator, const ColumnNames& columns) {
  CsvTokenizer tokenizer(separator);
  const std::size_t line = cursor.line;
  if (!tokenizer.Next(cursor).value_or(false) || !tokenizer.fault().empty() || IsBlank(tokenizer.cells())) {
    return std::nullopt;
  }
  Header header{{Format::kCsv, separator, std::string(tokenizer.text())}, line, cursor};
  header.dialect.names.assign(tokenizer.cells().begin(), tokenizer.cells().end());
  header.positions.resize(columns.size());
  std::vector<std::optional<ColumnNames::Match>> matches;
  matches.reserve(header.dialect.names.size());
  for (const std::string& cell : header.dialect.names) matches.push_back(columns.Find(cell));
  for (const bool exact : {true, false}) {
    for (std::size_t position = 0; position < matches.size(); ++position) {
      if (!matches[position] || matches[position]->exact != exact) continue;
      std::optional<std::size_t>& taken = header.positions[matches[position]->column];
      if (!taken) {
        taken = position;
        if (columns.is_required(matches[position]->column)) ++header.found;
      } else if (matches[*taken]->exact == exact) {
        header.repeated = matches[position]->column;
      }
    }
  }
  return header;
}

// The header, or else the row that comes nearest to being one.
std::optional<Header> FindHeader(TextCursor cursor, const ColumnNames& columns) {
  std::optional<Header> best;
  while (cursor.line <= kHeaderLineMax && !cursor.rest.empty()) {
    for (const char separator : kSeparators) {
      auto header = ReadHeader(cursor, separator, columns);
      if (header && header->found == columns.required_count()) return header;
      if (header && (!best || header->found > best->found)) best = std::move(header);
    }
    if (!cursor.SkipLine()) break;
  }
  return best;
}

// FindHeader() passes over a row of too many cells, as it may be a title. Once no header is found, it is the cause.
Status CheckWidths(TextCursor cursor) {
  while (cursor.line <= kHeaderLineMax && !cursor.rest.empty()) {
    for (const char separator : kSeparators) {
      CsvTokenizer tokenizer(separator);
      TextCursor row = cursor;
      if (auto read = tokenizer.Next(row); !read && tokenizer.cells().size() == CsvTokenizer::kCellsMax)
        return Failure(std::move(read.error()));
    }
    if (!cursor.SkipLine()) break;
  }
  return {};
}

Failure ExplainMissingColumns(const Header& header, const ColumnNames& columns) {
  constexpr std::size_t kNamedMax = 8;
  std::string missing;
  std::size_t count = 0;
  for (std::size_t column = 0; column < columns.size(); ++column) {
    if (header.positions[column] || !columns.is_required(column) || ++count > kNamedMax) continue;
    missing.append(count > 1 ? ", " : "").append(Quote(columns[column]));
  }
  if (count > kNamedMax) missing += fmt::format(" and {} more", count - kNamedMax);
  if (header.found == 0) {
    return InvalidArgument("line {}: expected JSON objects, or a CSV header with the columns {}, but found {}",
                           header.line, missing, Quote(header.dialect.header));
  }
  return InvalidArgument("line {}: the header {} has no column {}; add it, with empty cells if it has no values",
                         header.line, Quote(header.dialect.header), missing);
}

class CsvRecords final : public RecordReader {
 public:
  explicit CsvRecords(Header header)
      : dialect_(std::move(header.dialect)),
        tokenizer_(dialect_.separator),
        names_(dialect_.names),
        positions_(std::move(header.positions)) {
    // Separators at the end of the header add no columns.
    while (names_.back().empty()) {
      names_.pop_back();
      ++unnamed_;
    }
  }

  [[nodiscard]] const Dialect& dialect() const override { return dialect_; }

  Result<bool> Next(TextCursor& cursor, TextRecord& record) override {
    do {
      record.line = cursor.line;
      MANX_ASSIGN(const bool found, tokenizer_.Next(cursor));
      if (!found) return false;
    } while (tokenizer_.fault().empty() && IsBlank(tokenizer_.cells()));
    const auto cells = tokenizer_.cells();
    record.text = tokenizer_.text();
    record.width = cells.size();
    record.fault.clear();
    if (!tokenizer_.fault().empty()) {
      record.fault = tokenizer_.fault();
    } else if (cells.size() != names_.size()) {
      record.fault = JudgeWidth(cells);
    }
    if (!record.fault.empty()) return true;
    record.cells.resize(positions_.size());
    for (std::size_t column = 0; column < positions_.size(); ++column) {
      Cell& cell = record.cells[column];
      cell.text = positions_[column] ? cells[*positions_[column]] : std::string_view();
      cell.kind = cell.text.empty() ? Cell::Kind::kNull : Cell::Kind::kCsv;
    }
    return true;
  }

 private:
  // A row of another width has lost its end or shifted its cells, unless all that it adds is empty.
  [[nodiscard]] std::string JudgeWidth(std::span<const std::string_view> cells) const {
    if (cells.size() < names_.size()) {
      return fmt::format("the row ends before the column {}: it has {} of the header's {} cells",
                         Quote(names_[cells.size()]), cells.size(), names_.size());
    }
    if (IsBlank(cells.subspan(std::min(cells.size(), names_.size() + unnamed_)))) return {};
    return fmt::format("the row has {} cells but the header has {}; put quotes around a value that holds {}",
                       cells.size(), names_.size(),
                       dialect_.separator == '\t' ? "a tab" : Quote({&dialect_.separator, 1}));
  }

  const Dialect dialect_;
  CsvTokenizer tokenizer_;
  std::vector<std::string> names_;
  std::size_t unnamed_ = 0;
  std::vector<std::optional<std::size_t>> positions_;
};

}  // namespace

Result<std::unique_ptr<RecordReader>> OpenCsvRecords(TextCursor& cursor, const ColumnNames& columns) {
  TextCursor sample = cursor;
  if (sample.rest.size() > kSampleBytes) {
    sample.rest = sample.rest.substr(0, kSampleBytes - (sample.rest[kSampleBytes - 1] == '\r' ? 1 : 0));
    sample.last = false;
  }
  auto header = FindHeader(sample, columns);
  if (!header || header->found < columns.required_count()) MANX_TRY(CheckWidths(sample));
  if (!header)
    return InvalidArgument("line 1: expected JSON objects or a CSV header, but found {}", Quote(cursor.rest));
  if (header->found < columns.required_count()) return ExplainMissingColumns(*header, columns);
  if (header->repeated) {
    return InvalidArgument("line {}: two columns of the header stand for {}; remove or rename one", header->line,
                           Quote(columns[*header->repeated]));
  }
  // In a table of one column a comma separates nothing, so it may be a decimal mark.
  if (header->dialect.names.size() == 1) header->dialect.separator = '\t';
  cursor.rest.remove_prefix(sample.rest.size() - header->after.rest.size());
  cursor.line = header->after.line;
  return std::make_unique<CsvRecords>(std::move(*header));
}

}  // namespace manx::events
