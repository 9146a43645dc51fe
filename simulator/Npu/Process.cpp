#include "simulator/Npu/Process.h"

#include "llvm/Support/SaveAndRestore.h"

namespace stepwell::sim::npu {
namespace {
/// Unwinds the stack of a process that the run has outlived.
struct Stopped {};
} // namespace

Process::Process(Design &design, Tile *tile, Program &program, const Options &options)
    : Machine(program, options), design(design), tile(tile) {
  if (!tile)
    return;
  for (FifoEnd &end : tile->fifoEnds) {
    if (end.toRelease)
      end.toRelease->releasers.insert(this);
    for (const Array &object : end.objects)
      objects.try_emplace(object.buffer.get(), &end);
  }
}

Process::~Process() {
  isStopping = true;
  if (hasStarted && !fiber.isDone())
    fiber.resume();
}

void Process::start() { design.scheduler.wake(*this); }

void Process::stop() {
  if (hasStarted && !isDone() && !reason)
    addSpan("run");
}

void Process::runBody() {
  try {
    function.call(*this, std::move(arguments));
    spend();
    addSpan("run");
  } catch (const Stopped &) {
    return;
  } catch (...) {
    failure = std::current_exception();
  }
}

void Process::step() {
  if (fiber.isDone())
    return;
  // So the limit stops an endless loop, but no long run.
  if (std::exchange(hostBytesSeen, design.hostBytes) != design.hostBytes)
    steps = 0;
  llvm::SaveAndRestore<AccessObserver *> observer(AccessObserver::current,
                                                  objects.empty() ? nullptr : this);
  hasStarted = true;
  fiber.resume();
  if (failure)
    std::rethrow_exception(failure);
}

void Process::pause() {
  fiber.pause();
  if (isStopping)
    throw Stopped();
}

void Process::addSpan(StringRef name) {
  if (design.isTracing())
    design.addSpan(tile, tile ? "core" : "sequence", name.str(), spanStart);
  spanStart = design.scheduler.now;
}

void Process::spend(int64_t cycles) {
  // Minutes on the chip, whose driver gives up after two seconds.
  constexpr double kForEver = 1e12;
  Work done = std::exchange(work, Work());
  if (done.getCycles() > kForEver)
    spin();
  cycles += static_cast<int64_t>(std::ceil(done.getCycles()));
  hasWorked |= done.accesses > 0;
  if (cycles == 0)
    return;
  design.scheduler.wake(*this, cycles);
  pause();
  if (tile)
    tile->counters.coreBusy += cycles;
  design.context.counters.macs += done.macs;
  design.context.counters.macCycles += done.macCycles;
}

void Process::spendIfLong() {
  constexpr double kLong = 1024;
  if (work.getCycles() > kLong)
    spend();
}

void Process::waitUntil(function_ref<bool()> isReady, function_ref<Wait()> why, StringRef label) {
  if (isReady())
    return;
  addSpan("run");
  reason = why;
  do
    pause();
  while (!isReady());
  reason = nullptr;
  if (tile)
    tile->counters.coreStalls += design.scheduler.now - spanStart;
  addSpan(design.isTracing() ? ("wait for " + label).str() : "");
}

void Process::spin() {
  while (true)
    waitUntil([] { return false; }, [] { return Wait{"the end of an endless loop"}; }, "");
}

void Process::acquire(Lock &lock, int64_t amount, bool isExact) {
  spend(kLockCycles);
  waitUntil([&] { return lock.tryAcquire(amount, isExact, *this); },
            [&] { return lock.explain(amount, isExact); }, lock.name);
}

void Process::acquire(FifoEnd &end, int64_t count) {
  int64_t depth = std::ssize(end.objects);
  if (count > depth)
    illegal("deadlock: " + tile->describe() + " waits to hold " + Twine(count) + " objects of " +
            end.name + ", but its end has a depth of " + Twine(depth));
  if (count > end.held && end.toAcquire)
    acquire(*end.toAcquire, count - end.held, /*isExact=*/false);
  for (; end.held < count; ++end.held)
    ++objects[end.objects[(end.first + end.held) % depth].buffer.get()].holds;
}

void Process::release(FifoEnd &end, int64_t count) {
  if (count > end.held)
    illegal(tile->describe() + " releases " + Twine(count) + " of the objects of " + end.name +
            ", but holds " + Twine(end.held));
  spend(kLockCycles);
  if (end.toRelease)
    end.toRelease->release(count, thread.op);
  for (; count > 0; --count, --end.held) {
    --objects[end.objects[end.first].buffer.get()].holds;
    end.first = (end.first + 1) % std::ssize(end.objects);
  }
}

void Process::note(const Array &array, int64_t, int64_t, int64_t, bool isWrite) {
  auto found = objects.find(array.buffer.get());
  if (found != objects.end() && found->second.holds == 0) [[unlikely]]
    illegal(tile->describe() + (isWrite ? " writes" : " reads") + " an object of " +
            found->second.end->name + " that is not held: it has been released");
}

Actor::Wait Process::explain() const {
  std::string who = tile ? tile->describe() : "the sequence";
  if (isDone())
    return {who + " has ended" + (tile ? " (" + locate(tile->core) + ")" : "")};
  if (tile && thread.op)
    who += ", at " + locate(thread.op) + ",";
  if (!reason)
    return {who + " is still running"};
  Wait wait = reason();
  return {who + " waits for " + wait.text, wait.causes};
}

} // namespace stepwell::sim::npu
