// `swapcontext` makes a system call, and a kernel's lanes switch at every shuffle. So it only
// enters a new stack, which is kept for later fibers, and `_longjmp` does all other switches.

#include "simulator/Interpreter/Fiber.h"

#include "simulator/Interpreter/Fault.h"

#include <csetjmp>
#include <sys/mman.h>
#include <ucontext.h>

/// Under `_FORTIFY_SOURCE` the usual name is a variant that refuses to leave the current stack.
extern "C" [[noreturn]] void jumpUnchecked(jmp_buf, int) __asm__("_longjmp");

namespace stepwell::sim {

/// Address space only: a fiber touches a few pages of it.
constexpr size_t kStackBytes = size_t{4} << 20;

[[gnu::noinline]] static void switchStacks(jmp_buf from, jmp_buf to) {
  if (_setjmp(from) == 0)
    jumpUnchecked(to, 1);
}

struct Fiber::Stack {
  Stack();
  Stack(const Stack &) = delete;
  Stack &operator=(const Stack &) = delete;
  ~Stack() { munmap(memory, kStackBytes); }

  void *memory;
  jmp_buf inside = {};
  jmp_buf outside = {};
  /// Null once it has ended.
  function_ref<void()> body;
};

/// `makecontext` passes no pointers.
static constinit thread_local Fiber::Stack *newStack = nullptr;
static thread_local std::vector<std::unique_ptr<Fiber::Stack>> idleStacks;

static void serveBodies() {
  for (Fiber::Stack &stack = *newStack;; stack.body = nullptr) {
    switchStacks(stack.inside, stack.outside);
    stack.body();
  }
}

Fiber::Stack::Stack()
    : memory(mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0)) {
  if (memory == MAP_FAILED)
    throw Fault(Fault::OutOfMemory, "out of memory for the stacks of a team's threads");
  // Tops that all lay at multiples of a page would compete for a few sets of the cache.
  size_t stagger = reinterpret_cast<uintptr_t>(memory) / kStackBytes % 61 * 320;
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = memory, .ss_size = kStackBytes - stagger};
  makecontext(&context, serveBodies, 0);
  newStack = this;
  if (_setjmp(outside) == 0)
    setcontext(&context);
}

Fiber::Fiber(function_ref<void()> body) {
  if (idleStacks.empty()) {
    stack = std::make_unique<Stack>();
  } else {
    stack = std::move(idleStacks.back());
    idleStacks.pop_back();
  }
  stack->body = body;
}

Fiber::Fiber(Fiber &&) noexcept = default;

Fiber::~Fiber() {
  if (stack)
    idleStacks.push_back(std::move(stack));
}

void Fiber::resume() { switchStacks(stack->outside, stack->inside); }

void Fiber::pause() { switchStacks(stack->inside, stack->outside); }

bool Fiber::isDone() const { return !stack->body; }

} // namespace stepwell::sim
