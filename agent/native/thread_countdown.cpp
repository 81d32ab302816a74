#include "agent/native/thread_countdown.h"

#include <pthread.h>

#include <algorithm>
#include <optional>
#include <span>

#include "base/error.h"

namespace jvmwatch {

#ifdef __GLIBC__
namespace {

constinit std::optional<pthread_key_t> countdown_key;

}  // namespace

constinit ptrdiff_t thread_countdown_offset = 0;

void reserve_thread_countdown() {
  if (pthread_key_t key = 0; !countdown_key && pthread_key_create(&key, nullptr) == 0) countdown_key = key;
}

void locate_thread_countdown() {
  constexpr size_t kSearchedWordCount = 192;  // Less than the thread descriptor on either processor
  constexpr uintptr_t kMarker = 0x6A766D7761746368;
  if (thread_countdown_offset != 0) return;
  if (!countdown_key) throw_error("cannot create a pthread key");
  const std::span descriptor(reinterpret_cast<const uintptr_t*>(pthread_self()), kSearchedWordCount);
  pthread_setspecific(*countdown_key, reinterpret_cast<void*>(kMarker));
  const auto word = std::ranges::find(descriptor, kMarker);
  pthread_setspecific(*countdown_key, nullptr);
  if (word == descriptor.end() || *word != 0) {
    throw_error("the value of pthread key {} is not in the thread descriptor", *countdown_key);
  }
  thread_countdown_offset = reinterpret_cast<intptr_t>(&*word) - reinterpret_cast<intptr_t>(__builtin_thread_pointer());
}
#else
void reserve_thread_countdown() {}
void locate_thread_countdown() {}
#endif

}  // namespace jvmwatch
