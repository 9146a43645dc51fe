// Parses and prints the ops of locks and descriptors whose syntax has changed over the years.

#include "compiler/Dialect/Aie/Syntax.h"

namespace stepwell::aie {

ParseResult UseLockOp::parse(OpAsmParser &parser, OperationState &state) {
  SmallVector<OpFoldResult> amount;
  if (parser.parseLParen() || parseHandle(parser, state) || parser.parseComma() ||
      parseWord(parser, state, "action"))
    return failure();
  if (parser.parseOptionalComma()) {
    amount.push_back(parser.getBuilder().getI64IntegerAttr(1));
  } else {
    if (isAtValue(parser))
      markAsNewest(state);
    if (parseNumber(parser, 32, amount) ||
        (succeeded(parser.parseOptionalComma()) && parser.parseKeyword("Blocking")))
      return failure();
  }
  addNumbers(state, amount);
  return failure(parser.parseRParen() || parser.parseOptionalAttrDict(state.attributes));
}

void UseLockOp::print(OpAsmPrinter &printer) {
  printer << '(' << getLock() << ", " << getAction() << ", ";
  printNumbers(printer, aie::getNumbers(*this));
  printer << ')';
  printRest(printer, *this, {"action"});
}

namespace {

/// What follows a descriptor's buffer.
struct DescriptorParser {
  /// `, 0, 96, [<size = ...>], [<const_pad_before = ...>]`, of which any end may be left off.
  ParseResult parseByPosition() {
    SmallVector<int64_t> layout;
    for (int place = 0; succeeded(parser.parseOptionalComma()); ++place) {
      if (succeeded(parser.parseOptionalKeyword("pad_value"))) {
        if (parser.parseEqual() || parseI32(parser, state, "pad_value"))
          return failure();
        continue;
      }
      if (StringRef key; succeeded(parser.parseOptionalKeyword(&key, {"dims", "pad_dims"}))) {
        place = key == "dims" ? 2 : 3;
        if (parser.parseEqual())
          return failure();
      }
      if (*parser.getCurrentLocation().getPointer() == '[')
        place = std::max(place, 2);
      if (place < 2    ? parseNumber(parser, 32, place == 0 ? offset : length)
          : place == 2 ? parsePairs(parser, kLayoutNames, layout)
                       : parsePairs(parser, kPaddingNames, padding))
        return failure();
    }
    for (auto [i, number] : llvm::enumerate(layout))
      (i % 2 == 0 ? sizes : strides).push_back(parser.getBuilder().getI64IntegerAttr(number));
    return success();
  }

  /// `offset = 0 len = 96 sizes = [...] strides = [...] pad [...]`, each of which is optional.
  ParseResult parseByName() {
    for (StringRef key; succeeded(parser.parseOptionalKeyword(
             &key, {"offset", "len", "sizes", "strides", "pad", "pad_value"}));) {
      markAsNewest(state);
      if (key != "pad" && parser.parseEqual())
        return failure();
      if (key == "pad"         ? parsePairs(parser, kPaddingNames, padding)
          : key == "pad_value" ? parseI32(parser, state, key)
          : key.ends_with("s") ? parseNumberList(parser, key == "sizes" ? sizes : strides)
                               : parseNumber(parser, 32, key == "offset" ? offset : length))
        return failure();
    }
    return success();
  }

  OpAsmParser &parser;
  OperationState &state;
  SmallVector<OpFoldResult> offset = {}, length = {}, sizes = {}, strides = {};
  SmallVector<int64_t> padding = {};
};

} // namespace

ParseResult DmaBdOp::parse(OpAsmParser &parser, OperationState &state) {
  OpAsmParser::UnresolvedOperand buffer;
  Type type;
  DescriptorParser rest{parser, state};
  if (parser.parseLParen() || parser.parseOperand(buffer) || parser.parseColonType(type) ||
      parser.resolveOperand(buffer, type, state.operands) || rest.parseByPosition() ||
      rest.parseByName() || parser.parseRParen() || parser.parseOptionalAttrDict(state.attributes))
    return failure();
  if (rest.sizes.size() != rest.strides.size())
    return parser.emitError(parser.getNameLoc())
           << "has " << rest.sizes.size() << " sizes, but " << rest.strides.size() << " strides";

  // For a time, all of these were attributes.
  Builder &builder = parser.getBuilder();
  auto choose = [&](ArrayRef<OpFoldResult> given, StringRef name, int64_t absent) -> OpFoldResult {
    auto named = dyn_cast_if_present<IntegerAttr>(state.attributes.erase(name));
    return !given.empty() ? given.back() : named ? named : builder.getI64IntegerAttr(absent);
  };
  SmallVector<OpFoldResult> numbers = {choose(rest.offset, "offset", 0),
                                       choose(rest.length, "len", -1)};
  for (auto [size, stride] : llvm::zip(rest.sizes, rest.strides))
    numbers.append({size, stride});
  Attribute layout = state.attributes.erase("dimensions");
  for (auto [size, stride] : llvm::zip(readField(layout, "size"), readField(layout, "stride")))
    numbers.append({builder.getI64IntegerAttr(size), builder.getI64IntegerAttr(stride)});
  addNumbers(state, numbers);
  state.addAttribute("padding", builder.getDenseI64ArrayAttr(rest.padding));
  return success();
}

void DmaBdOp::print(OpAsmPrinter &printer) {
  printer << '(' << getBuffer() << " : " << getBuffer().getType();
  SmallVector<OpFoldResult> numbers = aie::getNumbers(*this);
  bool hasLength = getNumbers()[1] != -1;
  if (getDynamic().empty()) {
    if (hasLength || getNumbers()[0] != 0)
      printer << ", " << getNumbers().take_front(hasLength ? 2 : 1);
    if (numbers.size() > 2 || !getPadding().empty())
      printPairs(printer << ", ", kLayoutNames, getNumbers().drop_front(2));
    if (!getPadding().empty())
      printPairs(printer << ", ", kPaddingNames, getPadding());
  } else {
    SmallVector<OpFoldResult> lists[2];
    for (auto [i, number] : llvm::enumerate(llvm::drop_begin(numbers, 2)))
      lists[i % 2].push_back(number);
    printNumbers(printer << " offset = ", numbers[0]);
    printNumbers(printer << " len = ", numbers[1]);
    printNumbers(printer << " sizes = [", lists[0]);
    printNumbers(printer << "] strides = [", lists[1]);
    printer << ']';
    if (!getPadding().empty())
      printPairs(printer << " pad ", kPaddingNames, getPadding());
  }
  printer << ')';
  printRest(printer, *this, {"padding"});
}

ParseResult ShimAllocationOp::parse(OpAsmParser &parser, OperationState &state) {
  StringAttr label;
  if (parser.parseSymbolName(label, "label", state.attributes) || parser.parseLParen())
    return failure();
  bool hasTile = isAtValue(parser);
  if ((hasTile && (parseHandle(parser, state) || parser.parseComma())) ||
      parseWord(parser, state, "direction") || parser.parseComma() ||
      parseI32(parser, state, "channel") ||
      (!hasTile && (parser.parseComma() || parseI32(parser, state, "column"))))
    return failure();
  if (succeeded(parser.parseOptionalComma())) {
    Attribute packet;
    if (parsePacket(parser, packet))
      return failure();
    state.addAttribute("packet", packet);
  }
  return failure(parser.parseRParen() || parser.parseOptionalAttrDict(state.attributes));
}

void ShimAllocationOp::print(OpAsmPrinter &printer) {
  printer << ' ' << FlatSymbolRefAttr::get(getLabelAttr()) << '(';
  if (getTile())
    printer << getTile() << ", ";
  printer << getDirection() << ", " << getChannel();
  if (!getTile())
    printer << ", " << getColumn();
  if (Attribute packet = (*this)->getAttr("packet"))
    printPacket(printer << ", ", *this, packet);
  printer << ')';
  printRest(printer, *this, {"direction", "channel", "column", "packet"});
}

} // namespace stepwell::aie
