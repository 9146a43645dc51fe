#include "compiler/Dialect/Sw.h"

#include "mlir/Interfaces/FunctionImplementation.h"

using namespace stepwell;
using namespace stepwell::sw;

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

LogicalResult MmaOp::verify() {
  ArrayRef<int64_t> shape = getShape();
  if (shape.size() != 4)
    return emitOpError("needs a shape [B, M, N, K]");
  if (auto lanes = static_cast<int64_t>(getLanes()); lanes != 1) {
    if (lanes < 1 || !getLhs().getType().getElementType().isInteger(32) ||
        !getRhs().getType().getElementType().isInteger(32) ||
        getAcc().getType().getNumElements() * lanes != shape[0] * shape[1] * shape[2])
      return emitOpError("needs words to multiply, and each lane's share of the sums");
    return success();
  }
  if (getLhs().getType().getNumElements() != shape[0] * shape[1] * shape[3] ||
      getRhs().getType().getNumElements() != shape[0] * shape[2] * shape[3] ||
      getAcc().getType().getNumElements() != shape[0] * shape[1] * shape[2])
    return emitOpError("has vectors whose lengths do not fit its shape");
  return success();
}
