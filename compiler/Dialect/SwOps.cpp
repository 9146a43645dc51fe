#include "compiler/Dialect/Generic.h"
#include "compiler/Dialect/Npu.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/InliningUtils.h"

using namespace stepwell;
using namespace stepwell::sw;

#include "compiler/Dialect/SwDialect.cpp.inc"

#define GET_OP_CLASSES
#include "compiler/Dialect/SwOps.cpp.inc"

namespace {
struct Inliner : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final { return true; }
};
} // namespace

void SwDialect::initialize() {
  registerAttributes();
  registerGpuOps();
  registerNpuOps(*this);
  addOperations<
#define GET_OP_LIST
#include "compiler/Dialect/SwOps.cpp.inc"
      >();
  addInterfaces<Inliner>();
}

TargetAttr stepwell::getTarget(Operation *op) {
  for (; op; op = op->getParentOp())
    if (auto target = op->getAttrOfType<TargetAttr>(SwDialect::kTargetAttr))
      return target;
  return {};
}

ModuleOp stepwell::getKernelsModule(ModuleOp variant) {
  return variant.lookupSymbol<ModuleOp>(SwDialect::kKernelsModule);
}

Operation *stepwell::getRootOp(KernelOp kernel) {
  for (Operation &op : llvm::reverse(kernel.front()))
    if (llvm::any_of(op.getResultTypes(), llvm::IsaPred<TensorType>))
      return &op;
  return nullptr;
}

Operation *stepwell::getMainOp(KernelOp kernel) {
  for (Operation &op : llvm::reverse(kernel.front()))
    if (isReduction(&op))
      return &op;
  return getRootOp(kernel);
}

Value stepwell::getBuffer(Value tensor) {
  if (auto boundary = tensor.getDefiningOp<bufferization::ToTensorOp>())
    return boundary.getBuffer();
  if (!tensor.hasOneUse())
    return nullptr;
  OpOperand &use = *tensor.use_begin();
  if (auto boundary = dyn_cast<bufferization::MaterializeInDestinationOp>(use.getOwner()))
    return boundary.getDest();
  auto user = dyn_cast<DestinationStyleOpInterface>(use.getOwner());
  return user && user.isDpsInit(&use) ? getBuffer(user.getTiedOpResult(&use)) : nullptr;
}

bool stepwell::isReshape(Operation *op) {
  return isa_and_present<tensor::CastOp, tensor::ExpandShapeOp, tensor::CollapseShapeOp>(op);
}

Value stepwell::getFirstDestination(Value tensor) {
  while (auto producer = tensor.getDefiningOp<DestinationStyleOpInterface>())
    tensor = producer.getTiedOpOperand(cast<OpResult>(tensor))->get();
  return tensor;
}

PackedAttr stepwell::getPacking(Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    return dyn_cast_if_present<PackedAttr>(tensor.getEncoding());
  if (auto buffer = dyn_cast<MemRefType>(type))
    return dyn_cast<PackedAttr>(buffer.getLayout());
  return {};
}

Type stepwell::getBufferType(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return type;
  PackedAttr packing = getPacking(tensor);
  return MemRefType::get(tensor.getShape(), tensor.getElementType(),
                         packing ? MemRefLayoutAttrInterface(packing) : nullptr);
}

std::string stepwell::describeLocation(Location location) {
  auto position = location->findInstanceOf<FileLineColLoc>();
  if (!position)
    return "<unknown>";
  if (position.getLine() == 0)
    return position.getFilename().str();
  return (position.getFilename().strref() + ":" + Twine(position.getLine()) + ":" +
          Twine(position.getColumn()))
      .str();
}
