// Threads of execution that cooperate, such as the lanes of a workgroup or the cores of an NPU.
//
// Each has a stack of its own, so any step may wait, however deep in loops and calls it is. They
// take turns on the caller's thread, in a fixed order, so a run can be repeated.

#ifndef STEPWELL_SIMULATOR_INTERPRETER_TEAM_H
#define STEPWELL_SIMULATOR_INTERPRETER_TEAM_H

#include "simulator/Interpreter/Machine.h"

namespace stepwell::sim {

struct Deadlock : Fault {
  using Fault::Fault;
};

/// Such as "thread 3" or "threads 0-31, 40". The numbers must rise.
std::string describeThreads(ArrayRef<int64_t> numbers);

class Team {
public:
  /// Calls `body` on each of `size` threads, with `machine.thread` set. The first fault ends them
  /// all, and so does a deadlock, which names what each was waiting for.
  static void run(Machine &machine, int64_t size, function_ref<void()> body);

  /// Lets the others run until `isReady`. `what` is such as "the barrier".
  void waitUntil(Operation *op, StringRef what, function_ref<bool()> isReady);

private:
  struct Member;

  Team(Machine &machine, function_ref<void()> body);
  ~Team();
  void start();
  void resume(Member &member);
  void schedule();
  Deadlock describeDeadlock() const;

  Machine &machine;
  function_ref<void()> body;
  std::vector<Member> members;
  std::exception_ptr failure;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_INTERPRETER_TEAM_H
