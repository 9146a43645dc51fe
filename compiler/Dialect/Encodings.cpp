#include "compiler/Dialect/Encodings.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace stepwell {

static Attribute getEncoding(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? tensor.getEncoding() : getPacking(type);
}

LogicalResult verifyStore(Operation *op, Type value, Type destination,
                          function_ref<void(InFlightDiagnostic &)> advise) {
  if (getEncoding(value) == getEncoding(destination))
    return success();
  InFlightDiagnostic error = emitError(op->getLoc()) << "the encodings differ: this stores "
                                                     << value << " into " << destination;
  if (advise)
    advise(error);
  return error;
}

/// The value whose storage `array` is a view of, and the byte at which it starts there.
static std::pair<Value, int64_t> findStorage(Value array) {
  int64_t offset = 0;
  while (Operation *op = array.getDefiningOp()) {
    if (auto view = dyn_cast<sw::ViewOp>(op))
      offset += static_cast<int64_t>(view.getOffset());
    else if (!isReshape(op) && !isa<sw::BitcastOp>(op))
      break;
    array = op->getOperand(0);
  }
  return {array, offset};
}

LogicalResult verifyEncodings(sw::DispatchOp dispatch) {
  for (auto [result, destination] : llvm::zip(dispatch.getResults(), dispatch.getDestinations()))
    if (failed(verifyStore(dispatch, result.getType(), destination.getType())))
      return failure();
  for (Value destination : dispatch.getDestinations())
    for (Value input : dispatch.getInputs())
      if (getEncoding(input.getType()) != getEncoding(destination.getType()) &&
          findStorage(input) == findStorage(destination))
        return dispatch.emitOpError()
               << "writes " << destination.getType() << " over its own input, " << input.getType();
  return success();
}

} // namespace stepwell
