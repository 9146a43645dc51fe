#include "simulator/Gpu/Workgroup.h"

#include "compiler/Dialect/Sw.h"
#include "simulator/Interpreter/Iterations.h"
#include "simulator/Interpreter/Team.h"

#include "llvm/Support/SaveAndRestore.h"

namespace stepwell::sim {

static constinit thread_local Workgroup *running = nullptr;

GpuChip findChip(const Machine &machine, Operation *op) {
  sw::TargetAttr target = getTarget(op);
  if (!target || !isGpu(target))
    target = cast_if_present<sw::TargetAttr>(machine.options.gpu);
  GpuChip chip = target ? getGpuChip(target) : GpuChip();
  // A chip that promises no size has subgroups all the same.
  if (chip.subgroup <= 1)
    chip.subgroup = 32;
  return chip;
}

Workgroup *Workgroup::find() { return running; }

Workgroup &Workgroup::get() {
  if (!running)
    unsupported("nothing says how this kernel is launched");
  return *running;
}

/// A launch whose threads do not cooperate may have any number of them.
static int64_t countTeam(const LaunchShape &shape) {
  constexpr int64_t kMostThreads = 4096;
  if (shape.checksLimits && countElements(shape.size) > shape.chip.threads)
    illegal("a workgroup of " + formatShape(shape.size) + " has more than the " +
            Twine(shape.chip.threads) + " threads that " + shape.chip.name + " allows");
  int64_t threads = shape.doThreadsCooperate ? countElements(shape.size) : 0;
  if (threads > kMostThreads)
    unsupported("at most " + Twine(kMostThreads) + " threads can work together, not " +
                Twine(threads));
  return threads;
}

Workgroup::Workgroup(Machine &machine, const LaunchShape &shape, ArrayRef<int64_t> id,
                     bool findsRaces)
    : machine(machine), shape(shape), id(id), threads(countTeam(shape)), order(threads),
      counters(machine.options.counters ? *machine.options.counters : unread),
      findsRaces(findsRaces), birth(++watch::clock), frames(threads), isHeld(threads) {
  if (machine.options.counters)
    traffic.emplace(shape.chip, counters);
}

/// Threads that skip a barrier race before the others are seen to wait in vain. So after a race the
/// workgroup runs again, unwatched, to see whether that was the cause.
void Workgroup::run(Machine &machine, const LaunchShape &shape, ArrayRef<int64_t> id,
                    function_ref<void()> body) {
  if (running)
    unsupported("a kernel cannot launch another");
  try {
    Workgroup(machine, shape, id, /*findsRaces=*/true).runThreads(body);
  } catch (const Race &race) {
    try {
      Workgroup(machine, shape, id, /*findsRaces=*/false).runThreads(body);
    } catch (const Deadlock &) {
      throw;
    } catch (const Fault &) {
      throw race; // NOLINT(bugprone-exception-copy-constructor-throws)
    }
    throw;
  }
}

std::string Workgroup::describeThread(int64_t number) const {
  int64_t width = shape.chip.subgroup;
  return ("thread " + Twine(number) + " (lane " + Twine(number % width) + " of subgroup " +
          Twine(number / width) + ") of workgroup " + formatIndices(id))
      .str();
}

void Workgroup::runThreads(function_ref<void()> body) {
  llvm::SaveAndRestore within(running, this);
  llvm::SaveAndRestore<AccessObserver *> watching(current, threads > 0 || traffic ? this : nullptr);
  llvm::SaveAndRestore host(machine.thread);
  std::optional<llvm::SaveAndRestore<uint64_t>> forgotten;
  if (machine.options.limitsEachWorkgroup)
    forgotten.emplace(machine.steps);
  auto runOne = [&] {
    try {
      body();
    } catch (Race &race) {
      race.message += ", in workgroup " + formatIndices(id);
      throw;
    } catch (Deadlock &) {
      throw;
    } catch (Fault &fault) {
      if (fault.kind == Fault::Illegal || fault.kind == Fault::Undefined)
        fault.message += ", in " + describeThread(thread());
      throw;
    }
  };
  if (shape.doThreadsCooperate) {
    try {
      Team::run(machine, threads, runOne);
    } catch (Deadlock &deadlock) {
      deadlock.message += ", in workgroup " + formatIndices(id);
      if (waitingForSubgroups > 0) {
        deadlock.kind = Fault::Unsupported;
        deadlock.message.insert(0, "only some lanes of a subgroup reach an exchange, which the "
                                   "simulator cannot run: ");
      } else if (llvm::any_of(arrivals, [&](const auto &waiting) {
                   return waiting.second > 0 && std::get<2>(waiting.first) == 0;
                 })) {
        deadlock.message.insert(0, "divergent barrier: ");
      }
      throw;
    }
  } else {
    auto runAt = [&](ArrayRef<int64_t> at) {
      machine.thread = {.number = at[0] + shape.size[0] * (at[1] + shape.size[1] * at[2])};
      runOne();
    };
    runInParallel(machine, shape.size, "thread", runAt, /*maySample=*/false);
  }
  if (uninitialisedRead && machine.options.refusesUninitialised)
    throw *uninitialisedRead; // NOLINT(bugprone-exception-copy-constructor-throws)
  if (traffic)
    traffic->flush();
  ++counters.workgroups;
  counters.sharedBytes = std::max(counters.sharedBytes, sharedBytes);
}

Sizes Workgroup::getThreadId() const {
  const Sizes &size = shape.size;
  return {thread() % size[0], thread() / size[0] % size[1], thread() / size[0] / size[1]};
}

Array Workgroup::allocateShared(const void *key, function_ref<Array()> allocate) {
  Array &array = shared[key];
  if (!array.buffer) {
    array = allocate();
    array.buffer->isPerWorkgroup = true;
    sharedBytes += array.buffer->size;
    if (shape.checksLimits && sharedBytes > shape.chip.sharedBytes)
      illegal("the kernel needs " + Twine(sharedBytes) + " bytes of shared memory, but " +
              shape.chip.name + " has " + Twine(shape.chip.sharedBytes));
    if (threads > 0)
      detectors.emplace_back(order, array);
  }
  return array;
}

Array Workgroup::getDynamicShared(MLIRContext *context) {
  return allocateShared(&shape, [&] {
    return Array::allocate(Element::of(IntegerType::get(context, 8)), shape.dynamicSharedBytes);
  });
}

void Workgroup::waitUntil(StringRef what, function_ref<bool()> isReady) {
  machine.thread.team->waitUntil(machine.thread.op, what, isReady);
}

void Workgroup::meet(Operation *barrier) {
  int64_t &waiting = arrivals[{barrier, 0, 0}];
  Thread &first = firstAtBarrier[barrier];
  if (waiting == 0)
    first = machine.thread;
  if (first.trip != machine.thread.trip)
    throw Deadlock(Fault::Illegal, "threads " + std::to_string(first.number) + " and " +
                                       std::to_string(thread()) +
                                       " reach it in different trips of a loop");
  uint8_t &held = isHeld[thread()] = 1;
  if (++waiting == threads) {
    waiting = 0;
    llvm::fill(isHeld, 0);
    order.meet();
    ++counters.barriers;
    if (traffic)
      traffic->flush();
  }
  waitUntil("the barrier", [&] { return held == 0; });
}

void Workgroup::gather(Frame &frame, int64_t width,
                       function_ref<void(Lanes, int64_t)> instruction) {
  int64_t first = thread() - thread() % width, count = std::min(width, threads - first);
  int64_t &waiting = arrivals[{machine.thread.op, first, count}];
  frames[thread()] = &frame;
  uint8_t &held = isHeld[thread()] = 1;
  if (++waiting == count) {
    waiting = 0;
    instruction(Lanes(frames).slice(first, count), first);
    std::fill_n(&isHeld[first], count, 0);
  }
  waitUntil(width > shape.chip.subgroup ? "other subgroups" : "the rest of the subgroup",
            [&] { return held == 0; });
}

void Workgroup::gatherAll(Frame &frame, int64_t width,
                          function_ref<void(Lanes, int64_t)> instruction) {
  if (int64_t left = threads - (thread() - thread() % width); left < width)
    illegal("it needs " + Twine(width) + " lanes, but the workgroup has only " + Twine(left) +
            " for it");
  gather(frame, width, instruction);
}

void Workgroup::gatherSubgroup(Frame &frame, function_ref<void(Lanes, int64_t)> instruction) {
  ++waitingForSubgroups;
  gather(frame, shape.chip.subgroup, instruction);
  --waitingForSubgroups;
}

void Workgroup::issue(const Issuer &given, function_ref<void()> accesses) {
  llvm::SaveAndRestore as(issuer, &given);
  // If it throws, the fault is that thread's.
  int64_t caller = std::exchange(machine.thread.number, given.thread);
  accesses();
  machine.thread.number = caller;
}

void Workgroup::note(const Array &array, int64_t firstBit, int64_t step, int64_t count,
                     bool isWrite) {
  // Such a value is a fault only where it is used. This tells where it came from.
  if (machine.options.refusesUninitialised && !isWrite && !array.buffer->races &&
      machine.firstPoison.empty() && array.buffer->undefined[firstBit / 8] == 0xFF)
    machine.notePoison(machine.thread.op,
                       ("uninitialised memory is read in " + describeThread(thread())).c_str());
  if (!array.buffer->races && (!traffic || array.buffer->birth >= birth))
    return;
  int64_t stride = array.element.stride();
  if (step == 1)
    return noteRun(array, firstBit, count * stride, isWrite);
  for (int64_t i = 0; i < count; ++i)
    noteRun(array, firstBit + i * step * stride, stride, isWrite);
}

void Workgroup::noteRun(const Array &array, int64_t firstBit, int64_t bits, bool isWrite) {
  int64_t firstByte = firstBit / 8, bytes = (firstBit + bits + 7) / 8 - firstByte;
  RaceDetector *races = array.buffer->races;
  if (traffic) {
    Traffic::Run run = {array.buffer.get(), firstByte, bytes, races != nullptr, isWrite};
    issuer && issuer->isBulk ? traffic->addInBulk(run) : traffic->addByLane(machine.thread, run);
  }
  if (!races || !findsRaces)
    return;
  SharedAccess access = {.op = machine.thread.op,
                         .moment = issuer && issuer->end ? *issuer->end : order.now(thread()),
                         .thread = static_cast<int16_t>(thread()),
                         .threads = static_cast<int16_t>(issuer ? issuer->threads : 1),
                         .kind = isAtomic() ? SharedAccess::Atomic
                                 : isWrite  ? SharedAccess::Write
                                            : SharedAccess::Read,
                         .needsProxyFence = issuer && issuer->isBulk};
  races->note(access, firstByte, bytes);
  if (access.kind != SharedAccess::Read || uninitialisedRead)
    return;
  if (std::optional<int64_t> element = races->findUnwritten(firstByte, bytes)) {
    uninitialisedRead.emplace(Fault::Undefined,
                              "uninitialised shared memory: nothing has written element " +
                                  std::to_string(*element) + ", which is read in " +
                                  describeThread(thread()));
    uninitialisedRead->op = access.op;
    machine.notePoison(access.op, uninitialisedRead->what());
  }
}

} // namespace stepwell::sim
