#include "compiler/Dialect/Sw.h"

#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/FunctionImplementation.h"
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

LogicalResult stepwell::verifyDispatches(ModuleOp variant) {
  if (!getKernelsModule(variant))
    return variant.emitError() << "this variant has no module @" << SwDialect::kKernelsModule;
  SymbolTableCollection symbols;
  WalkResult walk = variant.walk([&](DispatchOp dispatch) -> WalkResult {
    auto kernel = symbols.lookupSymbolIn<KernelOp>(variant, dispatch.getKernel());
    if (!kernel || kernel.isExternal())
      return dispatch.emitOpError() << "names " << dispatch.getKernel() << ", which is no kernel";
    if (!llvm::equal(llvm::map_range(kernel.getArgumentTypes(), getBufferType),
                     llvm::map_range(dispatch.getArguments().getTypes(), getBufferType)))
      return dispatch.emitOpError() << "does not fit its kernel, " << kernel.getFunctionType();
    return success();
  });
  return failure(walk.wasInterrupted());
}

Operation *stepwell::getMainOp(KernelOp kernel) {
  for (Operation &op : llvm::reverse(kernel.front()))
    if (isa<DestinationStyleOpInterface>(op))
      return &op;
  return nullptr;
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
  return (position.getFilename().strref() + ":" + Twine(position.getLine()) + ":" +
          Twine(position.getColumn()))
      .str();
}

ParseResult KernelOp::parse(OpAsmParser &parser, OperationState &result) {
  auto buildType = [](Builder &builder, ArrayRef<Type> arguments, ArrayRef<Type> results,
                      function_interface_impl::VariadicFlag,
                      std::string &) { return builder.getFunctionType(arguments, results); };
  return function_interface_impl::parseFunctionOp(
      parser, result, /*allowVariadic=*/false, getFunctionTypeAttrName(result.name), buildType,
      getArgAttrsAttrName(result.name), getResAttrsAttrName(result.name));
}

void KernelOp::print(OpAsmPrinter &printer) {
  function_interface_impl::printFunctionOp(printer, *this, /*isVariadic=*/false,
                                           getFunctionTypeAttrName(), getArgAttrsAttrName(),
                                           getResAttrsAttrName());
}

LogicalResult ReturnOp::verify() {
  KernelOp kernel = getParentOp();
  ArrayRef<Type> results = kernel.getResultTypes();
  if (getValues().getTypes() != results)
    return emitOpError("does not return the kernel's result types");
  if (kernel.getArgumentTypes().take_back(results.size()) != results)
    return emitOpError("must return the types of the kernel's last arguments, its destinations");
  return success();
}

LogicalResult DispatchOp::verify() {
  if (getNumResults() != 0 && getResultTypes() != getDestinations().getTypes())
    return emitOpError("must have the types of its destinations");
  return success();
}

LogicalResult MmaOp::verify() {
  ArrayRef<int64_t> shape = getShape();
  if (shape.size() != 4)
    return emitOpError("needs a shape [B, M, N, K]");
  if (getLhs().getType().getNumElements() != shape[0] * shape[1] * shape[3] ||
      getRhs().getType().getNumElements() != shape[0] * shape[2] * shape[3] ||
      getAcc().getType().getNumElements() != shape[0] * shape[1] * shape[2])
    return emitOpError("has vectors whose lengths do not fit its shape");
  return success();
}

LogicalResult ConstantOp::verify() {
  auto type = cast<ShapedType>(getType());
  ShapedType valueType = getValue().getShapedType();
  PackedAttr packing = getPacking(type);
  if (type.getShape() != valueType.getShape() ||
      type.getElementType() != valueType.getElementType() ||
      (packing && packing.getShape() != type.getShape()))
    return emitOpError() << "cannot hold " << valueType << " as " << type;
  return success();
}

template <typename Op>
static LogicalResult verifyDynamicSizes(Op op) {
  if (op.getSizes().size() != op.getType().getNumDynamicDims())
    return op.emitOpError("needs an operand for each dynamic size");
  return success();
}

LogicalResult ViewOp::verify() { return verifyDynamicSizes(*this); }
LogicalResult ResultOp::verify() { return verifyDynamicSizes(*this); }

static LogicalResult verifyGlobalUse(Operation *op, FlatSymbolRefAttr name, ShapedType type,
                                     SymbolTableCollection &symbols) {
  auto global = symbols.lookupNearestSymbolFrom<GlobalOp>(op, name);
  if (!global)
    return op->emitOpError() << "names " << name << ", which is not a global";
  ShapedType held = global.getInitial().getShapedType();
  if (held.getShape() != type.getShape() || held.getElementType() != type.getElementType())
    return op->emitOpError() << "uses " << type << ", but " << name << " holds " << held;
  return success();
}

LogicalResult GlobalLoadOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyGlobalUse(*this, getGlobalAttr(), getType(), symbols);
}

LogicalResult GlobalStoreOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyGlobalUse(*this, getGlobalAttr(), getValue().getType(), symbols);
}

LogicalResult GlobalBufferOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyGlobalUse(*this, getGlobalAttr(), getType(), symbols);
}

LogicalResult AssertOp::canonicalize(AssertOp op, PatternRewriter &rewriter) {
  if (!matchPattern(op.getCondition(), m_One()))
    return failure();
  rewriter.eraseOp(op);
  return success();
}

LogicalResult ExpectOp::verify() {
  auto actual = cast<ShapedType>(getActual().getType());
  auto expected = cast<ShapedType>(getExpected().getType());
  if (actual.getElementType() != expected.getElementType() ||
      actual.getRank() != expected.getRank())
    return emitOpError() << "cannot compare " << actual << " with " << expected;
  return success();
}
