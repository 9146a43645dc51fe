#include "simulator/Interpreter/Team.h"

#include "compiler/Dialect/Sw.h"
#include "simulator/Interpreter/Fiber.h"

#include "llvm/ADT/ScopeExit.h"

namespace stepwell::sim {

constexpr int64_t kMostThreads = 4096;

namespace {
/// Unwinds a thread that was waiting when another failed.
struct Cancelled {};
} // namespace

struct Team::Member {
  Fiber fiber;
  Thread thread;
  int callDepth = 0;
  /// While it waits.
  function_ref<bool()> isReady = nullptr;
  Operation *waitsAt = nullptr;
  StringRef waitsFor = {};
};

std::string describeThreads(ArrayRef<int64_t> numbers) {
  constexpr size_t kMostRuns = 4;
  std::string noun = numbers.size() == 1 ? "thread " : "threads ";
  SmallVector<std::string> runs;
  while (!numbers.empty() && runs.size() < kMostRuns) {
    int64_t first = numbers.consume_front(), last = first;
    while (!numbers.empty() && numbers.front() == last + 1)
      last = numbers.consume_front();
    runs.push_back(std::to_string(first) + (last > first ? "-" + std::to_string(last) : ""));
  }
  return noun + llvm::join(runs, ", ") +
         (numbers.empty() ? "" : " and " + std::to_string(numbers.size()) + " more");
}

Team::Team(Machine &machine, function_ref<void()> body) : machine(machine), body(body) {}

Team::~Team() = default;

void Team::start() {
  try {
    if (!failure)
      body();
  } catch (const Cancelled &) {
    assert(failure);
  } catch (...) {
    failure = std::current_exception();
  }
}

void Team::resume(Member &member) {
  machine.thread = member.thread;
  machine.callDepth = member.callDepth;
  member.fiber.resume();
  member.thread = machine.thread;
  member.callDepth = machine.callDepth;
}

void Team::schedule() {
  for (size_t running = members.size(); running > 0;) {
    bool hasMoved = false;
    for (Member &member : members) {
      if (member.fiber.isDone() || (!failure && member.isReady && !member.isReady()))
        continue;
      resume(member);
      hasMoved = true;
      running -= member.fiber.isDone() ? 1 : 0;
    }
    if (!hasMoved)
      failure = std::make_exception_ptr(describeDeadlock());
  }
}

Deadlock Team::describeDeadlock() const {
  llvm::MapVector<std::string, SmallVector<int64_t>, llvm::StringMap<unsigned>> groups;
  Operation *first = nullptr;
  for (const Member &member : members) {
    std::string state = "ended";
    if (!member.fiber.isDone()) {
      state = ("waiting for " + member.waitsFor + " at ").str() +
              describeLocation(member.waitsAt->getLoc());
      first = first ? first : member.waitsAt;
    }
    groups[state].push_back(member.thread.number);
  }
  SmallVector<std::string> parts;
  for (const auto &[state, numbers] : groups)
    parts.push_back(describeThreads(numbers) + " " + state);
  Deadlock fault(Fault::Illegal, "deadlock, with " + llvm::join(parts, "; "));
  fault.op = first;
  return fault;
}

void Team::run(Machine &machine, int64_t size, function_ref<void()> body) {
  if (size > kMostThreads)
    unsupported("at most " + Twine(kMostThreads) + " threads can work together, not " +
                Twine(size));
  Team team(machine, body);
  auto start = [&team] { team.start(); };
  team.members.reserve(size);
  for (int64_t number = 0; number < size; ++number)
    team.members.push_back({Fiber(start), {&team, number}});
  llvm::scope_exit restore([&machine, thread = machine.thread, depth = machine.callDepth] {
    machine.thread = thread;
    machine.callDepth = depth;
  });
  team.schedule();
  if (team.failure)
    std::rethrow_exception(team.failure);
}

void Team::waitUntil(Operation *op, StringRef what, function_ref<bool()> isReady) {
  if (isReady())
    return;
  Member &member = members[machine.thread.number];
  member.isReady = isReady;
  member.waitsAt = op;
  member.waitsFor = what;
  member.fiber.pause();
  member.isReady = nullptr;
  if (failure)
    throw Cancelled();
}

} // namespace stepwell::sim
