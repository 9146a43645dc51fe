// A stack of its own for a function, which may then pause and be resumed.

#ifndef STEPWELL_SIMULATOR_INTERPRETER_FIBER_H
#define STEPWELL_SIMULATOR_INTERPRETER_FIBER_H

#include "llvm/ADT/STLFunctionalExtras.h"

#include <memory>

namespace stepwell::sim {

class Fiber {
public:
  /// `body` starts at the first `resume`, and must not throw. Once it has started, it must end
  /// before this does.
  explicit Fiber(llvm::function_ref<void()> body);
  Fiber(Fiber &&) noexcept;
  ~Fiber();

  /// Returns when the body pauses or ends.
  void resume();
  /// For the body to call.
  void pause();
  bool isDone() const;

  struct Stack;

private:
  std::unique_ptr<Stack> stack;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_INTERPRETER_FIBER_H
