#include "simulator/Npu/Npu.h"

#include "compiler/Dialect/Aie/Aie.h"
#include "simulator/Npu/Cores.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/SaveAndRestore.h"

namespace stepwell::sim::npu {

SmallVector<Operation *> listSequences(Operation *device) {
  auto isOfController = [](Operation *op) {
    return WalkResult(failure(isa<aie::AiexDialect>(op->getDialect())));
  };
  SmallVector<Operation *> sequences;
  for (Operation &op : device->getRegion(0).front())
    if (isa<aie::RuntimeSequenceOp>(op) ||
        (isa<func::FuncOp>(op) && op.walk(isOfController).wasInterrupted()))
      sequences.push_back(&op);
  return sequences;
}

StringRef getSequenceName(Operation *sequence) {
  if (auto function = dyn_cast<func::FuncOp>(sequence))
    return function.getName();
  return cast<aie::RuntimeSequenceOp>(sequence).getLabel().value_or("sequence");
}

static void checkArguments(Region &body, ArrayRef<Datum> arguments) {
  if (body.getNumArguments() != arguments.size())
    illegal("the sequence takes " + Twine(body.getNumArguments()) + " arguments, but is given " +
            Twine(arguments.size()));
  for (auto [type, given] : llvm::zip_equal(body.getArgumentTypes(), arguments))
    if (auto memref = dyn_cast<MemRefType>(type); memref && given.array.buffer) {
      given.array.checkShape(memref);
      if (given.array.element.stride() != Element::in(type).stride())
        illegal("the sequence takes " + formatType(type) + ", but is given elements of " +
                formatType(given.array.element.type));
    }
}

static void runToEnd(Design &design, Process &controller) {
  // An event takes about as long to simulate as this many ops.
  constexpr uint64_t kStepsPerEvent = 50;
  uint64_t idleEvents = 0;
  for (int64_t hostBytes = 0; !controller.isDone();) {
    if (!design.scheduler.runNext())
      refuse(controller.thread.op, "deadlock: " + explainWaits(controller));
    idleEvents =
        std::exchange(hostBytes, design.hostBytes) == design.hostBytes ? idleEvents + 1 : 0;
    if (idleEvents <= controller.options.stepLimit / kStepsPerEvent)
      continue;
    Fault fault(Fault::OutOfSteps,
                "the array is busy, but has long moved nothing to or from the host; if that is no "
                "deadlock, raise --step_limit: " +
                    explainWaits(controller));
    fault.op = controller.thread.op;
    throw std::move(fault);
  }
}

/// On the chip, cores start when the design is loaded, long before its sequence. Only a sequence
/// that writes to tiles can tell, so the others' estimates overlap the two.
static void startUp(Design &design, Operation *sequence) {
  // A core that polls never comes to rest.
  constexpr int64_t kMostEvents = 10000;
  auto writesToTile = [](Operation *op) {
    return WalkResult(failure(
        isa<aie::RtpWriteOp, aie::Write32Op, aie::MaskWrite32Op, aie::BlockWriteOp, aie::SetLockOp>(
            op)));
  };
  if (!sequence->walk(writesToTile).wasInterrupted())
    return;
  for (int64_t events = 0; events < kMostEvents && design.scheduler.runNext();)
    ++events;
}

static void warnOfUnfinishedResults(Design &design) {
  for (auto &[place, tile] : design.tiles)
    for (auto &[key, channel] : tile.channels)
      if (std::optional<std::string> progress = channel.describeProgress();
          progress && tile.isShim() && !channel.senders.empty())
        design.context.warn("the sequence ends before its results are in: " + channel.describe() +
                            " has received " + *progress);
}

static void addCounters(Design &design, std::deque<Process> &processes) {
  Counters &counters = design.context.counters;
  int64_t cycles = design.scheduler.now;
  int64_t coresUsed = 0;
  for (Process &process : processes) {
    process.stop();
    coresUsed += process.hasWorked ? 1 : 0;
  }
  counters.cycles += cycles;
  counters.microseconds += static_cast<double>(cycles) / (1000 * design.chip.gigahertz);
  counters.coreCycles += static_cast<double>(cycles * design.chip.countCores());
  counters.coresUsed = std::max(counters.coresUsed, coresUsed);
  counters.hostBytes += design.hostBytes;
  for (auto &[place, tile] : design.tiles) {
    TileCounters &sum = counters.tiles[place];
    sum.coreBusy += tile.counters.coreBusy;
    sum.coreStalls += tile.counters.coreStalls;
    sum.dmaLockStalls += tile.counters.dmaLockStalls;
    sum.dmaStreamStalls += tile.counters.dmaStreamStalls;
  }
}

/// With timing alone, no word has reached them.
static void forgetResults(Design &design, ArrayRef<Datum> arguments) {
  for (const Datum &argument : arguments)
    if (const Array &array = argument.array; design.writtenOnHost.contains(array.buffer.get()))
      std::memset(array.buffer->undefined + array.origin + array.element.bytesFor(array.offset),
                  0xFF, array.element.bytesFor(array.count()));
}

static void run(Machine &machine, Context &context, Operation *sequence,
                ArrayRef<Datum> arguments) {
  checkArguments(sequence->getRegion(0), arguments);
  if (context.settings.isTimingOnly)
    context.whyUnknown = "only the timing was simulated";
  Design design(sequence->getParentOp(), context);
  DesignTranslator translator(design);
  Program program(machine.program.module);
  program.extension = &translator;
  Options options{.stepLimit = machine.options.stepLimit,
                  .noiseSeed = machine.options.noiseSeed,
                  .npu = &context,
                  .supply = machine.options.supply,
                  .print = machine.options.print};
  std::deque<Process> processes;
  for (auto &[place, tile] : design.tiles) {
    if (!tile.core)
      continue;
    Region &body = tile.core->getRegion(0);
    if (llvm::hasNItemsOrMore(body.getOps(), 2))
      translator.load(processes.emplace_back(design, &tile, program, options), body);
    else if (tile.core->hasAttr("elf_file"))
      refuse(tile.core, "this core's program is only in its elf_file, which cannot be simulated");
  }
  Process &controller = processes.emplace_back(design, nullptr, program, options);
  controller.arguments = arguments;
  translator.load(controller, sequence->getRegion(0));

  // A run that fails still has a timeline, which may show why.
  llvm::scope_exit finish([&] {
    addCounters(design, processes);
    for (const Process &process : processes)
      if (machine.firstPoison.empty())
        machine.firstPoison = process.firstPoison;
  });
  for (Process &process : llvm::drop_end(processes))
    process.start();
  startUp(design, sequence);
  controller.start();
  runToEnd(design, controller);
  warnOfUnfinishedResults(design);
  if (context.settings.isTimingOnly)
    forgetResults(design, arguments);
}

void runDesign(Machine &machine, Operation *sequence, ArrayRef<Datum> arguments) {
  Context defaults;
  Context &context = machine.options.npu ? *machine.options.npu : defaults;
  llvm::SaveAndRestore<AccessObserver *> unobserved(AccessObserver::current, nullptr);
  try {
    run(machine, context, sequence, arguments);
  } catch (Fault &fault) {
    if (!fault.op)
      fault.op = sequence;
    if (fault.kind == Fault::Undefined && !context.whyUnknown.empty())
      fault.message += "; values are unknown, since " + context.whyUnknown;
    throw;
  }
}

} // namespace stepwell::sim::npu
