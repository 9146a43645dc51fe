#include "simulator/Npu/Cores.h"

#include "compiler/Dialect/Aie/Aie.h"
#include "simulator/Npu/Kernels.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/Support/SaveAndRestore.h"

namespace stepwell::sim::npu {

/// The value of an `aie.lock` is this plus its place in the design. Lower ones are the numbers that
/// the hardware has for the locks around a core.
constexpr int64_t kFirstLockHandle = int64_t{1} << 32;

static Lock &findLock(Process &process, int64_t number, Operation *op) {
  Design &design = process.design;
  if (number >= kFirstLockHandle && number - kFirstLockHandle < std::ssize(design.locks))
    return design.locks[number - kFirstLockHandle];
  // South, west, north, and its own.
  constexpr Place kSteps[] = {{0, -1}, {-1, 0}, {0, 1}, {0, 0}};
  Tile &own = *process.tile;
  if (number < 0 || number >= std::ssize(kSteps) * own.limits.locks)
    refuse(op, "a core numbers its locks from 0 to " +
                   Twine(std::ssize(kSteps) * own.limits.locks - 1) + ", but this is " +
                   Twine(number));
  auto [east, north] = kSteps[number / own.limits.locks];
  Tile &tile = design.getTile(own.column + east, own.row + north, op);
  if (!own.reaches(tile))
    refuse(op, own.describe() + " cannot reach the locks of " + tile.describe());
  return design.getLock(tile, number % own.limits.locks, op);
}

static void translateUseLock(Translator &t, Process &loading, aie::UseLockOp op) {
  bool releases = op.getAction() == "Release";
  if (std::optional<int64_t> number = getConstantIntValue(op.getLock()); number && releases)
    findLock(loading, *number, op).releasers.insert(&loading);
  else if (releases && loading.design.lockOf.contains(op.getLock()))
    loading.design.getLock(op.getLock(), op).releasers.insert(&loading);
  t.emit([op, releases, isExact = op.getAction() == "Acquire", number = t.index(op.getLock()),
          amount = t.index(aie::getNumbers(op).front())](Frame &f) {
    Process &process = Process::of(f);
    Lock &lock = findLock(process, f[number], op);
    if (f[amount] < 0 || f[amount] > kLargestLockValue)
      illegal("the amount is " + Twine(f[amount]) + ", but a lock holds 0 to " +
              Twine(kLargestLockValue));
    if (!releases)
      return process.acquire(lock, f[amount], isExact);
    process.spend(kLockCycles);
    lock.releasers.insert(&process);
    lock.release(f[amount], op);
  });
}

namespace {

/// Cores may share a function, so the end that an op names depends on who runs it.
struct EndName {
  template <typename Op>
  explicit EndName(Op op) : name("@" + op.getFifo().str()), isProducer(op.getPort() == "Produce") {}

  FifoEnd &find(Frame &frame) const {
    for (FifoEnd &end : Process::of(frame).tile->fifoEnds)
      if (end.isProducer == isProducer && end.name == name)
        return end;
    illegal("this core has no such end of " + name);
  }

  std::string name;
  bool isProducer;
};

} // namespace

/// A subview is an array with nothing but an offset, which is the place of its first object.
static void translateAcquire(Translator &t, aie::AcquireOp op) {
  t.emit([name = EndName(op), count = int64_t{op.getCount()}, to = t.slots(op.getResults()),
          isSubview = op.getNumResults() == 1 && isa<aie::SubviewType>(op.getType(0))](Frame &f) {
    FifoEnd &end = name.find(f);
    Process::of(f).acquire(end, count);
    if (isSubview)
      f[to.front().array].offset = end.first;
    else
      for (auto [i, slot] : llvm::enumerate(to))
        f[slot.array] = end.objects[(end.first + i) % end.objects.size()];
  });
}

void DesignTranslator::translateCoreOp(Translator &t, Operation *op) {
  if (op->getParentOfType<scf::ForallOp>() || op->getParentOfType<scf::ParallelOp>())
    unsupported("a core cannot wait inside a parallel loop; write it as 'scf.for'");
  if (auto use = dyn_cast<aie::UseLockOp>(op)) {
    translateUseLock(t, *loading, use);
  } else if (auto acquire = dyn_cast<aie::AcquireOp>(op)) {
    translateAcquire(t, acquire);
  } else if (auto access = dyn_cast<aie::AccessOp>(op)) {
    t.emit([name = EndName(access.getSubview().getDefiningOp<aie::AcquireOp>()),
            index = access.getIndex(), from = t.array(access.getSubview()),
            to = t.array(access)](Frame &f) {
      const FifoEnd &end = name.find(f);
      f[to] = end.objects[(f[from].offset + index) % end.objects.size()];
    });
  } else if (auto release = dyn_cast<aie::ReleaseOp>(op)) {
    t.emit([name = EndName(release), count = int64_t{release.getCount()}](Frame &f) {
      Process::of(f).release(name.find(f), count);
    });
  } else if (!isa<aie::EventOp>(op)) {
    unsupported("a core cannot run this op");
  }
}

static bool isNest(Operation *op) {
  return isa<LoopLikeOpInterface, linalg::LinalgOp, memref::CopyOp>(op);
}

bool DesignTranslator::isPlain(Operation *op) {
  return op && !op->hasTrait<OpTrait::IsTerminator>() && !isNest(op) && costs.findFixedWork(op);
}

static void emitWork(Translator &t, const Work &work) {
  if (work.getCycles() > 0)
    t.emit([work](Frame &f) { Process::of(f).add(work); });
}

/// The interpreter's own checks of a parallel loop must not see another core's writes.
static bool mayPause(Operation *op) {
  for (; op; op = op->getParentOp())
    if (isa<scf::ForallOp, scf::ParallelOp>(op))
      return false;
  return true;
}

/// Its time passes first, so a nest that outlasts the run is never begun.
void DesignTranslator::emitNest(Translator &t, Operation *op, const Work &work) {
  t.emit([work, pauses = mayPause(op->getParentOp())](Frame &f) {
    Process &process = Process::of(f);
    if (pauses)
      process.spend();
    process.add(work);
    if (pauses)
      process.spend();
  });
  // A scalar that it gives might steer the program.
  if (design.context.settings.isTimingOnly
          ? llvm::all_of(op->getResultTypes(), llvm::IsaPred<VectorType>)
          : op->getNumResults() == 0 && isMemoryEffectFree(op))
    return;
  llvm::SaveAndRestore paid(isFree, true);
  t.emit(t.single(op));
}

void DesignTranslator::emitWorkOfRun(Translator &t, Operation *first) {
  Work sum;
  for (Operation *op = first; isPlain(op); op = op->getNextNode())
    sum += *costs.findFixedWork(op);
  emitWork(t, sum);
}

/// For a `linalg` op or a copy whose sizes are dynamic.
void DesignTranslator::emitWorkOfShapes(Translator &t, Operation *op) {
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  t.emit([work = costs.getPointWork(op), operands = t.slots(op->getOperands()),
          toLoops = structured ? structured.getShapesToLoopsMap() : AffineMap()](Frame &f) {
    Sizes sizes;
    for (const Slot &slot : ArrayRef(operands).take_front(toLoops ? operands.size() : 1))
      if (slot.isArray)
        sizes.append(f[slot.array].sizes);
    if (toLoops)
      sizes = Sizes(toLoops.compose(sizes));
    Process::of(f).add(work * static_cast<double>(countElements(sizes)));
  });
}

void DesignTranslator::beginBlock(Translator &t, Block &block) {
  if (isFree)
    return;
  if (llvm::hasSingleElement(block) && block.getNumSuccessors() == 1 &&
      block.getSuccessor(0) == &block)
    return t.emit([](Frame &f) { Process::of(f).spin(); });
  t.emit([work = CostModel::getEntryWork(block), pauses = mayPause(block.getParentOp())](Frame &f) {
    Process::of(f).add(work);
    if (pauses)
      Process::of(f).spendIfLong();
  });
}

bool DesignTranslator::translate(Translator &t, Operation *op) {
  if (op->getName().getDialectNamespace().starts_with("aie")) {
    loading->tile ? translateCoreOp(t, op) : sequence.translate(t, *loading, op);
    return true;
  }
  if (isa<memref::DeallocOp, memref::ReallocOp>(op))
    t.emit([from = t.array(op->getOperand(0))](Frame &f) {
      if (!f[from].buffer->madeBy || !Process::of(f).tile)
        illegal("a buffer that a DMA may use cannot be freed");
    });
  if (isFree)
    return false;
  if (isa<func::CallOp>(op))
    return translateKernelCall(t, design, op);
  std::optional<Work> work = costs.findFixedWork(op);
  if (work && isNest(op)) {
    emitNest(t, op, *work);
    return true;
  }
  bool isShaped = isa<linalg::LinalgOp, memref::CopyOp>(op);
  if (isShaped)
    emitWorkOfShapes(t, op);
  else if (!work)
    emitWork(t, CostModel::getEntryWork(op));
  else if (!isPlain(op->getPrevNode()))
    emitWorkOfRun(t, op);
  if (op->getNumRegions() == 0 || (!work && !isShaped))
    return false;
  llvm::SaveAndRestore paid(isFree, true);
  t.emit(t.single(op));
  return true;
}

void DesignTranslator::capture(Translator &t, Process &process, Value value,
                               std::vector<Code> &prologue) {
  if (!captured.insert(value).second)
    return;
  auto pass = [&](Datum datum, const Tile *home, StringRef what) {
    if (home && process.tile && !process.tile->reaches(*home))
      refuse(process.tile->core,
             process.tile->describe() + " cannot reach " + what + " of " + home->describe() +
                 ", which is declared at " + locate(value.getDefiningOp()) +
                 "; it reaches its own, and the cores' to the south, west and north");
    process.function.arguments.push_back(t.slot(value));
    process.arguments.push_back(std::move(datum));
  };
  if (auto buffer = design.buffers.find(value); buffer != design.buffers.end())
    return pass({.array = buffer->second.array}, buffer->second.tile, "a buffer");
  if (auto lock = design.lockOf.find(value); lock != design.lockOf.end())
    return pass({.cells = {{kFirstLockHandle + lock->second}}}, &design.locks[lock->second].tile,
                "a lock");
  if (design.tileOf.contains(value))
    return;
  Operation *op = value.getDefiningOp();
  if (!op || op->getNumRegions() > 0 || !isMemoryEffectFree(op))
    refuse(op ? op : design.device, "a core or a sequence cannot use the result of this op");
  for (Value operand : op->getOperands())
    capture(t, process, operand, prologue);
  prologue.push_back(t.single(op));
}

void DesignTranslator::load(Process &process, Region &region) {
  loading = &process;
  captured.clear();
  Translator t(process.program, process.function);
  llvm::append_range(process.function.arguments, t.slots(region.getArguments()));
  SetVector<Value> outer;
  getUsedValuesDefinedAbove(region, region, outer);
  std::vector<Code> prologue;
  isFree = true;
  for (Value value : outer)
    capture(t, process, value, prologue);
  isFree = !process.tile;
  process.function.body = [prologue = std::move(prologue), body = t.region(region, {})](Frame &f) {
    for (const Code &code : prologue)
      code(f);
    body(f);
  };
}

} // namespace stepwell::sim::npu
