// Runs the initializer at compile time, if it reads no parameter:
//   @sw.initializer { return exp(dense<[0.0, 1.0]>) }, and sw.constant #sw.initializer_result<0>
//   ->  arith.constant dense<[1.0, 2.718]>
// One that fails a check is left, to report that when the module is loaded.

#include "compiler/Constants/Data.h"
#include "compiler/Constants/Evaluation.h"
#include "compiler/Constants/Initializer.h"
#include "compiler/Constants/Passes.h"
#include "compiler/Dialect/ElementTypes.h"

namespace stepwell {
#define GEN_PASS_DEF_EVALUATEINITIALIZERPASS
#include "compiler/Constants/Passes.h.inc"

/// How much larger it may make the module.
constexpr int64_t kMostGrowth = 64 << 20;

static bool isWorthStoring(func::FuncOp initializer) {
  int64_t room = kMostGrowth;
  initializer.walk([&](arith::ConstantOp constant) {
    if (ElementsAttr data = getConstantData(constant); data && !isa<SplatElementsAttr>(data))
      room += *getStaticBytes(data.getShapedType());
  });
  return llvm::all_of(initializer.getResultTypes(), [&](Type type) {
    auto tensor = cast<ShapedType>(type);
    return tensor.hasStaticShape() && (room -= *getStaticBytes(tensor)) >= 0;
  });
}

namespace {
struct EvaluateInitializer : impl::EvaluateInitializerPassBase<EvaluateInitializer> {
  void runOnOperation() override {
    simplifyInitializer(getOperation());
    func::FuncOp initializer = findInitializer(getOperation());
    if (!initializer || !canEvaluate(initializer) || !isWorthStoring(initializer))
      return;
    Block &block = initializer.front();
    FailureOr<SmallVector<ElementsAttr>> results = evaluate(initializer.getLoc(), [&](Emitter &b) {
      IRMapping copies;
      for (Operation &op : block.without_terminator())
        b.clone(op, copies);
      return Values(llvm::map_range(block.getTerminator()->getOperands(),
                                    [&](Value result) { return copies.lookup(result); }));
    });
    if (failed(results))
      return;

    block.clear();
    Emitter b = Emitter::atBlockEnd(initializer.getLoc(), &block);
    func::ReturnOp::create(
        b, Values(llvm::map_range(*results, [&](ElementsAttr r) { return createConstant(b, r); })));
    simplifyInitializer(getOperation());
  }
};
} // namespace
} // namespace stepwell
