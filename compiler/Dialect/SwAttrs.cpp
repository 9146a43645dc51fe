#include "compiler/Dialect/Gpu.h"
#include "compiler/Dialect/Npu.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace stepwell;
using namespace stepwell::sw;

static FailureOr<SmallVector<int64_t>> parseIntegers(AsmParser &parser) {
  SmallVector<int64_t> values;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square,
                                     [&] { return parser.parseInteger(values.emplace_back()); }))
    return failure();
  return values;
}

static void printIntegers(AsmPrinter &printer, ArrayRef<int64_t> values) {
  printer << '[';
  llvm::interleaveComma(values, printer);
  printer << ']';
}

#define GET_ATTRDEF_CLASSES
#include "compiler/Dialect/SwAttrs.cpp.inc"

void SwDialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "compiler/Dialect/SwAttrs.cpp.inc"
      >();
}

LogicalResult SwDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  StringRef name = attribute.getName();
  Attribute value = attribute.getValue();
  if ((name == kPhaseAttr && !isa<StringAttr>(value)) ||
      (name == kTargetAttr && !isa<TargetAttr>(value)) ||
      (name == kSignatureAttr && !isa<SignatureAttr>(value)))
    return op->emitError() << "'" << name << "' cannot be " << value;
  return success();
}
