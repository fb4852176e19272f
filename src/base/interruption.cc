#include "base/interruption.h"

#include <poll.h>

namespace manx {
namespace {

volatile std::sig_atomic_t interrupted = 0;

void NoteSignal(int /*signal*/) { interrupted = 1; }

}  // namespace

Interruption::Interruption() {
  interrupted = 0;
  struct sigaction action{};
  action.sa_handler = NoteSignal;
  sigaction(SIGINT, &action, &earlier_interrupt_);
  sigaction(SIGTERM, &action, &earlier_terminate_);
}

Interruption::~Interruption() {
  sigaction(SIGINT, &earlier_interrupt_, nullptr);
  sigaction(SIGTERM, &earlier_terminate_, nullptr);
}

bool Interruption::happened() const { return interrupted != 0; }

void Interruption::Sleep(std::chrono::milliseconds duration) const {
  if (!happened()) poll(nullptr, 0, static_cast<int>(duration.count()));
}

}  // namespace manx
