// An Assembly's state as the entries of its journal make it. Each entry is a JSON object with a time, "at", and some
// of:
//
//   "begin": ORDER              "fields": OBJECT       "expect": COUNT, of tus uploads; the form has ended
//   "upload": FILE              "tus": UPLOAD          "drop": ID, of a tus upload
//   "finish": KEY, with "files": [FILE]                "warning": TEXT        "forgo": true, of a dropped upload
#pragma once

#include <string>
#include <vector>

#include "media/steps/graph.h"

namespace manx::media {

// Words the refusal of whichever does not fit.
Outcome<> CheckWithinLimits(const Order& order, bool files_fit, bool bytes_fit);

// It does no work and reads no clock. One thread uses it at a time.
class Ledger {
 public:
  // `plan` must outlive it.
  Ledger(Order order, const Plan& plan);
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;

  void Apply(const Json& entry);
  void End(const Fault& reason, std::int64_t at);
  // For an Assembly that another node has ended.
  void Adopt(Record ended) { record_ = std::move(ended); }

  // The keys of the jobs that have come up since the last call, and are still open.
  std::vector<std::string> TakeJobs();

  // Whether these would still fit the Assembly's limits.
  [[nodiscard]] Outcome<> CheckRoom(std::size_t files, std::uint64_t bytes) const;
  [[nodiscard]] std::uint64_t BytesLeft() const;
  [[nodiscard]] std::size_t FilesLeft() const;

  // Null when there is none.
  TusUpload* FindTus(const std::string& id);

  // When the earliest upload was dropped that no other has replaced; 0 when there is none.
  [[nodiscard]] std::int64_t first_drop() const { return drops_.empty() ? 0 : drops_.front(); }
  [[nodiscard]] bool form_is_open() const { return form_is_open_; }
  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] const Record& record() const { return record_; }

 private:
  void AddUpload(File file);
  void Finish(const std::string& key, std::vector<File> files);
  void TakeNews(std::int64_t at);
  void Remark(std::vector<std::string>& list, std::string text);

  Graph graph_;
  Record record_;
  std::vector<std::string> jobs_;
  std::vector<std::int64_t> drops_;
  bool form_is_open_ = true;
  bool told_of_meta_ = false;
  std::size_t imported_files_ = 0;
  std::uint64_t imported_bytes_ = 0;
};

}  // namespace manx::media
