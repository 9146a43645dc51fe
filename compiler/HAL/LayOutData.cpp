// Lays constants end to end in one segment, and globals in another:
//   sw.constant dense<..> -> memref<4x8xf32>
//   ->  sw.view (sw.segment) at 128, and in the module:  sw.data at 128 = dense<..>
// Equal constants in equal layouts are stored once.

#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Dialect/Index.h"
#include "compiler/HAL/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace stepwell {
#define GEN_PASS_DEF_LAYOUTDATAPASS
#include "compiler/HAL/Passes.h.inc"

/// A cache line, and the widest vector.
constexpr int64_t kAlignment = 64;
/// A splat is one number in the program, but a module holds every element.
constexpr int64_t kLargestSegment = int64_t{64} << 30;

namespace {

class Segment {
public:
  Segment(ModuleOp variant, bool isGlobal) : variant(variant), isGlobal(isGlobal) {}

  /// Makes `use`, which gives a buffer, a view of `value`. Uses with equal keys share their bytes.
  LogicalResult add(Operation *use, Attribute key, ElementsAttr value) {
    auto type = cast<MemRefType>(use->getResult(0).getType());
    auto [entry, isNew] = offsets.try_emplace({key, getPacking(type)}, size);
    if (isNew) {
      int64_t bytes = *getStaticBytes(type);
      if (bytes > kLargestSegment - size)
        return use->emitError() << "this needs " << bytes << " bytes, and a module holds at most "
                                << kLargestSegment << " of constants and as many of globals";
      Emitter b = Emitter::atBlockEnd(use->getLoc(), variant.getBody());
      sw::DataOp::create(b, isGlobal, size, value, getPacking(type), 0, false);
      size += llvm::alignTo(bytes, kAlignment);
    }
    uses.emplace_back(use, entry->second);
    return success();
  }

  void rewriteUses() {
    for (auto [use, offset] : uses) {
      Emitter b(use->getLoc(), use);
      Value whole = sw::SegmentOp::create(b, MemRefType::get({size}, b.getI8Type()), isGlobal);
      use->replaceAllUsesWith(
          sw::ViewOp::create(b, use->getResult(0).getType(), whole, offset, ValueRange()));
      use->erase();
    }
  }

private:
  ModuleOp variant;
  bool isGlobal;
  int64_t size = 0;
  DenseMap<std::pair<Attribute, Attribute>, int64_t> offsets;
  SmallVector<std::pair<Operation *, int64_t>> uses;
};

struct LayOutData : impl::LayOutDataPassBase<LayOutData> {
  void runOnOperation() override {
    ModuleOp variant = getOperation();
    SymbolTable symbols(variant);
    Segment constants(variant, /*isGlobal=*/false);
    Segment globals(variant, /*isGlobal=*/true);
    for (auto function : variant.getOps<func::FuncOp>()) {
      WalkResult walk = function.walk([&](Operation *op) -> WalkResult {
        if (auto constant = dyn_cast<sw::ConstantOp>(op))
          return constants.add(op, constant.getValue(), constant.getValue());
        auto access = dyn_cast<sw::GlobalBufferOp>(op);
        if (!access)
          return success();
        function->setAttr(sw::SwDialect::kUsesGlobalsAttr, UnitAttr::get(&getContext()));
        return globals.add(op, access.getGlobalAttr(),
                           symbols.lookup<sw::GlobalOp>(access.getGlobal()).getInitial());
      });
      if (walk.wasInterrupted())
        return signalPassFailure();
    }
    constants.rewriteUses();
    globals.rewriteUses();
    for (sw::GlobalOp global : llvm::to_vector(variant.getOps<sw::GlobalOp>()))
      global.erase();
  }
};

} // namespace
} // namespace stepwell
