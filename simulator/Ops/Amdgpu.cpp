// The matrix instructions of the `amdgpu` dialect, and its exchanges between lanes.

#include "simulator/Ops/Gpu.h"
#include "simulator/Ops/Ops.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"

namespace stepwell::sim {

template <typename Op>
static MatrixInstruction describe(Op op, MatrixInstruction::Family family) {
  return {.family = family,
          .m = op.getM(),
          .n = op.getN(),
          .k = op.getK(),
          .a = MatrixElement::of(getElementTypeOrSelf(op.getSourceA())),
          .b = MatrixElement::of(getElementTypeOrSelf(op.getSourceB())),
          .sum = Element::in(op.getType())};
}

template <typename Op>
static void emitMultiply(Translator &t, Op op, const MatrixInstruction &instruction) {
  t.emit(MatrixUnit(instruction)
             .makeStep(getFragment(t, op.getSourceA()), getFragment(t, op.getSourceB()),
                       t.cells(op.getDestC()), t.cells(op)));
}

static void translateMfma(Translator &t, amdgpu::MFMAOp op) {
  if (op.getBlocks() != 1 || op.getCbsz() != 0 || op.getAbid() != 0 ||
      op.getBlgp() != amdgpu::MFMAPermB::none || op.getNegateA() || op.getNegateB() ||
      op.getNegateC())
    unsupported("the simulator does not know 'blocks', 'cbsz', 'abid', 'blgp' or negations");
  MatrixInstruction instruction = describe(op, MatrixInstruction::Family::Mfma);
  if (op.getReducePrecision() && instruction.a.element.type.isF32())
    instruction.a = instruction.b = MatrixElement::getTf32(op.getContext());
  emitMultiply(t, op, instruction);
}

static void translateWmma(Translator &t, amdgpu::WMMAOp op) {
  using enum MatrixInstruction::Family;
  if (op.getSubwordOffset() != 0)
    unsupported("the simulator does not know 'subwordOffset'");
  MatrixInstruction instruction =
      describe(op, t.cells(op.getSourceA()).count == op.getK() ? Rdna3Wmma : Rdna4Wmma);
  // A type with a sign overrides the flag.
  instruction.a.isUnsigned |= op.getUnsignedA() && instruction.a.element.type.isSignlessInteger();
  instruction.b.isUnsigned |= op.getUnsignedB() && instruction.b.element.type.isSignlessInteger();
  instruction.saturates = op.getClamp();
  emitMultiply(t, op, instruction);
}

constexpr int64_t kRowLanes = 16;

/// Negative, or past the last lane, if there is none.
static int64_t findDppSource(amdgpu::DPPPerm kind, ArrayRef<int64_t> arguments, int64_t lane,
                             int64_t lanes) {
  int64_t column = lane % kRowLanes, row = lane - column;
  switch (kind) {
  case amdgpu::DPPPerm::quad_perm:
    return lane - lane % 4 + arguments[lane % 4];
  case amdgpu::DPPPerm::row_shl:
    return column + arguments[0] < kRowLanes ? lane + arguments[0] : -1;
  case amdgpu::DPPPerm::row_shr:
    return column >= arguments[0] ? lane - arguments[0] : -1;
  case amdgpu::DPPPerm::row_ror:
    return row + llvm::mod(column - arguments[0], kRowLanes);
  case amdgpu::DPPPerm::wave_shl:
    return lane + 1;
  case amdgpu::DPPPerm::wave_shr:
    return lane - 1;
  case amdgpu::DPPPerm::wave_rol:
    return (lane + 1) % lanes;
  case amdgpu::DPPPerm::wave_ror:
    return (lane + lanes - 1) % lanes;
  case amdgpu::DPPPerm::row_mirror:
    return lane ^ 15;
  case amdgpu::DPPPerm::row_half_mirror:
    return lane ^ 7;
  case amdgpu::DPPPerm::row_bcast_15:
    return row - 1;
  case amdgpu::DPPPerm::row_bcast_31:
    return lane >= 32 ? 31 : -1;
  }
  llvm_unreachable("unknown permutation");
}

static void translateDpp(Translator &t, amdgpu::DPPOp op) {
  Attribute given = op.getPermArgumentAttr();
  auto list = dyn_cast_if_present<ArrayAttr>(given);
  SmallVector<int64_t, 4> arguments(4);
  for (auto [argument, attribute] : llvm::zip(arguments, list ? list.getValue() : ArrayRef(given)))
    if (auto number = dyn_cast_if_present<IntegerAttr>(attribute))
      argument = static_cast<int64_t>(number.getValue().getLimitedValue(kRowLanes));
  auto isWritten = [rows = op.getRowMask(), banks = op.getBankMask()](int64_t lane) {
    return (rows >> lane / kRowLanes & banks >> lane % kRowLanes / 4 & 1) != 0;
  };
  auto findSource = [=, kind = op.getKind()](Frame &, int64_t lane, int64_t lanes) {
    return isWritten(lane) ? findDppSource(kind, arguments, lane, lanes) : -1;
  };
  auto fill = [=, old = t.cells(op.getOld()),
               givesZero = op.getBoundCtrl()](Frame &f, int64_t lane, MutableArrayRef<Cell> to) {
    for (auto [i, cell] : llvm::enumerate(to))
      cell = givesZero && isWritten(lane) ? Cell() : f[old][i];
  };
  LaneExchange{findSource, fill}.emit(t, op.getSrc(), op);
}

void addAmdgpuRules(Rules &rules) {
  rules.add(translateMfma);
  rules.add(translateWmma);
  rules.add(translateDpp);
  rules.add([](Translator &t, amdgpu::SwizzleBitModeOp op) {
    // It works within each 32 lanes.
    LaneExchange{[all = op.getAndMask(), any = op.getOrMask(),
                  flipped = op.getXorMask()](Frame &, int64_t lane, int64_t) {
      return (lane & ~31) | ((((lane & all) | any) ^ flipped) & 31);
    }}.emit(t, op.getSrc(), op);
  });
  rules.add([](Translator &t, amdgpu::PermlaneSwapOp op) {
    LaneExchange{[length = op.getRowLength()](Frame &, int64_t lane, int64_t) {
      return lane ^ length;
    }}.emit(t, op.getSrc(), op);
  });
  // LLVM adds the waits that loads and stores need, so these change only speed.
  rules.addEach<amdgpu::SchedBarrierOp, amdgpu::MemoryCounterWaitOp>(
      [](Translator &, Operation *) {});
  addAmdgpuBufferRules(rules);
}

} // namespace stepwell::sim
