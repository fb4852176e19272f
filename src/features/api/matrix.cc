#include "features/api/matrix.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "features/table/reading.h"

namespace manx::features {
namespace {

constexpr std::size_t kRowsAhead = 8;
constexpr std::size_t kLineBytes = 64;

// Neighbouring lanes that are neighbouring columns too. All in bytes.
struct Run {
  std::size_t from;
  std::size_t to;
  std::size_t length;
};

void PutHeader(Buffer& out, std::size_t rows, std::size_t columns) {
  constexpr std::string_view kMagicAndVersion("\x93NUMPY\x01\x00", 8);
  std::string text = fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {}), }}", rows, columns);
  // The format wants the data to start at a multiple of 64 bytes, after a line end.
  text.append(63 - (kMagicAndVersion.size() + sizeof(std::uint16_t) + text.size()) % 64, ' ') += '\n';
  out.Append(kMagicAndVersion);
  PutFixed(out, static_cast<std::uint16_t>(text.size()));
  out.Append(text);
}

std::vector<Run> FindRuns(const Selection::View& view) {
  std::vector<Run> runs;
  for (std::size_t i = 0; i < view.features.size(); ++i) {
    const Run run{*view.source->plan().features[view.features[i]].lane * sizeof(float), view.outputs[i] * sizeof(float),
                  sizeof(float)};
    if (!runs.empty() && runs.back().from + runs.back().length == run.from &&
        runs.back().to + runs.back().length == run.to) {
      runs.back().length += run.length;
    } else {
      runs.push_back(run);
    }
  }
  return runs;
}

void CopyRows(std::span<const float* const> rows, std::span<const Run> runs, char* out, std::size_t out_row_bytes) {
  std::vector<std::size_t> lines;
  for (const Run& run : runs) {
    for (std::size_t line = run.from / kLineBytes * kLineBytes; line < run.from + run.length; line += kLineBytes) {
      if (std::ranges::count(lines, line) == 0) lines.push_back(line);
    }
  }
  for (std::size_t i = 0; i < rows.size(); ++i, out += out_row_bytes) {
    const auto* ahead = reinterpret_cast<const char*>(rows[std::min(i + kRowsAhead, rows.size() - 1)]);
    for (const std::size_t line : lines) __builtin_prefetch(ahead + line);
    const auto* row = reinterpret_cast<const char*>(rows[i]);
    for (const Run& run : runs) {
      if (run.length == sizeof(float)) {
        std::memcpy(out + run.to, row + run.from, sizeof(float));  // One move, with no call.
      } else {
        std::memcpy(out + run.to, row + run.from, run.length);
      }
    }
  }
}

}  // namespace

Result<Buffer> ReadMatrix(const Selection& selection, Time now, Blocking blocking) {
  const std::size_t row_bytes = selection.outputs.size() * sizeof(float);
  Buffer out;
  PutHeader(out, selection.row_count, selection.outputs.size());
  char* cells = out.Extend(selection.row_count * row_bytes);
  for (const Selection::View& view : selection.views) {
    if (view.features.empty()) continue;  // "view:*" of one that has no numbers.
    MANX_ASSIGN(const auto reading,
                view.source->Read(view.key, view.features, now, Reading::Wants::kRowsToo, blocking));
    CopyRows(reading->rows(), FindRuns(view), cells, row_bytes);
  }
  return out;
}

}  // namespace manx::features
