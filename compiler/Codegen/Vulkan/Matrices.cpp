#include "compiler/Codegen/Vulkan/Matrices.h"

#include "compiler/Narrow/Retype.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"

namespace stepwell {

bool hasMatrices(Operation *root) {
  return root->walk([](gpu::SubgroupMmaComputeOp) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

void convertMatrixTypes(Operation *function, GpuFeatures &needs) {
  function->walk([&](gpu::SubgroupMmaComputeOp product) {
    gpu::MMAMatrixType lhs = product.getOpA().getType();
    for (const CooperativeShape &shape : kCooperativeShapes)
      if (shape.ofIntegers == isa<IntegerType>(lhs.getElementType()) &&
          lhs.getShape().equals({shape.side, shape.k}))
        needs.*shape.field = 1;
  });
  replaceTypes(function, [](Type type) -> Type {
    using Use = spirv::CooperativeMatrixUseKHR;
    auto matrix = dyn_cast<gpu::MMAMatrixType>(type);
    if (!matrix)
      return type;
    Use use = StringSwitch<Use>(matrix.getOperand())
                  .Case("AOp", Use::MatrixA)
                  .Case("BOp", Use::MatrixB)
                  .Default(Use::MatrixAcc);
    return spirv::CooperativeMatrixType::get(matrix.getElementType(), matrix.getShape()[0],
                                             matrix.getShape()[1], spirv::Scope::Subgroup, use);
  });
}

/// The ops' own accessors would expect the types that they had.
bool lowerMatrixOp(Emitter &b, Operation *op, function_ref<Value(Value, Value)> locate) {
  using Layout = spirv::CooperativeMatrixLayoutKHR;
  auto getLayout = [&](auto access) {
    return b.getAttr<spirv::CooperativeMatrixLayoutKHRAttr>(
        access.getTransposeAttr() ? Layout::ColumnMajor : Layout::RowMajor);
  };
  auto getStride = [&](auto access) {
    return arith::ConstantIntOp::create(b, access.getLeadDimension().getSExtValue(), 32);
  };
  auto shared = b.getAttr<spirv::MemoryAccessAttr>(spirv::MemoryAccess::NonPrivatePointer);
  Operation *made =
      TypeSwitch<Operation *, Operation *>(op)
          .Case([&](gpu::SubgroupMmaConstantMatrixOp) {
            return spirv::CompositeConstructOp::create(b, op->getResult(0).getType(),
                                                       op->getOperands());
          })
          .Case([&](gpu::SubgroupMmaLoadMatrixOp load) {
            Value first = locate(op->getOperand(0), op->getOperand(1));
            return spirv::KHRCooperativeMatrixLoadOp::create(b, op->getResult(0).getType(), first,
                                                             getLayout(load), getStride(load),
                                                             shared, nullptr);
          })
          .Case([&](gpu::SubgroupMmaStoreMatrixOp store) {
            Value first = locate(op->getOperand(1), op->getOperand(2));
            return spirv::KHRCooperativeMatrixStoreOp::create(
                b, first, op->getOperand(0), getLayout(store), getStride(store), shared, nullptr);
          })
          .Case([&](gpu::SubgroupMmaComputeOp) {
            using enum spirv::CooperativeMatrixOperandsKHR;
            auto type = cast<spirv::CooperativeMatrixType>(op->getResult(0).getType());
            auto signs = b.getAttr<spirv::CooperativeMatrixOperandsKHRAttr>(ASigned | BSigned |
                                                                            CSigned | ResultSigned);
            return spirv::KHRCooperativeMatrixMulAddOp::create(
                b, type, op->getOperand(0), op->getOperand(1), op->getOperand(2),
                isa<IntegerType>(type.getElementType()) ? signs : nullptr);
          })
          .Default(nullptr);
  if (made)
    op->replaceAllUsesWith(made);
  return made != nullptr;
}

} // namespace stepwell
