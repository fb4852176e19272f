// Decides which jobs an Assembly's files call for, and when a file can be listed.
//
// It does no work and reads no clock: the same calls in the same order give the same jobs, with the same keys. So an
// Assembly is restored by making the calls of its journal again. One thread uses it at a time.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "media/steps/plan.h"
#include "media/store/record.h"

namespace manx::media {

struct JobInput {
  File file;
  std::string step;  // That it comes from.
  std::string side_role;
  std::string maker;       // The step under which it is listed.
  bool is_stored = false;  // Whether it comes from a store.
};

struct Job {
  std::string key;
  const Step* step = nullptr;  // For a probe, the step that brought the file in.
  bool is_probe = false;
  std::vector<JobInput> inputs;
  std::optional<File> original = {};  // Of the inputs, for a robot that reads results.
};

class Graph {
 public:
  // What has come about since it was last taken.
  struct News {
    std::vector<std::string> jobs;  // Their keys.
    std::vector<Listing> listings;
    std::vector<File> changed_uploads;  // Probed or stored.
    std::vector<std::string> notices;
  };

  // `plan` must outlive it.
  explicit Graph(const Plan& plan);

  void AddUpload(File file);
  void CloseUploads();
  // For a job that is open. A probe gives its file back with type and metadata. A job that failed gives nothing.
  void Finish(const std::string& key, std::vector<File> files);

  // For an Assembly that ends early: lists what has been stored, so that no stored file goes unreported.
  void ListStored();

  News TakeNews() { return std::exchange(news_, {}); }
  [[nodiscard]] bool IsOpen(const std::string& key) const { return open_.contains(key); }
  [[nodiscard]] Job JobOf(const std::string& key) const;
  [[nodiscard]] bool done() const { return closed_steps_ == plan_.steps.size(); }
  [[nodiscard]] std::size_t size() const { return items_.size() + open_.size(); }

 private:
  // A file as one step gave it.
  struct Item {
    std::size_t step;
    std::size_t number;  // Within the step.
    File file;
    std::size_t maker;  // The item under which it is listed when stored: itself, unless a store gave it.
    int open_stores = 0;
    bool meant_for_store = false;
    bool listed = false;
  };

  // An item on its way into a step.
  struct Arrival {
    std::size_t item;
    std::size_t step;
    std::size_t use;
  };

  struct Open {
    std::size_t step;
    bool is_probe;
    std::vector<Arrival> arrivals;
  };

  struct Progress {
    std::size_t items = 0;
    std::size_t busy = 0;  // Open jobs, and arrivals that wait for a probe.
    std::vector<Arrival> gathered;
    bool closed = false;
  };

  void AddItem(std::size_t step, File file, std::size_t maker);
  void Deliver(const Arrival& arrival);
  void OpenJob(std::size_t step, std::vector<Arrival> arrivals, bool is_probe = false);
  void OpenGathered(std::size_t place);
  void FinishProbe(const std::string& blob, const std::vector<File>& files);
  void ListIfReady(std::size_t place);
  void CloseSteps();
  [[nodiscard]] bool Takes(const Step& step, const Use& use, const File& file);

  const Plan& plan_;
  std::vector<Item> items_;
  std::vector<Progress> progress_;
  std::map<std::string, Open> open_;
  std::map<std::string, std::vector<std::size_t>> unprobed_;  // Items, by blob.
  std::map<std::string, std::vector<Arrival>> waiting_;       // For a probe, by blob.
  bool uploads_closed_ = false;
  std::size_t closed_steps_ = 0;
  News news_;
};

}  // namespace manx::media
