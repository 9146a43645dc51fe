#include "compiler/Input/Iree/IreeOps.h"

using namespace stepwell;
using namespace stepwell::iree;

static ParseResult parseSameTypes(OpAsmParser &, ArrayRef<Type> operands,
                                  SmallVectorImpl<Type> &results) {
  llvm::append_range(results, operands);
  return success();
}

static void printSameTypes(OpAsmPrinter &, Operation *, TypeRange, TypeRange) {}

static ParseResult parseVisibility(OpAsmParser &parser, StringAttr &visibility) {
  StringRef keyword;
  if (succeeded(parser.parseOptionalKeyword(&keyword, {"public", "private", "nested"})))
    visibility = parser.getBuilder().getStringAttr(keyword);
  return success();
}

static void printVisibility(OpAsmPrinter &printer, Operation *, StringAttr visibility) {
  printer << (visibility ? visibility.getValue() : "public");
}

/// `: TYPE`, `= VALUE`, or both.
static ParseResult parseTypeOrValue(OpAsmParser &parser, TypeAttr &typeAttr, Attribute &value) {
  Type type;
  if (succeeded(parser.parseOptionalColon()) && parser.parseType(type))
    return failure();
  if (succeeded(parser.parseOptionalEqual()) && parser.parseAttribute(value))
    return failure();
  if (auto typed = dyn_cast_if_present<TypedAttr>(value); typed && !type)
    type = typed.getType();
  if (!type)
    return parser.emitError(parser.getCurrentLocation(), "expected a type or a typed value");
  typeAttr = TypeAttr::get(type);
  return success();
}

static void printTypeOrValue(OpAsmPrinter &printer, Operation *, TypeAttr type, Attribute value) {
  printer << ": " << type;
  if (value)
    printer << " = " << value;
}

/// `, atol X` and `, rtol Y`, either or both.
static ParseResult parseTolerances(OpAsmParser &parser, FloatAttr &absolute, FloatAttr &relative) {
  while (succeeded(parser.parseOptionalComma())) {
    bool isAbsolute = succeeded(parser.parseOptionalKeyword("atol"));
    double value = 0;
    if ((!isAbsolute && parser.parseKeyword("rtol")) || parser.parseFloat(value))
      return failure();
    (isAbsolute ? absolute : relative) = parser.getBuilder().getF64FloatAttr(value);
  }
  return success();
}

static void printTolerances(OpAsmPrinter &printer, Operation *, FloatAttr absolute,
                            FloatAttr relative) {
  for (auto [name, value] : {std::pair("atol", absolute), std::pair("rtol", relative)}) {
    if (!value)
      continue;
    printer << ", " << name << ' ';
    printer.printFloat(value.getValue());
  }
}

#include "compiler/Input/Iree/check.cpp.inc"
#include "compiler/Input/Iree/flow.cpp.inc"
#include "compiler/Input/Iree/util.cpp.inc"

#define GET_OP_CLASSES
#include "compiler/Input/Iree/IreeOps.cpp.inc"

void CheckDialect::initialize() {
  addOperations<ExpectTrueOp, ExpectFalseOp, ExpectEqOp, ExpectEqConstOp, ExpectAlmostEqOp,
                ExpectAlmostEqConstOp>();
}

void FlowDialect::initialize() { addOperations<DynamicConstantOp, TieShapeOp>(); }

void UtilDialect::initialize() {
  addOperations<UnfoldableConstantOp, OptimizationBarrierOp, GlobalOp, GlobalLoadOp,
                GlobalStoreOp>();
}
