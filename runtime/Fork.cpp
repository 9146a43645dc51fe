// The list of fork hooks, and the `pthread_atfork` handlers that walk it.

#include "runtime/Fork.h"

#include <pthread.h>

namespace stepwell {
namespace {

constinit std::mutex listMutex;
ForkHook *firstHook = nullptr;

} // namespace

// When the library loads: on first use, it could itself race with a fork.
const int ForkHook::kInstalled = pthread_atfork(beforeFork, afterFork, afterForkInChild);

ForkHook::ForkHook(std::mutex *mutex, std::function<void()> inChild)
    : mutex(mutex), inChild(std::move(inChild)) {
  std::scoped_lock lock(listMutex);
  next = firstHook;
  if (next)
    next->previous = this;
  firstHook = this;
}

ForkHook::~ForkHook() {
  std::scoped_lock lock(listMutex);
  (previous ? previous->next : firstHook) = next;
  if (next)
    next->previous = previous;
}

void ForkHook::beforeFork() {
  listMutex.lock();
  for (ForkHook *hook = firstHook; hook; hook = hook->next)
    if (hook->mutex)
      hook->mutex->lock();
}

void ForkHook::afterFork() {
  for (ForkHook *hook = firstHook; hook; hook = hook->next)
    if (hook->mutex)
      hook->mutex->unlock();
  listMutex.unlock();
}

void ForkHook::afterForkInChild() {
  afterFork();
  for (ForkHook *hook = firstHook; hook; hook = hook->next)
    if (hook->inChild)
      hook->inChild();
}

} // namespace stepwell
