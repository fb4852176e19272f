#include "media/steps/graph.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "media/common/formats.h"

namespace manx::media {
namespace {

using Role = Robot::Role;

constexpr std::size_t kItself = -1;

// A job that began before the probe ended knows less than the probe found.
void Learn(File& file, const File& probed) {
  file.SetMime(probed.mime);
  Json meta = probed.meta;
  meta.update(file.meta);
  file.meta = std::move(meta);
  file.probed = true;
}

}  // namespace

Graph::Graph(const Plan& plan) : plan_(plan), progress_(plan.steps.size()) {
  for (std::size_t step = 0; step < plan.steps.size(); ++step) {
    if (plan.steps[step].robot->role == Role::kImport) OpenJob(step, {});
  }
}

void Graph::AddUpload(File file) { AddItem(0, std::move(file), kItself); }

void Graph::CloseUploads() {
  uploads_closed_ = true;
  CloseSteps();
}

void Graph::AddItem(std::size_t step, File file, std::size_t maker) {
  const std::size_t item = items_.size();
  items_.push_back({step, progress_[step].items++, std::move(file), maker == kItself ? item : maker});
  if (const File& added = items_[item].file; !added.probed) {
    const bool is_new = !unprobed_.contains(added.blob);
    unprobed_[added.blob].push_back(item);
    if (is_new) OpenJob(step, {{item, step, 0}}, true);
  }
  for (std::size_t user = step + 1; user < plan_.steps.size(); ++user) {
    const auto& uses = plan_.steps[user].uses;
    const std::string& field = items_[item].file.field;
    // A step that names its source twice still takes the file once in each role.
    std::set<std::string_view> roles;
    for (std::size_t use = 0; use < uses.size(); ++use) {
      const auto& [source, role, fields] = uses[use];
      if (source != step || (!fields.empty() && std::ranges::find(fields, field) == fields.end()) ||
          !roles.insert(role).second)
        continue;
      if (plan_.steps[user].robot->role == Role::kStore) {
        ++items_[items_[item].maker].open_stores;
        items_[items_[item].maker].meant_for_store = true;
      }
      Deliver({item, user, use});
    }
  }
  ListIfReady(item);
}

bool Graph::Takes(const Step& step, const Use& use, const File& file) {
  const auto& kinds = step.robot->kinds;
  if (kinds.empty() || step.force_accept || !use.side_role.empty()) return true;
  const auto suits = [&](std::string_view mime) { return std::ranges::find(kinds, KindOf(mime)) != kinds.end(); };
  const Format* claimed = FormatOfExtension(file.extension);
  if (suits(file.mime) || claimed == nullptr || !suits(claimed->mime)) return suits(file.mime);
  // An empty or garbled "photo.jpg" is a broken picture and gets an error. One that is plainly something else does not.
  if (file.mime == kUnknownMime) return true;
  news_.notices.push_back(
      fmt::format("step {} skipped {}, whose content is {}", Quote(step.name), Quote(file.name), file.mime));
  return false;
}

void Graph::Deliver(const Arrival& arrival) {
  const File& file = items_[arrival.item].file;
  const Step& step = plan_.steps[arrival.step];
  // A filter may ask for the type, and only the probe tells sound from video in some containers.
  const bool type_is_final = KindOf(file.mime) == "image" || (!file.mime.empty() && step.robot->role != Role::kPass);
  if (!file.probed && (step.needs_meta || !type_is_final)) {
    ++progress_[arrival.step].busy;
    waiting_[file.blob].push_back(arrival);
  } else if (Takes(step, step.uses[arrival.use], file)) {
    step.gathers() ? progress_[arrival.step].gathered.push_back(arrival) : OpenJob(arrival.step, {arrival});
  }
}

void Graph::OpenJob(std::size_t step, std::vector<Arrival> arrivals, bool is_probe) {
  Json name = Json::array({is_probe ? Json() : Json(plan_.steps[step].name)});
  if (!arrivals.empty()) {
    const Item& first = items_[arrivals.front().item];
    name.insert(name.end(), {Json(plan_.steps[first.step].name), Json(first.number)});
  }
  news_.jobs.push_back(JsonText(name));
  open_[news_.jobs.back()] = {step, is_probe, std::move(arrivals)};
  ++progress_[step].busy;
}

void Graph::OpenGathered(std::size_t place) {
  const Step& step = plan_.steps[place];
  std::vector<Arrival> arrivals = std::exchange(progress_[place].gathered, {});
  std::ranges::sort(arrivals, {}, [](const Arrival& each) { return std::pair(each.use, each.item); });
  if (step.robot->add_results != nullptr) {
    // A store passes files on as it finishes them, and which is the first must not depend on that.
    std::ranges::stable_sort(arrivals, {}, [this](const Arrival& each) {
      const Item& maker = items_[items_[each.item].maker];
      return std::tuple(each.use, maker.step, maker.number);
    });
  }
  std::map<std::string, std::vector<Arrival>> groups;
  for (const Arrival& each : arrivals) groups[step.grouped ? items_[each.item].file.original_id : ""].push_back(each);
  for (auto& [original, group] : groups) {
    if (step.robot->bundles) {
      OpenJob(place, std::move(group));
      continue;
    }
    // Each main input gets the first file of each side role: of its own original if there is one.
    std::map<std::string, Arrival> sides;
    for (const auto* candidates : {&group, &arrivals}) {
      for (const Arrival& each : *candidates) sides.emplace(step.uses[each.use].side_role, each);
    }
    sides.erase("");
    for (const Arrival& main : group) {
      if (!step.uses[main.use].side_role.empty()) continue;
      std::vector<Arrival> inputs{main};
      for (const auto& [role, side] : sides) inputs.push_back(side);
      OpenJob(place, std::move(inputs));
    }
  }
}

Job Graph::JobOf(const std::string& key) const {
  const Open& open = open_.at(key);
  Job job{key, &plan_.steps[open.step], open.is_probe};
  for (const Arrival& arrival : open.arrivals) {
    const Item& item = items_[arrival.item];
    job.inputs.push_back({item.file, plan_.steps[item.step].name,
                          open.is_probe ? "" : job.step->uses[arrival.use].side_role,
                          plan_.steps[items_[item.maker].step].name, item.maker != arrival.item});
  }
  if (!open.is_probe && job.step->robot->add_results != nullptr) {
    const auto is_original = [&](const Item& item) { return item.file.id == job.inputs.front().file.original_id; };
    if (const auto found = std::ranges::find_if(items_, is_original); found != items_.end()) job.original = found->file;
  }
  return job;
}

void Graph::FinishProbe(const std::string& blob, const std::vector<File>& files) {
  const std::vector<std::size_t> items = std::move(unprobed_.extract(blob).mapped());
  File probed = files.empty() ? File{.mime = items_[items.front()].file.mime} : files.front();
  if (probed.mime.empty()) probed.mime = kUnknownMime;
  for (const std::size_t item : items) Learn(items_[item].file, probed);
  if (const Item& first = items_[items.front()]; first.step == 0) news_.changed_uploads.push_back(first.file);
  const std::vector<Arrival> arrivals = std::move(waiting_[blob]);
  waiting_.erase(blob);
  for (const Arrival& arrival : arrivals) {
    --progress_[arrival.step].busy;
    Deliver(arrival);
  }
  for (const std::size_t item : items) ListIfReady(item);
}

void Graph::Finish(const std::string& key, std::vector<File> files) {
  const Open open = std::move(open_.extract(key).mapped());
  const Step& step = plan_.steps[open.step];
  const std::size_t input = open.arrivals.empty() ? kItself : open.arrivals.front().item;
  if (open.is_probe) {
    FinishProbe(std::string(items_[input].file.blob), files);
  } else {
    const std::size_t maker = step.robot->role == Role::kStore ? items_[input].maker : kItself;
    for (File& file : files) {
      // Where a sibling has stored the input by now is a matter of timing, and no place of this step's file.
      if (maker == kItself) file.places = Json::object();
      if (input != kItself && !file.probed && items_[input].file.probed) Learn(file, items_[input].file);
      if (maker != kItself) items_[maker].file.places.update(file.places);
      if (maker != kItself && items_[maker].step == 0) news_.changed_uploads.push_back(items_[maker].file);
      AddItem(open.step, std::move(file), maker);
    }
    if (maker != kItself) {
      --items_[maker].open_stores;
      ListIfReady(maker);
    }
  }
  --progress_[open.step].busy;
  CloseSteps();
}

void Graph::ListIfReady(std::size_t place) {
  Item& item = items_[place];
  const Step& step = plan_.steps[item.step];
  if (item.listed || !item.file.probed || item.open_stores > 0 || !(step.listed || item.meant_for_store)) return;
  item.listed = true;
  news_.listings.push_back({step.name, item.file});
}

void Graph::ListStored() {
  for (Item& item : items_) {
    if (item.meant_for_store && !item.file.places.empty() && !std::exchange(item.listed, true)) {
      news_.listings.push_back({plan_.steps[item.step].name, item.file});
    }
  }
}

void Graph::CloseSteps() {
  for (std::size_t step = 0; step < plan_.steps.size(); ++step) {
    Progress& progress = progress_[step];
    const auto source_is_closed = [&](const Use& use) { return progress_[use.step].closed; };
    if (progress.closed || progress.busy > 0 || (step == 0 && !uploads_closed_) ||
        !std::ranges::all_of(plan_.steps[step].uses, source_is_closed))
      continue;
    OpenGathered(step);
    progress.closed = progress.busy == 0;
    if (progress.closed) ++closed_steps_;
  }
}

}  // namespace manx::media
