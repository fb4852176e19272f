#include "storage/stillness.h"

#include <pthread.h>

#include <map>

#include "base/check.h"

namespace manx::storage {
namespace {

// With std::shared_mutex, writes that overlap could keep a Stillness waiting for ever.
pthread_rwlock_t changes = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

std::mutex copies_mutex;
std::map<Path, SelfCopying::Copy> copies;

}  // namespace

Changing::Changing() { MANX_CHECK(pthread_rwlock_rdlock(&changes) == 0); }
Changing::~Changing() { pthread_rwlock_unlock(&changes); }

SelfCopying::SelfCopying(const Path& folder, Copy copy) : folder_(folder.lexically_normal()) {
  const std::scoped_lock lock(copies_mutex);
  copies[folder_] = std::move(copy);
}

SelfCopying::~SelfCopying() {
  const std::scoped_lock lock(copies_mutex);
  copies.erase(folder_);
}

Stillness::Stillness() : lock_(copies_mutex) { MANX_CHECK(pthread_rwlock_wrlock(&changes) == 0); }
Stillness::~Stillness() { pthread_rwlock_unlock(&changes); }

const SelfCopying::Copy* Stillness::CopyOf(const Path& folder) const {
  MANX_CHECK(lock_.owns_lock());
  const auto found = copies.find(folder.lexically_normal());
  return found == copies.end() ? nullptr : &found->second;
}

}  // namespace manx::storage
