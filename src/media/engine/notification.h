#pragma once

#include <functional>
#include <optional>

#include "media/common/fault.h"
#include "media/store/record.h"
#include "media/workshop.h"

namespace manx::media {

// One try at posting an ended Assembly's status.
struct Notification {
  // Waits for the receiver's answer. Nothing when `give_up` cut it short.
  static std::optional<Notification> Post(const Workshop& workshop, const Record& record, const Delivery& delivery,
                                          const std::function<bool()>& give_up);
  static void Owe(Record& record, const Delivery& delivery);

  // Writes it into the latest record.
  void NoteIn(Record& record) const;
  // For whoever asked for a replay.
  [[nodiscard]] Outcome<> AsOutcome() const;

  std::string id;
  std::size_t attempts = 0;  // With this one.
  int status = 0;
  std::string error;  // Empty when it was taken.
  bool last = false;
  Duration pause{};  // Before the next.
};

}  // namespace manx::media
