#include "compiler/Input/Iree/AmdAieOps.h"

#include "compiler/Input/Iree/OwnOps.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

namespace stepwell::amdaie {

/// `(%target[offsets][sizes][strides], %source[...][...][...]) : (types)`
static ParseResult parseCopy(OpAsmParser &parser, OperationState &state, bool hasResult) {
  SmallVector<OpAsmParser::UnresolvedOperand> buffers;
  SmallVector<OpAsmParser::UnresolvedOperand> dynamic;
  SmallVector<int64_t> numbers;
  SmallVector<int64_t> counts;
  auto parseSide = [&]() -> ParseResult {
    if (parser.parseOperand(buffers.emplace_back()))
      return failure();
    for (int list = 0; list < 3; ++list) {
      DenseI64ArrayAttr own;
      if (parseDynamicIndexList(parser, dynamic, own))
        return failure();
      llvm::append_range(numbers, own.asArrayRef());
      counts.push_back(own.size());
    }
    return success();
  };
  SmallVector<Type> types;
  Builder &b = parser.getBuilder();
  if (parser.parseLParen() || parseSide() || parser.parseComma() || parseSide() ||
      parser.parseRParen() || parser.parseOptionalAttrDict(state.attributes) ||
      parser.parseColon() || parser.parseLParen() || parser.parseTypeList(types) ||
      parser.parseRParen() ||
      parser.resolveOperands(buffers, types, parser.getNameLoc(), state.operands) ||
      parser.resolveOperands(dynamic, b.getIndexType(), state.operands))
    return failure();
  state.attributes.set("numbers", b.getDenseI64ArrayAttr(numbers));
  state.attributes.set("counts", b.getDenseI64ArrayAttr(counts));
  state.types.append(hasResult, b.getIndexType());
  return success();
}

template <typename Op>
static void printCopy(OpAsmPrinter &printer, Op op) {
  for (auto [i, list] : llvm::enumerate(getLists(op))) {
    if (i % 3 == 0)
      printer << (i == 0 ? "(" : ", ") << op->getOperand(i / 3);
    printer << '[';
    llvm::interleaveComma(list, printer, [&](OpFoldResult number) {
      if (auto value = dyn_cast<Value>(number))
        printer << value;
      else
        printer << *getConstantIntValue(number);
    });
    printer << ']';
  }
  printer << ") : (" << op.getTarget().getType() << ", " << op.getSource().getType() << ')';
}

template <typename Op>
static LogicalResult verifyCopy(Op op) {
  ArrayRef<int64_t> counts = op.getCounts();
  int64_t rest = std::ssize(op.getNumbers());
  if (counts.size() != 6 || !llvm::all_equal(counts.take_front(3)) ||
      !llvm::all_equal(counts.take_back(3)) || counts[0] < 0 || counts[0] > rest || rest % 3 != 0 ||
      counts[3] != rest / 3 - counts[0] ||
      llvm::count(op.getNumbers(), ShapedType::kDynamic) != std::ssize(op.getDynamic()))
    return op.emitOpError("needs as many offsets as sizes and strides on each side");
  if (op.getTarget().getType().getElementType() != op.getSource().getType().getElementType())
    return op.emitOpError("needs one element type");
  return success();
}

static ParseResult parseMode(OpAsmParser &parser, StringAttr &mode) {
  StringRef word;
  if (parser.parseKeyword(&word))
    return failure();
  mode = parser.getBuilder().getStringAttr(word);
  return success();
}

static void printMode(OpAsmPrinter &printer, Operation *, StringAttr mode) {
  printer << mode.strref();
}

template <typename Op>
static LogicalResult verifyTiling(Op op, MemRefType plain, MemRefType tiled) {
  ArrayRef<int64_t> dimensions = op.getInnerDimsPos();
  ArrayRef<int64_t> order = op.getOuterDimsPerm();
  llvm::SmallDenseSet<int64_t> seen;
  auto isNew = [&](int64_t d) { return d >= 0 && d < plain.getRank() && seen.insert(d).second; };
  if (plain.getElementType() != tiled.getElementType() || !llvm::all_of(dimensions, isNew) ||
      tiled.getRank() != plain.getRank() + std::ssize(dimensions) ||
      op.getStaticInnerTiles().size() != dimensions.size() ||
      llvm::count(op.getStaticInnerTiles(), ShapedType::kDynamic) !=
          std::ssize(op.getInnerTiles()) ||
      (!order.empty() && (std::ssize(order) != plain.getRank() || !isPermutationVector(order))))
    return op.emitOpError("has tiles that do not fit its types");
  return success();
}

LogicalResult PackOp::verify() {
  if (getPaddingValue() && getPaddingValue().getType() != getSource().getType().getElementType())
    return emitOpError("needs a padding value of its element type");
  return verifyTiling(*this, getSource().getType(), getDest().getType());
}

LogicalResult UnpackOp::verify() {
  return verifyTiling(*this, getDest().getType(), getSource().getType());
}

} // namespace stepwell::amdaie

#define GET_OP_CLASSES
#include "compiler/Input/Iree/AmdAieOps.cpp.inc"

void stepwell::amdaie::addOps(mlir::Dialect &dialect) {
  iree::addOwnOps<
#define GET_OP_LIST
#include "compiler/Input/Iree/AmdAieOps.cpp.inc"
      >(dialect);
}
