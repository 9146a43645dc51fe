#include "compiler/Dialect/Aie/Syntax.h"

#include "llvm/Support/Regex.h"

namespace stepwell::aie {

using Delimiter = AsmParser::Delimiter;

SmallVector<int64_t> readField(Attribute attribute, StringRef key) {
  SmallVector<int64_t> numbers;
  auto opaque = dyn_cast_if_present<OpaqueAttr>(attribute);
  llvm::Regex field(("[<, ]" + key + " *= *(-?[0-9][0-9a-fA-Fx]*)").str());
  SmallVector<StringRef> groups;
  for (StringRef rest = opaque ? opaque.getAttrData() : ""; field.match(rest, &groups);) {
    if (groups[1].getAsInteger(0, numbers.emplace_back()))
      numbers.back() = -1;
    rest = rest.drop_front(groups[0].end() - rest.begin());
  }
  return numbers;
}

ParseResult parseWord(OpAsmParser &parser, StringAttr &word) {
  std::string text;
  if (parser.parseKeywordOrString(&text))
    return failure();
  word = parser.getBuilder().getStringAttr(text);
  return success();
}

ParseResult parseWord(OpAsmParser &parser, OperationState &state, StringRef attribute) {
  StringAttr word;
  if (parseWord(parser, word))
    return failure();
  state.addAttribute(attribute, word);
  return success();
}

void printWord(OpAsmPrinter &printer, Operation *, StringAttr word) {
  printer.printKeywordOrString(word);
}

ParseResult parseHandle(OpAsmParser &parser, OperationState &state) {
  OpAsmParser::UnresolvedOperand name;
  return failure(parser.parseOperand(name) ||
                 parser.resolveOperand(name, parser.getBuilder().getIndexType(), state.operands));
}

ParseResult parseI32(OpAsmParser &parser, OperationState &state, StringRef attribute) {
  int32_t number = 0;
  if (parser.parseInteger(number))
    return failure();
  state.addAttribute(attribute, parser.getBuilder().getI32IntegerAttr(number));
  return success();
}

ParseResult parsePacket(OpAsmParser &parser, Attribute &packet) {
  if (*parser.getCurrentLocation().getPointer() == '#')
    return parser.parseAttribute(packet);
  SmallVector<std::string> fields;
  auto parseField = [&]() -> ParseResult {
    StringRef key;
    int64_t number = 0;
    if (parser.parseKeyword(&key) || parser.parseEqual() || parser.parseInteger(number))
      return failure();
    fields.push_back((key + " = " + Twine(number)).str());
    return success();
  };
  if (parser.parseCommaSeparatedList(Delimiter::LessGreater, parseField))
    return failure();
  Builder &builder = parser.getBuilder();
  packet = OpaqueAttr::get(builder.getStringAttr("aie"),
                           "packet_info<" + llvm::join(fields, ", ") + ">", builder.getNoneType());
  return success();
}

void printPacket(OpAsmPrinter &printer, Operation *, Attribute packet) {
  auto get = [&](StringRef key) {
    SmallVector<int64_t> numbers = readField(packet, key);
    return numbers.empty() ? 0 : numbers.front();
  };
  printer << "<pkt_type = " << get("pkt_type") << ", pkt_id = " << get("pkt_id") << '>';
}

ParseResult parseElements(OpAsmParser &parser, Type type, ElementsAttr &elements) {
  auto memref = dyn_cast<MemRefType>(type);
  if (!memref || !memref.hasStaticShape())
    return parser.emitError(parser.getCurrentLocation(), "contents need a memref of static shape");
  return parser.parseAttribute(elements,
                               RankedTensorType::get(memref.getShape(), memref.getElementType()));
}

ParseResult parseContents(OpAsmParser &parser, Type type, ElementsAttr &contents) {
  return parser.parseOptionalEqual() ? success() : parseElements(parser, type, contents);
}

void printContents(OpAsmPrinter &printer, Operation *, Type, ElementsAttr contents) {
  if (!contents)
    return;
  printer << " = ";
  printer.printAttributeWithoutType(contents);
}

ParseResult parsePairs(OpAsmParser &parser, PairNames names, SmallVectorImpl<int64_t> &numbers) {
  auto parseOne = [&](StringRef name) {
    // Padding was once named after the only value that it had.
    StringRef given, rest = name;
    std::string older = rest.consume_front("const") ? ("zero" + rest).str() : name.str();
    return (succeeded(parser.parseOptionalKeyword(&given, {name, older})) && parser.parseEqual()) ||
           parser.parseInteger(numbers.emplace_back());
  };
  return parser.parseCommaSeparatedList(Delimiter::Square, [&] {
    return failure(parser.parseLess() || parseOne(names[0]) || parser.parseComma() ||
                   parseOne(names[1]) || parser.parseGreater());
  });
}

void printPairs(OpAsmPrinter &printer, PairNames names, ArrayRef<int64_t> numbers) {
  printer << '[';
  for (size_t i = 0; i + 1 < numbers.size(); i += 2)
    printer << (i > 0 ? ", <" : "<") << names[0] << " = " << numbers[i] << ", " << names[1] << " = "
            << numbers[i + 1] << '>';
  printer << ']';
}

bool isAtValue(OpAsmParser &parser) { return *parser.getCurrentLocation().getPointer() == '%'; }

ParseResult parseNumber(OpAsmParser &parser, unsigned bits,
                        SmallVectorImpl<OpFoldResult> &numbers) {
  Builder &builder = parser.getBuilder();
  if (!isAtValue(parser)) {
    int64_t number = 0;
    if (parser.parseInteger(number))
      return failure();
    numbers.push_back(builder.getI64IntegerAttr(number));
    return success();
  }
  OpAsmParser::UnresolvedOperand name;
  SmallVector<Value, 1> value;
  if (parser.parseOperand(name) || parser.resolveOperand(name, builder.getIntegerType(bits), value))
    return failure();
  numbers.push_back(getAsOpFoldResult(value.front()));
  return success();
}

ParseResult parseNumberList(OpAsmParser &parser, SmallVectorImpl<OpFoldResult> &numbers) {
  return parser.parseCommaSeparatedList(Delimiter::Square,
                                        [&] { return parseNumber(parser, 64, numbers); });
}

void addNumbers(OperationState &state, ArrayRef<OpFoldResult> numbers) {
  auto [constants, values] = decomposeMixedValues(numbers);
  state.addOperands(values);
  state.addAttribute("numbers", DenseI64ArrayAttr::get(state.getContext(), constants));
}

void printNumbers(OpAsmPrinter &printer, ArrayRef<OpFoldResult> numbers) {
  llvm::interleaveComma(numbers, printer, [&](OpFoldResult number) {
    if (auto value = dyn_cast<Value>(number))
      printer << value;
    else
      printer << *getConstantIntValue(number);
  });
}

void markAsNewest(OperationState &state) {
  state.attributes.set(kNewestSyntaxAttr, UnitAttr::get(state.getContext()));
}

void printRest(OpAsmPrinter &printer, Operation *op, ArrayRef<StringRef> shown) {
  SmallVector<StringRef> hidden = {"label", "numbers", kNewestSyntaxAttr};
  llvm::append_range(hidden, shown);
  printer.printOptionalAttrDict(op->getAttrDictionary().getValue(), hidden);
}

} // namespace stepwell::aie
