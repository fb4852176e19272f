#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "base/result.h"
#include "load/plan/plan.h"
#include "load/plan/schedule.h"
#include "load/plan/template.h"
#include "load/plan/zipf.h"
#include "net/http_client.h"

namespace manx::load {

// "https://host:port", without what the scheme implies.
std::string OriginOf(const net::Url& url);
// For a URL with a user in it.
std::optional<Header> LoginOf(const net::Url& url);
// Adds `over`, in place of the headers that have their names.
void Overlay(std::vector<Header>& headers, const std::vector<Header>& over);

// A plan that has been checked, and its requests as bytes. A request depends on nothing but the seed and its number,
// so it is the same on any thread or worker. Safe to read from any thread.
class Workload {
 public:
  static Result<std::shared_ptr<const Workload>> Compile(Plan plan);

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const Schedule& schedule() const { return schedule_; }
  [[nodiscard]] const net::Url& url() const { return url_; }

  // Its place in plan().requests, where every method is set.
  [[nodiscard]] std::size_t KindOf(std::uint64_t number) const;
  // Gives the head and the body, one after the other. They lie in `room`, or in this object.
  std::string_view Render(std::size_t kind, std::uint64_t number, Buffer& room) const;

 private:
  struct Slot {
    Placeholder placeholder;
    std::size_t variable = 0;
    const Column* column = nullptr;
  };
  struct Text {
    std::vector<Slot> slots;
    std::string rest;
  };
  struct Form {
    Text head;  // Up to Content-Length.
    Text body;
    bool has_length = false;
    std::string whole;  // Of a request that never changes.
  };
  // All that one request's values depend on.
  struct Turn {
    [[nodiscard]] SplitMix RandomFor(std::uint64_t variable, std::uint64_t draw) const {
      return SplitMix(seed + (variable << 40) + draw);
    }

    std::uint64_t number;
    std::uint64_t seed;
  };
  struct Source {
    std::optional<Zipf> zipf;
    std::uint64_t draws = 0;  // Of a sequence, in one request.
  };

  Workload(Plan plan, Schedule schedule, net::Url url)
      : plan_(std::move(plan)), schedule_(std::move(schedule)), url_(std::move(url)) {}

  Status AddSource(const Variable& variable);
  Status CountDraws(const Form& form, std::uint32_t repeat);
  Status AddForm(RequestKind& kind);
  Status Extend(Text& text, std::string_view written, Setting setting, std::uint32_t repeat = 1);
  [[nodiscard]] std::string TargetOf(const RequestKind& kind) const;
  [[nodiscard]] Turn TurnOf(std::uint64_t number) const;
  [[nodiscard]] std::int64_t Draw(std::size_t variable, Turn turn, std::uint64_t draw) const;
  void Fill(const Text& text, Turn turn, std::uint32_t repetition, Buffer& out) const;

  Plan plan_;
  Schedule schedule_;
  net::Url url_;
  std::vector<Source> sources_;
  std::vector<Form> forms_;
  std::vector<double> weight_ends_;
};

}  // namespace manx::load
