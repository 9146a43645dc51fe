#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Dialect/Sw.h"

using namespace stepwell;
using namespace stepwell::sw;

LogicalResult ValueSignatureAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                         StringRef name, Type type, ArrayRef<int64_t> symbols,
                                         ArrayRef<int64_t> suggestions, ArrayAttr sizeNames) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  size_t dynamicSizes = tensor ? tensor.getNumDynamicDims() : 0;
  if (symbols.size() != dynamicSizes || suggestions.size() != dynamicSizes)
    return emitError() << "expected a symbol and a suggestion for each dynamic size of " << type;
  if (sizeNames &&
      (sizeNames.size() != dynamicSizes || !llvm::all_of(sizeNames, llvm::IsaPred<StringAttr>)))
    return emitError() << "expected a string for each dynamic size of " << type;
  if (!isSupportedElementType(tensor ? tensor.getElementType() : type))
    return emitError() << "a caller cannot pass " << type;
  return success();
}
