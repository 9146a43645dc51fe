#include "compiler/Dialect/Sw.h"

using namespace stepwell;
using namespace stepwell::sw;

static LogicalResult verifyLateType(function_ref<InFlightDiagnostic()> emitError, Type type) {
  auto tensor = dyn_cast_if_present<RankedTensorType>(type);
  if (!tensor || !tensor.hasStaticShape())
    return emitError() << "a parameter must be a tensor of static shape";
  return success();
}

LogicalResult ParameterAttr::verify(function_ref<InFlightDiagnostic()> emitError, ShapedType type,
                                    StringAttr scope, StringAttr key) {
  if (scope.strref().contains('\0') || key.strref().contains('\0'))
    return emitError() << "the name of a parameter cannot hold a NUL";
  return verifyLateType(emitError, type);
}

LogicalResult InitializerResultAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                            ShapedType type, unsigned) {
  return verifyLateType(emitError, type);
}
