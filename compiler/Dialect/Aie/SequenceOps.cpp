// Builds, parses and prints the runtime sequence, and those of its ops whose syntax has changed.

#include "compiler/Dialect/Aie/Syntax.h"

namespace stepwell::aie {

using Delimiter = AsmParser::Delimiter;

void RuntimeSequenceOp::build(OpBuilder &builder, OperationState &state, TypeRange arguments,
                              StringRef label) {
  if (!label.empty())
    state.addAttribute("label", builder.getStringAttr(label));
  state.addRegion()->emplaceBlock().addArguments(
      arguments, SmallVector<Location>(arguments.size(), state.location));
}

ParseResult RuntimeSequenceOp::parse(OpAsmParser &parser, OperationState &state) {
  StringAttr label;
  (void)parser.parseOptionalSymbolName(label, "label", state.attributes);
  SmallVector<OpAsmParser::Argument> arguments;
  if (parser.parseArgumentList(arguments, Delimiter::OptionalParen, /*allowType=*/true,
                               /*allowAttrs=*/true) ||
      parser.parseOptionalAttrDictWithKeyword(state.attributes))
    return failure();
  // For `--input=NAME=`.
  for (OpAsmParser::Argument &argument : arguments)
    argument.sourceLoc =
        NameLoc::get(parser.getBuilder().getStringAttr(argument.ssaName.name.drop_front()),
                     parser.getEncodedSourceLoc(argument.ssaName.location));
  Region &body = *state.addRegion();
  if (parser.parseRegion(body, arguments))
    return failure();
  if (body.empty())
    body.emplaceBlock();
  return parser.parseOptionalAttrDict(state.attributes);
}

void RuntimeSequenceOp::print(OpAsmPrinter &printer) {
  if (getLabel())
    printer << ' ' << FlatSymbolRefAttr::get(getLabelAttr());
  printer << '(';
  llvm::interleaveComma(getBody().getArguments(), printer,
                        [&](BlockArgument argument) { printer.printRegionArgument(argument); });
  printer << ") ";
  printer.printRegion(getBody(), /*printEntryBlockArgs=*/false);
  printRest(printer, *this);
}

void DmaMemcpyNdOp::build(OpBuilder &builder, OperationState &state, Value buffer,
                          ArrayRef<int64_t> offsets, ArrayRef<int64_t> sizes,
                          ArrayRef<int64_t> strides, int64_t id, StringRef metadata,
                          bool issueToken) {
  state.addOperands(buffer);
  auto numbers = llvm::to_vector_of<int64_t>(llvm::concat<const int64_t>(offsets, sizes, strides));
  state.addAttribute("numbers", builder.getDenseI64ArrayAttr(numbers));
  state.addAttribute("id", builder.getI64IntegerAttr(id));
  state.addAttribute("metadata", FlatSymbolRefAttr::get(builder.getContext(), metadata));
  if (issueToken)
    state.addAttribute("issue_token", builder.getBoolAttr(true));
}

/// With three strides, the last offsets index the memref's shape and any others are ignored.
static ParseResult applyOldRule(OpAsmParser &parser, MemRefType type,
                                SmallVectorImpl<OpFoldResult> &numbers) {
  uint64_t base = 0, stride = 1;
  Builder &builder = parser.getBuilder();
  for (int64_t i = 0; i < 4; ++i) {
    std::optional<int64_t> offset = getConstantIntValue(numbers[3 - i]);
    if (!offset || !type.hasStaticShape())
      return parser.emitError(parser.getNameLoc(),
                              "has three strides, so its offsets and its shape must be constant");
    if (i < type.getRank()) {
      base += *offset * stride;
      stride *= type.getShape()[type.getRank() - 1 - i];
    }
    numbers[3 - i] = builder.getI64IntegerAttr(0);
  }
  numbers[3] = builder.getI64IntegerAttr(static_cast<int64_t>(base));
  numbers.push_back(builder.getI64IntegerAttr(1));
  return success();
}

ParseResult DmaMemcpyNdOp::parse(OpAsmParser &parser, OperationState &state) {
  int64_t unused = 0;
  if (parser.parseLParen() ||
      (!isAtValue(parser) && (parser.parseInteger(unused) || parser.parseComma() ||
                              parser.parseInteger(unused) || parser.parseComma())))
    return failure();
  OpAsmParser::UnresolvedOperand buffer;
  SmallVector<OpFoldResult> numbers;
  if (parser.parseOperand(buffer))
    return failure();
  for (size_t count : {4, 8, 12}) {
    if (parseNumberList(parser, numbers))
      return failure();
    if (numbers.size() != count && (count != 12 || numbers.size() != 11))
      return parser.emitError(parser.getNameLoc(),
                              "takes four offsets, four sizes, and three or four strides");
  }
  if (succeeded(parser.parseOptionalComma())) {
    Attribute packet;
    if (parser.parseKeyword("packet") || parser.parseEqual() || parsePacket(parser, packet))
      return failure();
    state.addAttribute("packet", packet);
  }
  MemRefType type;
  if (parser.parseRParen() || parser.parseOptionalAttrDict(state.attributes) ||
      parser.parseColonType(type) || parser.resolveOperand(buffer, type, state.operands) ||
      (numbers.size() == 11 && applyOldRule(parser, type, numbers)))
    return failure();
  addNumbers(state, numbers);
  return success();
}

void DmaMemcpyNdOp::print(OpAsmPrinter &printer) {
  printer << '(' << getBuffer();
  SmallVector<OpFoldResult> numbers = aie::getNumbers(*this);
  for (size_t first : {0, 4, 8}) {
    printNumbers(printer << '[', ArrayRef(numbers).slice(first, 4));
    printer << ']';
  }
  if (Attribute packet = (*this)->getAttr("packet"))
    printPacket(printer << ", packet = ", *this, packet);
  printer << ')';
  printRest(printer, *this, {"packet"});
  printer << " : " << getBuffer().getType();
}

/// The dictionary, and the types that follow it if the op has values.
static ParseResult parseTail(OpAsmParser &parser, OperationState &state) {
  SmallVector<Type> types;
  if (parser.parseOptionalAttrDict(state.attributes) || parser.parseOptionalColonTypeList(types))
    return failure();
  if (!types.empty())
    markAsNewest(state);
  return success();
}

/// Adds `numbers`, or if there are none the attributes `names`, as which they used to be written.
static ParseResult addFields(OpAsmParser &parser, OperationState &state, ArrayRef<StringRef> names,
                             SmallVectorImpl<OpFoldResult> &numbers) {
  for (StringRef name : numbers.empty() ? names : ArrayRef<StringRef>()) {
    auto number = dyn_cast_if_present<IntegerAttr>(state.attributes.erase(name));
    if (!number || !number.getValue().isSignedIntN(64))
      return parser.emitError(parser.getNameLoc())
             << "needs the integer attribute '" << name << "'";
    numbers.push_back(number);
  }
  addNumbers(state, numbers);
  return success();
}

static ParseResult parseFields(OpAsmParser &parser, OperationState &state,
                               ArrayRef<StringRef> names) {
  SmallVector<OpFoldResult> numbers;
  return failure(parser.parseCommaSeparatedList(Delimiter::OptionalParen,
                                                [&] { return parseNumber(parser, 32, numbers); }) ||
                 parseTail(parser, state) || addFields(parser, state, names, numbers));
}

/// The dictionary, with constant numbers as the attributes `names`.
template <typename Op>
static void printDictionary(OpAsmPrinter &printer, Op op, ArrayRef<StringRef> names,
                            bool isUnsigned, ArrayRef<StringRef> shown = {}) {
  NamedAttrList all(op->getAttrDictionary());
  Type type = IntegerType::get(op.getContext(), 32,
                               isUnsigned ? IntegerType::Unsigned : IntegerType::Signless);
  if (op.getDynamic().empty())
    for (auto [name, number] : llvm::zip_equal(names, op.getNumbers()))
      all.set(name, IntegerAttr::get(type, APInt(32, static_cast<uint32_t>(number))));
  all.erase("numbers");
  all.erase(kNewestSyntaxAttr);
  printer.printOptionalAttrDict(all.getDictionary(op.getContext()).getValue(), shown);
}

template <typename Op>
static void printFields(OpAsmPrinter &printer, Op op, ArrayRef<StringRef> names, bool isUnsigned) {
  if (!op.getDynamic().empty()) {
    printNumbers(printer << '(', getNumbers(op));
    printer << ')';
  }
  printDictionary(printer, op, names, isUnsigned);
}

constexpr StringRef kSyncFields[] = {"column",  "row",        "direction",
                                     "channel", "column_num", "row_num"};
constexpr StringRef kWriteFields[] = {"address", "value"};
constexpr StringRef kMaskWriteFields[] = {"address", "value", "mask"};
constexpr StringRef kPatchFields[] = {"arg_plus"};
constexpr StringRef kPushFields[] = {"bd_id", "repeat_count"};

ParseResult SyncOp::parse(OpAsmParser &parser, OperationState &state) {
  return parseFields(parser, state, kSyncFields);
}

void SyncOp::print(OpAsmPrinter &printer) {
  printFields(printer, *this, kSyncFields, /*isUnsigned=*/false);
}

ParseResult Write32Op::parse(OpAsmParser &parser, OperationState &state) {
  return parseFields(parser, state, kWriteFields);
}

void Write32Op::print(OpAsmPrinter &printer) {
  printFields(printer, *this, kWriteFields, /*isUnsigned=*/true);
}

ParseResult MaskWrite32Op::parse(OpAsmParser &parser, OperationState &state) {
  return parseFields(parser, state, kMaskWriteFields);
}

void MaskWrite32Op::print(OpAsmPrinter &printer) {
  printFields(printer, *this, kMaskWriteFields, /*isUnsigned=*/true);
}

ParseResult AddressPatchOp::parse(OpAsmParser &parser, OperationState &state) {
  SmallVector<OpFoldResult> numbers;
  SmallVector<Type> types;
  if (succeeded(parser.parseOptionalLParen()) &&
      (parseNumber(parser, 32, numbers) || parser.parseOptionalColonTypeList(types) ||
       parser.parseRParen()))
    return failure();
  return failure(parseTail(parser, state) || addFields(parser, state, kPatchFields, numbers));
}

void AddressPatchOp::print(OpAsmPrinter &printer) {
  printFields(printer, *this, kPatchFields, /*isUnsigned=*/false);
}

ParseResult PushQueueOp::parse(OpAsmParser &parser, OperationState &state) {
  SmallVector<OpFoldResult> numbers;
  return failure(parser.parseLParen() || parseI32(parser, state, "column") || parser.parseComma() ||
                 parseI32(parser, state, "row") || parser.parseComma() ||
                 parseWord(parser, state, "direction") || parser.parseColon() ||
                 parseI32(parser, state, "channel") || parser.parseRParen() ||
                 (succeeded(parser.parseOptionalKeyword("bd_id")) &&
                  (parseNumber(parser, 32, numbers) || parser.parseKeyword("repeat") ||
                   parseNumber(parser, 32, numbers))) ||
                 parseTail(parser, state) || addFields(parser, state, kPushFields, numbers));
}

void PushQueueOp::print(OpAsmPrinter &printer) {
  printer << '(' << getColumn() << ", " << getRow() << ", " << getDirection() << " : "
          << getChannel() << ')';
  if (!getDynamic().empty()) {
    printNumbers(printer << " bd_id ", aie::getNumbers(*this)[0]);
    printNumbers(printer << " repeat ", aie::getNumbers(*this)[1]);
  }
  printDictionary(printer, *this, kPushFields, /*isUnsigned=*/false,
                  {"column", "row", "direction", "channel"});
}

ParseResult SetLockOp::parse(OpAsmParser &parser, OperationState &state) {
  SmallVector<OpFoldResult> value;
  if (parser.parseLParen() || parseHandle(parser, state) || parser.parseComma() ||
      parseNumber(parser, 32, value) || parser.parseRParen())
    return failure();
  addNumbers(state, value);
  return parseTail(parser, state);
}

void SetLockOp::print(OpAsmPrinter &printer) {
  printNumbers(printer << '(' << getLock() << ", ", aie::getNumbers(*this));
  printRest(printer << ')', *this);
}

ParseResult RtpWriteOp::parse(OpAsmParser &parser, OperationState &state) {
  StringAttr name;
  SmallVector<OpFoldResult> numbers;
  int64_t unused = 0;
  // In 2024 a column and a row came first, and the name was an attribute.
  if (parser.parseLParen() ||
      (parser.parseOptionalSymbolName(name) &&
       (parser.parseInteger(unused) || parser.parseComma() || parser.parseInteger(unused))) ||
      parser.parseComma() || parseNumber(parser, 32, numbers) || parser.parseComma() ||
      parseNumber(parser, 32, numbers) || parser.parseRParen() || parseTail(parser, state))
    return failure();
  if (!name)
    name = dyn_cast_if_present<StringAttr>(state.attributes.erase("buffer_sym_name"));
  if (name)
    state.addAttribute("buffer", FlatSymbolRefAttr::get(name));
  addNumbers(state, numbers);
  return success();
}

void RtpWriteOp::print(OpAsmPrinter &printer) {
  printNumbers(printer << '(' << getBufferAttr() << ", ", aie::getNumbers(*this));
  printRest(printer << ')', *this, {"buffer"});
}

} // namespace stepwell::aie
