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

class Team {
public:
  /// Calls `body` on each of `size` threads, with `machine.thread` set. The first fault ends them
  /// all, and so does a deadlock, which names what each was waiting for.
  static void run(Machine &machine, int64_t size, function_ref<void()> body);

  int64_t size() const { return std::ssize(members); }
  /// Lets the others run until `isReady`. `what` is such as "the barrier".
  void waitUntil(Operation *op, StringRef what, function_ref<bool()> isReady);
  /// Waits until every thread has reached this same op.
  void meet(Operation *barrier);
  /// How often they have all met.
  int64_t countMeetings() const { return meetings; }

private:
  struct Member;

  Team(Machine &machine, function_ref<void()> body);
  ~Team();
  static void start();
  void resume(Member &member);
  void schedule();
  Deadlock describeDeadlock() const;

  Machine &machine;
  function_ref<void()> body;
  std::vector<std::unique_ptr<Member>> members;
  std::exception_ptr failure;
  int64_t meetings = 0;
  /// How many threads wait at each barrier, and how often it has opened.
  std::map<Operation *, std::pair<int64_t, int64_t>> barriers;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_INTERPRETER_TEAM_H
