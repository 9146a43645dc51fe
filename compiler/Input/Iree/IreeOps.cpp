// The generated code of IREE's ops, and the syntax that only one or two of them have.

#include "compiler/Input/Iree/IreeOps.h"

#include "compiler/Dialect/Index.h"
#include "compiler/Input/Iree/OwnOps.h"
#include "compiler/Input/Iree/Syntax.h"

#include "mlir/Interfaces/ViewLikeInterface.h"

using namespace stepwell;
using namespace stepwell::iree;

using Delimiter = AsmParser::Delimiter;

StringRef iree::getOpaqueText(Attribute attribute, StringRef name) {
  auto opaque = dyn_cast_if_present<OpaqueAttr>(attribute);
  auto [dialect, mnemonic] = name.split('.');
  if (!opaque || opaque.getDialectNamespace() != dialect ||
      !opaque.getAttrData().starts_with(mnemonic))
    return "";
  return opaque.getAttrData();
}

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
  if (!getOpaqueText(value, "util.uninitialized").empty())
    value = nullptr;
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

/// `<key = value, ...>`, if it is there.
static ParseResult parseDroppedProperties(OpAsmParser &parser, StringAttr) {
  return failure(isAt(parser, "<") && failed(skipValue(parser)));
}

static void printDroppedProperties(OpAsmPrinter &, Operation *, StringAttr) {}

constexpr std::array<StringRef, 3> kRangeKeys = {"umin", "umax", "udiv"};

static ParseResult parseRange(OpAsmParser &parser, SmallVectorImpl<int64_t> &numbers) {
  std::array<uint64_t, 3> range = {0, UINT64_MAX, 1};
  ParseResult result = parser.parseCommaSeparatedList(Delimiter::LessGreater, [&]() -> ParseResult {
    StringRef key;
    if (parser.parseOptionalKeyword(&key, kRangeKeys))
      return parser.emitError(parser.getCurrentLocation(), "expected umin, umax or udiv");
    return failure(parser.parseEqual() ||
                   parser.parseInteger(range[llvm::find(kRangeKeys, key) - kRangeKeys.begin()]));
  });
  llvm::append_range(numbers, range);
  return result;
}

/// `%a<umax = 7>, %b[<udiv = 2>, <udiv = 4>]`.
static ParseResult parseAssumed(OpAsmParser &parser, Operands &values, ArrayAttr &ranges) {
  SmallVector<Attribute> lists;
  ParseResult result = parser.parseCommaSeparatedList([&] {
    SmallVector<int64_t> numbers;
    auto parseOne = [&] { return parseRange(parser, numbers); };
    if (parser.parseOperand(values.emplace_back()) ||
        (isAt(parser, "[") ? parser.parseCommaSeparatedList(Delimiter::Square, parseOne)
                           : parseOne()))
      return failure();
    lists.push_back(parser.getBuilder().getDenseI64ArrayAttr(numbers));
    return success();
  });
  ranges = parser.getBuilder().getArrayAttr(lists);
  return result;
}

SmallVector<AssumedRange> iree::getAssumedRanges(AssumeIntOp op, size_t operand) {
  SmallVector<AssumedRange> ranges;
  if (operand >= op.getRanges().size())
    return ranges;
  for (ArrayRef<int64_t> rest = cast<DenseI64ArrayAttr>(op.getRanges()[operand]); rest.size() >= 3;
       rest = rest.drop_front(3))
    ranges.push_back({static_cast<uint64_t>(rest[0]), static_cast<uint64_t>(rest[1]),
                      std::max<uint64_t>(rest[2], 1)});
  return ranges;
}

static void printAssumed(OpAsmPrinter &printer, AssumeIntOp op, ValueRange values, ArrayAttr) {
  llvm::interleaveComma(llvm::seq(values.size()), printer, [&](size_t i) {
    printer << values[i] << '[';
    llvm::interleaveComma(getAssumedRanges(op, i), printer, [&](AssumedRange range) {
      printer << "<umin = " << range.least << ", umax = " << range.greatest
              << ", udiv = " << range.divisor << '>';
    });
    printer << ']';
  });
}

/// `strided_dims([[0], [0, 1]])`, or the older `strided_outer_dims(1)`, which holds for each array.
static ParseResult parseStrided(OpAsmParser &parser, Attribute &strided) {
  StringRef keyword;
  return failure(
      succeeded(parser.parseOptionalKeyword(&keyword, {"strided_dims", "strided_outer_dims"})) &&
      (parser.parseLParen() || parser.parseAttribute(strided) || parser.parseRParen()));
}

static void printStrided(OpAsmPrinter &printer, Operation *, Attribute strided) {
  if (strided)
    printer << "strided_dims(" << strided << ')';
}

/// `layout(L)`, if it is there. Only its number of push constants matters.
static ParseResult parseLayout(OpAsmParser &parser, IntegerAttr &constants) {
  if (failed(parser.parseOptionalKeyword("layout")))
    return success();
  if (parser.parseLParen())
    return failure();
  Attribute whole;
  FailureOr<StringRef> text;
  if (isAt(parser, "<"))
    text = skipValue(parser);
  else if (succeeded(parser.parseAttribute(whole)))
    text = getOpaqueText(whole, "hal.pipeline.layout");
  if (failed(text))
    return failure();
  uint32_t count = 0;
  StringRef rest = text->split("constants").second.ltrim("= \t\r\n");
  if (!rest.empty() && rest.consumeInteger(10, count))
    return parser.emitError(parser.getNameLoc(), "has a layout with no number after `constants`");
  constants = parser.getBuilder().getI64IntegerAttr(count);
  return parser.parseRParen();
}

static void printLayout(OpAsmPrinter &printer, Operation *, IntegerAttr constants) {
  if (constants)
    printer << "layout(<constants = " << constants.getInt() << ">)";
}

/// Unlike an attribute, it leaves a `: index` after it alone.
static ParseResult parseInteger(OpAsmParser &parser, IntegerAttr &attribute) {
  uint32_t value = 0;
  ParseResult result = parser.parseInteger(value);
  attribute = parser.getBuilder().getI64IntegerAttr(value);
  return result;
}

static void printInteger(OpAsmPrinter &printer, Operation *, IntegerAttr attribute) {
  printer << attribute.getInt();
}

/// `ordinal(N)`, or the older `[N]`.
static ParseResult parseOrdinal(OpAsmParser &parser, IntegerAttr &ordinal) {
  if (succeeded(parser.parseOptionalLSquare()))
    return failure(parseInteger(parser, ordinal) || parser.parseRSquare());
  return failure(parser.parseKeyword("ordinal") || parser.parseLParen() ||
                 parseInteger(parser, ordinal) || parser.parseRParen());
}

static void printOrdinal(OpAsmPrinter &printer, Operation *, IntegerAttr ordinal) {
  printer << "ordinal(" << ordinal.getInt() << ')';
}

/// `(%argument: TYPE, ...) [-> TYPES] { ... }`.
static ParseResult parseBody(OpAsmParser &parser, Region &body) {
  SmallVector<OpAsmParser::Argument> arguments;
  SmallVector<Type> results;
  return failure(parser.parseArgumentList(arguments, Delimiter::Paren, /*allowType=*/true) ||
                 parser.parseOptionalArrowTypeList(results) || parser.parseRegion(body, arguments));
}

static void printBody(OpAsmPrinter &printer, Operation *, Region &body) {
  printer << '(';
  llvm::interleaveComma(body.getArguments(), printer,
                        [&](BlockArgument argument) { printer.printRegionArgument(argument); });
  printer << ") ";
  printer.printRegion(body, /*printEntryBlockArgs=*/false);
}

static ParseResult parseCountAfterBody(OpAsmParser &parser, Region &count) {
  StringRef keyword;
  return failure(succeeded(parser.parseOptionalKeyword(&keyword, {"count", "workgroups"})) &&
                 parseBody(parser, count));
}

static void printCountAfterBody(OpAsmPrinter &printer, Operation *op, Region &count) {
  if (count.empty())
    return;
  printer << "count";
  printBody(printer, op, count);
}

/// `count(...) -> (...) { ... } attributes {...}`, or the older `attributes {...} { ... }`. Sizes
/// such as `workgroup_size = [8, 2, 1]` may come first.
static ParseResult parseCount(OpAsmParser &parser, Region &count, NamedAttrList &attributes) {
  StringRef key;
  Attribute value;
  while (succeeded(parser.parseOptionalKeyword(
      &key, {"workgroup_size", "subgroup_size", "workgroup_local_memory"})))
    if (parser.parseEqual() || parser.parseAttribute(value, key, attributes))
      return failure();
  if (parseCountAfterBody(parser, count) || parser.parseOptionalAttrDictWithKeyword(attributes))
    return failure();
  return failure(count.empty() && isAt(parser, "{") && parser.parseRegion(count));
}

static void printCount(OpAsmPrinter &printer, Operation *op, Region &count, DictionaryAttr) {
  printCountAfterBody(printer, op, count);
  printer.printOptionalAttrDictWithKeyword(op->getDiscardableAttrDictionary().getValue());
}

/// `(%a, %b)`, or the older `%a, %b`.
static ParseResult parseWorkload(OpAsmParser &parser, NamedAttrList &attributes) {
  SmallVector<OpAsmParser::UnresolvedOperand> dropped;
  // With no operands and no brackets, a name on the next line is the result of another op.
  StringRef line =
      StringRef(parser.getNameLoc().getPointer(),
                parser.getCurrentLocation().getPointer() - parser.getNameLoc().getPointer());
  if (line.contains('\n'))
    return success();
  return failure(parser.parseOperandList(dropped, Delimiter::OptionalParen) ||
                 (dropped.empty() && parser.parseOperandList(dropped)) ||
                 parser.parseOptionalAttrDict(attributes));
}

static void printWorkload(OpAsmPrinter &, Operation *, DictionaryAttr) {}

/// `-> (TYPE{%size}, ...)`, if it is there.
static ParseResult parseRegionTypes(OpAsmParser &parser, SmallVectorImpl<Type> &types) {
  if (failed(parser.parseOptionalArrow()))
    return success();
  return parser.parseCommaSeparatedList(Delimiter::Paren,
                                        [&] { return parseShaped(parser, types.emplace_back()); });
}

static void printRegionTypes(OpAsmPrinter &printer, Operation *, TypeRange types) {
  printer << "-> (" << types << ')';
}

static bool hasSizesFor(Type type, ValueRange sizes) {
  auto bound = dyn_cast<BoundTensorType>(type);
  auto shaped = dyn_cast<ShapedType>(bound ? bound.getTensor() : type);
  return shaped && shaped.hasRank() && shaped.getNumDynamicDims() == sizes.size();
}

#define GET_OP_CLASSES
#include "compiler/Input/Iree/IreeOps.cpp.inc"

LogicalResult ReshapeOp::verify() {
  RankedTensorType source = getSource().getType();
  auto count = [](ShapedType type) { return product(SmallVector<Index>(type.getShape())).known(); };
  if (source.hasStaticShape() && getType().hasStaticShape() && count(source) != count(getType()))
    return emitError() << source << " and " << getType() << " have different numbers of elements";
  return success();
}

template <typename Op>
static LogicalResult verifyAccess(Op op) {
  unsigned rank = op.getView().getType().getTensor().getRank();
  return success(succeeded(verifyListOfOperandsOrIntegers(op, "offset", rank, op.getStaticOffsets(),
                                                          op.getOffsets())) &&
                 succeeded(verifyListOfOperandsOrIntegers(op, "size", rank, op.getStaticSizes(),
                                                          op.getSizes())) &&
                 succeeded(verifyListOfOperandsOrIntegers(op, "stride", rank, op.getStaticStrides(),
                                                          op.getStrides())));
}

LogicalResult LoadOp::verify() { return verifyAccess(*this); }

LogicalResult StoreOp::verify() {
  if (!getView().getType().getIsWritable())
    return emitError("this stores to a binding that is readonly");
  return verifyAccess(*this);
}

void iree::addOps(Dialect &dialect) {
  addOwnOps<
#define GET_OP_LIST
#include "compiler/Input/Iree/IreeOps.cpp.inc"
      >(dialect);
}
