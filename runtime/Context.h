// A module's globals as one user sees them, and the calls that use them.

#ifndef STEPWELL_RUNTIME_CONTEXT_H
#define STEPWELL_RUNTIME_CONTEXT_H

#include "runtime/Call.h"

namespace stepwell {

class Context {
public:
  /// The three outlive this. A module's first context also loads its weights.
  Status open(Device &device, CallPool &pool, Module &opened);

  /// The function's number is the caller's, and not yet checked.
  Status call(const CallRequest &request);

private:
  Status callWithDynamicGlobals(const ExportedFunction &function, CallRequest request);

  CallPool *calls = nullptr;
  const Module *module = nullptr;
  DeviceBuffer globals;
  std::vector<HostTensor> dynamicGlobals;
  /// Held by a call that uses the globals. That can last long, so fork() does not wait for it.
  std::mutex mutex;
  /// Set in the child of a fork that came in the middle of such a call.
  bool isTorn = false;
  ForkHook forkHook{nullptr, [this] { isTorn = !std::unique_lock(mutex, std::try_to_lock); }};
};

} // namespace stepwell

#endif // STEPWELL_RUNTIME_CONTEXT_H
