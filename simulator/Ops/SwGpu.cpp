// Our ops that feed a GPU's matrix instructions.

#include "compiler/Dialect/Gpu.h"
#include "simulator/Gpu/Warpgroup.h"
#include "simulator/Ops/Gpu.h"
#include "simulator/Ops/Ops.h"
#include "simulator/Ops/Sw.h"

namespace stepwell::sim {

constexpr int64_t kWordBytes = 4;
/// The bytes of a tile's row, and of its swizzle.
constexpr int64_t kTileRowBytes = 128;

void translateLaneMma(Translator &t, sw::MmaOp op) {
  auto instruction = MatrixInstruction::parse(op.getInstruction(), op.getContext());
  instruction.b.isUnsigned = op.getUnsignedRhs();
  if (op.getShape() != ArrayRef<int64_t>{1, instruction.m, instruction.n, instruction.k} ||
      static_cast<int64_t>(op.getLanes()) != instruction.countLanes() ||
      getElementTypeOrSelf(op.getType()) != instruction.sum.type)
    illegal("its shape, its lanes or its sums are not those of " + op.getInstruction());
  t.emit(MatrixUnit(instruction)
             .makeStep(getFragment(t, op.getLhs()), getFragment(t, op.getRhs()),
                       t.cells(op.getAcc()), t.cells(op)));
}

static void addCopyRules(Rules &rules) {
  rules.add([](Translator &t, sw::LoadBlocksOp op) {
    emitBlockLoads(t, Address(t, op.getSource(), op.getIndex()), op.getTransposed(), op);
  });
  rules.add([](Translator &t, sw::CopyAsyncOp op) {
    t.emit([from = Address(t, op.getSource(), op.getSourceIndex()),
            to = Address(t, op.getTarget(), op.getTargetIndex()),
            condition = t.cells(op.getCondition())](Frame &f) {
      constexpr int64_t kBytes = 16;
      Bytes source(f[from.array]), target(f[to.array]);
      bool reads = f.test(condition);
      copyAsync(source, reads ? locateBytes(f, from, source) : 0, reads ? kBytes : 0, target,
                locateBytes(f, to, target), kBytes);
    });
  });
  rules.add([](Translator &, sw::KeepOrderOp) {});
  rules.add([](Translator &t, sw::CommitCopiesOp) { emitCommit<CopyGroups>(t); });
  rules.add([](Translator &t, sw::AwaitCopiesOp op) {
    emitAwait<CopyGroups>(t, static_cast<int64_t>(op.getPending()));
  });
}

static PhasedBarrier &findBarrier(Frame &frame, const Address &address) {
  Bytes memory(frame[address.array]);
  return PhasedBarrier::find(memory, locateBytes(frame, address, memory));
}

static void translateCopyTile(Translator &t, sw::CopyTileOp op) {
  auto elementBytes = static_cast<int64_t>(op.getElementBytes());
  t.emit([source = t.array(op.getSource()), sizes = t.indices(op.getSizes()),
          position = t.indices(op.getPosition()), elementBytes,
          box = Sizes{1, static_cast<int64_t>(op.getRows()), kTileRowBytes / elementBytes},
          to = Address(t, op.getTarget(), op.getTargetIndex()),
          barrier = Address(t, op.getBarriers(), op.getBarrierIndex())](Frame &f) {
    Bytes target(f[to.array]);
    TensorBox{f[sizes], f[position], box, elementBytes, kTileRowBytes}.load(
        Bytes(f[source]), target, locateBytes(f, to, target), findBarrier(f, barrier));
  });
}

static void addPhasedBarrierRules(Rules &rules) {
  rules.add([](Translator &t, sw::InitBarrierOp op) {
    t.emit([at = Address(t, op.getBarriers(), op.getIndex()),
            arrivals = static_cast<int64_t>(op.getArrivals())](Frame &f) {
      Bytes memory(f[at.array]);
      PhasedBarrier::initialize(memory, locateBytes(f, at, memory), arrivals);
    });
  });
  rules.add([](Translator &t, sw::ArriveOp op) {
    t.emit([at = Address(t, op.getBarriers(), op.getIndex()),
            bytes = static_cast<int64_t>(op.getBytes())](Frame &f) {
      findBarrier(f, at).arrive(1, bytes);
    });
  });
  rules.add([](Translator &t, sw::AwaitPhaseOp op) {
    t.emit([at = Address(t, op.getBarriers(), op.getIndex()),
            parity = t.index(op.getParity())](Frame &f) { findBarrier(f, at).await(f[parity]); });
  });
  rules.add(translateCopyTile);
}

namespace {
/// Whether each thread has passed a fence since it last committed.
struct Fences {
  explicit Fences(Workgroup &group) : isFenced(group.threads) {}

  std::vector<bool> isFenced;
};

struct TileOperand {
  TileOperand(Translator &t, Value memory, Value index, std::optional<uint64_t> pitch)
      : start(t, memory, index), pitch(pitch) {
    if (pitch && !llvm::isUInt<16>(*pitch))
      illegal("no descriptor can hold a pitch of " + Twine(static_cast<int64_t>(*pitch)));
  }

  Factor read(Workgroup::Lanes lanes, int64_t first, const MatrixInstruction &instruction,
              MatrixInstruction::Operand operand) const {
    Frame &leader = *lanes.front();
    const Array &array = leader[start.array];
    int64_t position = start.locateShared(lanes, first);
    Bytes memory(array);
    SharedTile tile = {.place = memory.locate(position),
                       .swizzle = kTileRowBytes,
                       .isTransposed = pitch.has_value(),
                       .nextRows = 8 * kTileRowBytes,
                       .nextColumns = kWordBytes * static_cast<int64_t>(pitch.value_or(0))};
    return tile.read(memory, instruction, operand, first);
  }

  Address start;
  std::optional<uint64_t> pitch;
};
} // namespace

static void translateMmaAsync(Translator &t, sw::MmaAsyncOp op) {
  using Operand = MatrixInstruction::Operand;
  MatrixUnit unit(MatrixInstruction::parse(op.getInstruction(), op.getContext()));
  if (unit.instruction.family != MatrixInstruction::Family::Wgmma ||
      getElementTypeOrSelf(op.getType()) != unit.instruction.sum.type)
    illegal(op.getInstruction() + " is no 'wgmma' into " + formatType(op.getType()));
  unit.check(Operand::C, getFragment(t, op.getAcc()));
  std::optional<TileOperand> a;
  Fragment registers;
  if (op.getLhsIndex())
    a.emplace(t, op.getLhs(), op.getLhsIndex(), op.getLhsPitch());
  else
    unit.check(Operand::A, registers = getFragment(t, op.getLhs()));
  t.emit([unit, a, registers, b = TileOperand(t, op.getRhs(), op.getRhsIndex(), op.getRhsPitch()),
          sums = t.cells(op.getAcc()), to = t.cells(op)](Frame &f) {
    Workgroup &group = Workgroup::get();
    if (getPendingGroup(f[sums]) == 0 && !group.getState<Fences>().isFenced[group.thread()])
      illegal("no 'sw.fence_mmas' has come since the last 'sw.commit_mmas', or the start");
    group.gatherAll(f, kWarpgroupThreads, [&](Workgroup::Lanes lanes, int64_t first) {
      Factor lhs = a ? a->read(lanes, first, unit.instruction, Operand::A)
                     : unit.collect(Operand::A, lanes, registers);
      unit.accumulate(lanes, lhs, b.read(lanes, first, unit.instruction, Operand::B), sums, to);
    });
    setPendingGroup(f[to], group.getState<MultiplyGroups>().getOpenEnd().time);
  });
}

static void translateAwaitMmas(Translator &t, sw::AwaitMmasOp op) {
  t.emit([pending = static_cast<int64_t>(op.getPending()), from = t.cells(op.getSums()),
          to = t.cells(op)](Frame &f) {
    Workgroup &group = Workgroup::get();
    auto &groups = group.getState<MultiplyGroups>();
    groups.await(pending);
    std::copy_n(f[from], from.count, f[to]);
    if (group.order.knows(group.thread(), groups.getEnd(getPendingGroup(f[to]))))
      setPendingGroup(f[to], 0);
  });
}

static bool passesValuesOn(Operation *op) {
  return isa<RegionBranchOpInterface, RegionBranchTerminatorOpInterface, BranchOpInterface>(op);
}

/// Whether `value` is from an `sw.mma_async`, or from control flow around one.
static bool mayBePending(Value value) {
  auto type = dyn_cast<VectorType>(value.getType());
  if (!type || type.getRank() != 1 || !type.getElementType().isIntOrFloat() ||
      type.getElementTypeBitWidth() != 32)
    return false;
  Operation *source = value.getDefiningOp();
  if (source && !passesValuesOn(source))
    return isa<sw::MmaAsyncOp, sw::AwaitMmasOp>(source);
  auto launch = value.getParentRegion()->getParentOfType<gpu::LaunchOp>();
  return launch &&
         launch.walk([&](sw::MmaAsyncOp mma) { return WalkResult(failure(mma.getType() == type)); })
             .wasInterrupted();
}

static void guardPendingSums(Translator &t, Operation *op) {
  if (isa<sw::MmaAsyncOp, sw::AwaitMmasOp>(op) || passesValuesOn(op))
    return;
  for (Value operand : op->getOperands())
    if (mayBePending(operand))
      t.emit([sums = t.cells(operand)](Frame &f) {
        if (getPendingGroup(f[sums]) != 0)
          illegal("it reads the result of an asynchronous matrix instruction before its wait: no "
                  "'sw.await_mmas' has waited for these sums and passed them on");
      });
}

static void emitSetFenced(Translator &t, bool isFenced) {
  t.emit([isFenced](Frame &) {
    Workgroup &group = Workgroup::get();
    group.getState<Fences>().isFenced[group.thread()] = isFenced;
  });
}

void addSwGpuRules(Rules &rules) {
  addCopyRules(rules);
  addPhasedBarrierRules(rules);
  rules.add(translateMmaAsync);
  rules.add(translateAwaitMmas);
  rules.add([](Translator &t, sw::FenceMmasOp) { emitSetFenced(t, true); });
  rules.add([](Translator &t, sw::CommitMmasOp) {
    emitSetFenced(t, false);
    emitCommit<MultiplyGroups>(t);
  });
  rules.guards.emplace_back(guardPendingSums);
}

} // namespace stepwell::sim
