// The ops of the `nvgpu` dialect that every chip from sm_80 on has, and the few of `nvvm` that
// kernels need beside them.

#include "simulator/Gpu/Asynchronous.h"
#include "simulator/Ops/Gpu.h"
#include "simulator/Ops/Ops.h"

#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"

namespace stepwell::sim {

static void translateMmaSync(Translator &t, nvgpu::MmaSyncOp op) {
  auto [m, n, k] = op.getMmaShapeAsArray();
  auto factor = MatrixElement::of(getElementTypeOrSelf(op.getMatrixA()));
  if (factor.element.type.isF32()) {
    if (!op.getTf32Enabled())
      illegal("no instruction multiplies f32 exactly; 'tf32Enabled' allows one that does not");
    factor = MatrixElement::getTf32(op.getContext());
  }
  if (op.getMatrixC().getType() != op.getType())
    unsupported("a result of another type than the sums");
  // Upstream's lowering asks for saturation.
  MatrixUnit unit({MatrixInstruction::Family::MmaSync, m, n, k, factor, factor,
                   Element::in(op.getType()), /*saturates=*/true});
  t.emit(unit.makeStep(getFragment(t, op.getMatrixA()), getFragment(t, op.getMatrixB()),
                       t.cells(op.getMatrixC()), t.cells(op)));
}

static void translateAsyncCopy(Translator &t, nvgpu::DeviceAsyncCopyOp op) {
  Element element = Element::in(op.getDst().getType());
  auto count = static_cast<int64_t>(op.getDstElements().getLimitedValue(1024));
  if (!llvm::is_contained({4, 8, 16}, element.bytesFor(count)))
    illegal("a copy takes 4, 8 or 16 bytes, not " + Twine(element.bytesFor(count)));
  OpFoldResult given = op.getSrcElements();
  emitToken(t, op.getAsyncToken());
  t.emit([from = Address(t, op.getSrc(), op.getSrcIndices()), element, count,
          to = Address(t, op.getDst(), op.getDstIndices()),
          taken = t.index(given ? given : Builder(op).getIndexAttr(count))](Frame &f) {
    if (f[taken] < 0 || f[taken] > count)
      illegal("it cannot read " + Twine(f[taken]) + " elements for a copy of " + Twine(count));
    Bytes source(f[from.array]), target(f[to.array]);
    copyAsync(source, f[taken] > 0 ? locateBytes(f, from, source) : 0, element.bytesFor(f[taken]),
              target, locateBytes(f, to, target), element.bytesFor(count));
  });
}

void addNvgpuRules(Rules &rules) {
  rules.add(translateMmaSync);
  rules.add([](Translator &t, nvgpu::LdMatrixOp op) {
    emitBlockLoads(t, Address(t, op.getSrcMemref(), op.getIndices()), op.getTranspose(), op);
  });
  rules.add(translateAsyncCopy);
  rules.add([](Translator &t, nvgpu::DeviceAsyncCreateGroupOp op) {
    emitToken(t, op.getAsyncToken());
    emitCommit<CopyGroups>(t);
  });
  // The token only orders the ops. As on the chip, the count says what is awaited.
  rules.add([](Translator &t, nvgpu::DeviceAsyncWaitOp op) {
    emitAwait<CopyGroups>(t, op.getNumGroups().value_or(0));
  });
  rules.addByName("nvvm.cp.async.commit.group",
                  [](Translator &t, Operation *) { emitCommit<CopyGroups>(t); });
  rules.addByName("nvvm.cp.async.wait.group", [](Translator &t, Operation *op) {
    emitAwait<CopyGroups>(t, getCount(op, "n"));
  });
  addHopperRules(rules);
}

} // namespace stepwell::sim
