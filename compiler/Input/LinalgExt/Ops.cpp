// One grammar covers these ops in every generation of their syntax:
//   NAME setting* [ins(...)] outs(...) [index_base(...)] [region] -> types
//   setting:  {attributes}  |  <setting, ...>  |  word  |  word(value)  |  word = value

#include "compiler/Input/LinalgExt/Ops.h"

#include "compiler/Input/Iree/AmdAieOps.h"
#include "compiler/Input/Iree/IreeOps.h"

using namespace stepwell;
using namespace stepwell::linalg_ext;

static ParseResult parseSetting(OpAsmParser &parser, OperationState &state, StringRef name) {
  Attribute value = parser.getBuilder().getUnitAttr();
  if (succeeded(parser.parseOptionalLParen())) {
    if (parser.parseAttribute(value) || parser.parseRParen())
      return failure();
  } else if (succeeded(parser.parseOptionalEqual())) {
    if (name == "dimension_map")
      value = DenseI64ArrayAttr::parse(parser, {});
    else if (parser.parseAttribute(value))
      return failure();
    if (!value)
      return failure();
  }
  if (llvm::is_contained(state.name.getAttributeNames(), name))
    state.attributes.set(name, value);
  else if (!llvm::is_contained({"decomposition_config", "unique_indices", "is_stable", "is_sorted"},
                               name))
    return parser.emitError(parser.getNameLoc()) << "has no setting '" << name << "'";
  return success();
}

static ParseResult parseOperands(OpAsmParser &parser, SmallVectorImpl<Value> &values) {
  SmallVector<OpAsmParser::UnresolvedOperand> operands;
  SmallVector<Type> types;
  SMLoc location = parser.getCurrentLocation();
  return failure(parser.parseLParen() || parser.parseOperandList(operands) ||
                 parser.parseOptionalColonTypeList(types) || parser.parseRParen() ||
                 parser.resolveOperands(operands, types, location, values));
}

static ParseResult parseOp(OpAsmParser &parser, OperationState &state) {
  StringRef word;
  auto parseInBrackets = [&] {
    return succeeded(parser.parseOptionalKeyword(&word))
               ? parseSetting(parser, state, word)
               : parser.parseOptionalAttrDict(state.attributes);
  };
  while (true) {
    if (parser.parseOptionalAttrDict(state.attributes) ||
        parser.parseCommaSeparatedList(AsmParser::Delimiter::OptionalLessGreater,
                                       parseInBrackets) ||
        parser.parseOptionalAttrDict(state.attributes) || parser.parseKeyword(&word))
      return failure();
    if (word == "outs")
      break;
    if (word == "ins" ? parseOperands(parser, state.operands) : parseSetting(parser, state, word))
      return failure();
  }

  SmallVector<Value> destinations;
  if (parseOperands(parser, destinations) ||
      (succeeded(parser.parseOptionalKeyword("index_base")) &&
       parseOperands(parser, state.operands)))
    return failure();
  state.addOperands(destinations);
  OptionalParseResult region = parser.parseOptionalRegion(*state.addRegion());
  if (region.has_value() && failed(*region))
    return failure();
  if (succeeded(parser.parseOptionalArrow()) && parser.parseTypeList(state.types))
    return failure();
  if (TypeRange(state.types) != ValueRange(destinations).getTypes())
    return parser.emitError(parser.getNameLoc(), "must give a tensor of each type in `outs`");
  return success();
}

static void printOp(OpAsmPrinter &printer, Operation *op) {
  printer.printOptionalAttrDict(op->getAttrDictionary().getValue());
  auto print = [&](StringRef word, ValueRange values) {
    if (!values.empty())
      printer << ' ' << word << '(' << values << " : " << values.getTypes() << ')';
  };
  size_t results = std::min(op->getNumResults(), op->getNumOperands());
  print("ins", op->getOperands().drop_back(results));
  print("outs", op->getOperands().take_back(results));
  for (Region &region : op->getRegions())
    if (!region.empty())
      (printer << ' ').printRegion(region);
  printer << " -> " << op->getResultTypes();
}

#include "compiler/Input/LinalgExt/Dialect.cpp.inc"

#define GET_OP_CLASSES
#include "compiler/Input/LinalgExt/Ops.cpp.inc"

void LinalgExtDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "compiler/Input/LinalgExt/Ops.cpp.inc"
      >();
  iree::addOps(*this);
  amdaie::addOps(*this);
}
