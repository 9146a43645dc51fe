// Puts each op's name in its location, which every rewrite hands on to what it makes:
//   arith.addf on tensors  ->  linalg.generic, whose checks say "arith.addf: sizes disagree"

#include "compiler/Input/Origin.h"

#include "compiler/Input/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace stepwell {
#define GEN_PASS_DEF_NOTEORIGINSPASS
#include "compiler/Input/Passes.h.inc"

using Name = const OperationName::Impl *;

StringRef getOriginalName(Operation *op) {
  Name name = OpaqueLoc::getUnderlyingLocationOrNull<Name>(op->getLoc());
  return (name ? OperationName::getFromOpaquePointer(name) : op->getName()).getStringRef();
}

namespace {
struct NoteOrigins : impl::NoteOriginsPassBase<NoteOrigins> {
  void runOnOperation() override {
    getOperation().getBody().walk([](Operation *op) {
      // The parser makes up the body of a named op.
      Operation *parent = op->getParentOp();
      bool isMadeUp = isa<linalg::LinalgOp>(parent) &&
                      !isa<linalg::GenericOp, linalg::MapOp, linalg::ReduceOp>(parent);
      auto name = static_cast<Name>((isMadeUp ? parent : op)->getName().getAsOpaquePointer());
      op->setLoc(OpaqueLoc::get(name, op->getLoc()));
    });
  }
};
} // namespace
} // namespace stepwell
