#include "simulator/Interpreter/Team.h"

#include "compiler/Dialect/Sw.h"

#include "llvm/ADT/ScopeExit.h"

#include <sys/mman.h>
#include <ucontext.h>

namespace stepwell::sim {

/// Address space only: a thread touches a few pages of it.
constexpr size_t kStackBytes = size_t{4} << 20;
constexpr int64_t kMostThreads = 4096;

namespace {
/// Unwinds a thread that was waiting when another failed.
struct Cancelled {};
} // namespace

struct Team::Member {
  Member()
      : stack(mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0)) {
    if (stack == MAP_FAILED)
      throw Fault(Fault::OutOfMemory, "out of memory for the stacks of a team's threads");
  }
  Member(const Member &) = delete;
  Member &operator=(const Member &) = delete;
  ~Member() { munmap(stack, kStackBytes); }

  void *stack;
  ucontext_t context{};
  ucontext_t scheduler{};
  int64_t number = 0;
  int callDepth = 0;
  bool isDone = false;
  /// While it waits.
  function_ref<bool()> isReady;
  Operation *waitsAt = nullptr;
  StringRef waitsFor;
};

/// `makecontext` passes no pointers.
static constinit thread_local Team *startingTeam = nullptr;

Team::Team(Machine &machine, function_ref<void()> body) : machine(machine), body(body) {}

Team::~Team() = default;

void Team::start() {
  Team &team = *startingTeam;
  Member &member = *team.members[team.machine.thread.number];
  try {
    if (!team.failure)
      team.body();
  } catch (const Cancelled &) {
    assert(team.failure);
  } catch (...) {
    team.failure = std::current_exception();
  }
  member.isDone = true;
}

void Team::resume(Member &member) {
  startingTeam = this;
  machine.thread = {this, member.number};
  machine.callDepth = member.callDepth;
  swapcontext(&member.scheduler, &member.context);
  member.callDepth = machine.callDepth;
}

void Team::schedule() {
  for (int64_t running = size(); running > 0;) {
    bool hasMoved = false;
    for (const std::unique_ptr<Member> &member : members) {
      if (member->isDone || (!failure && member->isReady && !member->isReady()))
        continue;
      resume(*member);
      hasMoved = true;
      running -= member->isDone ? 1 : 0;
    }
    if (!hasMoved)
      failure = std::make_exception_ptr(describeDeadlock());
  }
}

Deadlock Team::describeDeadlock() const {
  llvm::MapVector<std::string, SmallVector<int64_t>, llvm::StringMap<unsigned>> groups;
  Operation *first = nullptr;
  for (const std::unique_ptr<Member> &member : members) {
    std::string state = "ended";
    if (!member->isDone) {
      state = ("waiting for " + member->waitsFor + " at ").str() +
              describeLocation(member->waitsAt->getLoc());
      first = first ? first : member->waitsAt;
    }
    groups[state].push_back(member->number);
  }
  SmallVector<std::string> parts;
  for (const auto &[state, numbers] : groups)
    parts.push_back(
        "thread " + std::to_string(numbers.front()) +
        (numbers.size() > 1 ? " and " + std::to_string(numbers.size() - 1) + " more" : "") + " " +
        state);
  Deadlock fault(Fault::Illegal, "deadlock, with " + llvm::join(parts, "; "));
  fault.op = first;
  return fault;
}

void Team::run(Machine &machine, int64_t size, function_ref<void()> body) {
  if (size > kMostThreads)
    unsupported("at most " + Twine(kMostThreads) + " threads can work together, not " +
                Twine(size));
  Team team(machine, body);
  for (int64_t number = 0; number < size; ++number) {
    Member &member = *team.members.emplace_back(std::make_unique<Member>());
    member.number = number;
    getcontext(&member.context);
    member.context.uc_stack = {.ss_sp = member.stack, .ss_size = kStackBytes};
    member.context.uc_link = &member.scheduler;
    makecontext(&member.context, start, 0);
  }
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
  Member &member = *members[machine.thread.number];
  member.isReady = isReady;
  member.waitsAt = op;
  member.waitsFor = what;
  swapcontext(&member.context, &member.scheduler);
  member.isReady = nullptr;
  if (failure)
    throw Cancelled();
}

void Team::meet(Operation *barrier) {
  auto &[waiting, openings] = barriers[barrier];
  int64_t before = openings;
  if (++waiting == size()) {
    waiting = 0;
    ++openings;
    ++meetings;
  }
  waitUntil(barrier, "the barrier", [&] { return openings != before; });
}

} // namespace stepwell::sim
