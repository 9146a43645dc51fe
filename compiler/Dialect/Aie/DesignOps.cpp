// Builds, parses, prints and verifies the ops of a design at the level of FIFOs.

#include "compiler/Dialect/Aie/Syntax.h"

namespace stepwell::aie {

using Delimiter = AsmParser::Delimiter;

void DeviceOp::build(OpBuilder &builder, OperationState &state, StringRef chip, StringRef label) {
  state.addAttribute("chip", builder.getStringAttr(chip));
  if (!label.empty())
    state.addAttribute("label", builder.getStringAttr(label));
  state.addRegion()->emplaceBlock();
}

ParseResult DeviceOp::parse(OpAsmParser &parser, OperationState &state) {
  StringAttr label;
  Region &body = *state.addRegion();
  if (parser.parseLParen() || parseWord(parser, state, "chip") || parser.parseRParen())
    return failure();
  (void)parser.parseOptionalSymbolName(label);
  if (parser.parseRegion(body) || parser.parseOptionalAttrDict(state.attributes))
    return failure();
  if (Attribute name = label ? label : state.attributes.erase("sym_name"))
    state.addAttribute("label", name);
  if (body.empty())
    body.emplaceBlock();
  return success();
}

void DeviceOp::print(OpAsmPrinter &printer) {
  printer << '(' << getChip() << ") ";
  if (getLabel())
    printer << FlatSymbolRefAttr::get(getLabelAttr()) << ' ';
  printer.printRegion(getBodyRegion());
  printRest(printer, *this, {"chip"});
}

static ParseResult parsePlace(OpAsmParser &parser, OperationState &state) {
  Builder &builder = parser.getBuilder();
  auto parseOne = [&](StringRef name) {
    int64_t number = -1;
    SMLoc place = parser.getCurrentLocation();
    if (parser.parseOptionalQuestion()) {
      if (parser.parseInteger(number))
        return true;
      if (number < 0)
        return failed(parser.emitError(place) << "a tile's " << name << " cannot be negative");
    }
    state.addAttribute(name, builder.getIntegerAttr(builder.getIntegerType(64, true), number));
    return false;
  };
  state.addTypes(builder.getIndexType());
  return failure(parser.parseLParen() || parseOne("column") || parser.parseComma() ||
                 parseOne("row") || parser.parseRParen() ||
                 parser.parseOptionalAttrDict(state.attributes));
}

ParseResult TileOp::parse(OpAsmParser &parser, OperationState &state) {
  return parsePlace(parser, state);
}

ParseResult parseLogicalTile(OpAsmParser &parser, OperationState &state) {
  return failure(parser.parseLess() || parseWord(parser, state, "kind") || parser.parseGreater() ||
                 parsePlace(parser, state));
}

void TileOp::print(OpAsmPrinter &printer) {
  auto format = [](int64_t number) { return number < 0 ? "?" : std::to_string(number); };
  printer << '(' << format(getColumn()) << ", " << format(getRow()) << ')';
  printRest(printer, *this, {"column", "row"});
}

void TileOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  if (getColumn() >= 0 && getRow() >= 0)
    setName(getResult(), ("tile_" + Twine(getColumn()) + "_" + Twine(getRow())).str());
}

static DenseI64ArrayAttr getLayoutAttr(Builder &builder, ArrayRef<Dimension> layout) {
  SmallVector<int64_t> numbers;
  for (Dimension dimension : layout)
    numbers.append({dimension.size, dimension.stride});
  return builder.getDenseI64ArrayAttr(numbers);
}

void ObjectFifoOp::build(OpBuilder &builder, OperationState &state, StringRef name,
                         MemRefType objectType, Value producer, ValueRange consumers,
                         ArrayRef<int64_t> depths, ArrayRef<Dimension> toStream,
                         ArrayRef<Dimension> fromStream, int64_t repeatCount) {
  state.addOperands(producer);
  state.addOperands(consumers);
  state.addAttribute("label", builder.getStringAttr(name));
  ArrayAttr each = builder.getI32ArrayAttr(llvm::to_vector_of<int32_t>(depths));
  state.addAttribute("depth", depths.size() == 1 ? each[0] : each);
  state.addAttribute("object_type", TypeAttr::get(objectType));
  state.addAttribute("to_stream", getLayoutAttr(builder, toStream));
  state.addAttribute("from_stream", builder.getArrayAttr(SmallVector<Attribute>(
                                        consumers.size(), getLayoutAttr(builder, fromStream))));
  if (repeatCount != 1)
    state.addAttribute("repeat_count", builder.getI32IntegerAttr(repeatCount));
}

/// A tile, and perhaps a layout after one of `keywords`.
static ParseResult parseEnd(OpAsmParser &parser, OperationState &state,
                            ArrayRef<StringRef> keywords, Attribute &layout) {
  SmallVector<int64_t> numbers;
  StringRef keyword;
  if (parseHandle(parser, state) || (succeeded(parser.parseOptionalKeyword(&keyword, keywords)) &&
                                     parsePairs(parser, kLayoutNames, numbers)))
    return failure();
  layout = parser.getBuilder().getDenseI64ArrayAttr(numbers);
  return success();
}

static ParseResult parseInitialValues(OpAsmParser &parser, OperationState &state, Type type) {
  SmallVector<Attribute> values;
  auto parseOne = [&]() -> ParseResult {
    ElementsAttr elements;
    Type repeated;
    if (parseElements(parser, type, elements) ||
        (succeeded(parser.parseOptionalColon()) && parser.parseType(repeated)))
      return failure();
    values.push_back(elements);
    return success();
  };
  if (parser.parseCommaSeparatedList(Delimiter::Square, parseOne))
    return failure();
  state.addAttribute("initial_values", parser.getBuilder().getArrayAttr(values));
  return success();
}

ParseResult ObjectFifoOp::parse(OpAsmParser &parser, OperationState &state) {
  StringAttr label;
  Attribute toStream, depth;
  SmallVector<Attribute> fromStream;
  ObjectFifoType type;
  auto parseConsumer = [&] {
    return parseEnd(parser, state, {"dimensionsFromStream", "fromStream"},
                    fromStream.emplace_back());
  };
  if (parser.parseSymbolName(label, "label", state.attributes) || parser.parseLParen() ||
      parseEnd(parser, state, {"dimensionsToStream", "toStream"}, toStream) ||
      parser.parseComma() || parser.parseCommaSeparatedList(Delimiter::Braces, parseConsumer) ||
      parser.parseComma() || parser.parseAttribute(depth, "depth", state.attributes) ||
      parser.parseRParen() || parser.parseOptionalAttrDict(state.attributes) ||
      parser.parseColonType(type))
    return failure();
  state.addAttribute("object_type", TypeAttr::get(type.getObject()));
  state.addAttribute("to_stream", toStream);
  state.addAttribute("from_stream", parser.getBuilder().getArrayAttr(fromStream));
  return parser.parseOptionalEqual() ? success()
                                     : parseInitialValues(parser, state, type.getObject());
}

void ObjectFifoOp::print(OpAsmPrinter &printer) {
  auto printEnd = [&](Value tile, StringRef keyword, ArrayRef<int64_t> layout) {
    printer << tile;
    if (layout.empty())
      return;
    printer << ' ' << keyword << ' ';
    printPairs(printer, kLayoutNames, layout);
  };
  printer << ' ' << FlatSymbolRefAttr::get(getLabelAttr()) << '(';
  printEnd(getProducer(), "dimensionsToStream", getToStream());
  printer << ", {";
  llvm::interleaveComma(llvm::seq(getConsumers().size()), printer, [&](size_t i) {
    printEnd(getConsumers()[i], "dimensionsFromStream",
             cast<DenseI64ArrayAttr>(getFromStream()[i]));
  });
  printer << "}, " << getDepth() << ')';
  printRest(printer, *this, {"depth", "object_type", "to_stream", "from_stream", "initial_values"});
  auto type = cast<MemRefType>(getObjectType());
  printer << " : " << Type(ObjectFifoType::get(getContext(), type));
  if (!getInitialValues())
    return;
  printer << " = [";
  llvm::interleaveComma(*getInitialValues(), printer, [&](Attribute value) {
    printer.printAttributeWithoutType(value);
    printer << " : " << type;
  });
  printer << ']';
}

LogicalResult ObjectFifoOp::verify() {
  size_t ends = getConsumers().size() + 1;
  if (ends == 1 || getFromStream().size() != ends - 1)
    return emitOpError("needs at least one consumer, and a layout for each");
  auto each = dyn_cast<ArrayAttr>(getDepth());
  if (each && each.size() != ends)
    return emitOpError() << "has " << ends << " ends, but " << each.size() << " depths";
  for (Attribute depth : each ? SmallVector<Attribute>(each.getValue()) : SmallVector{getDepth()})
    if (auto number = dyn_cast<IntegerAttr>(depth); !number || !number.getValue().isIntN(31))
      return emitOpError() << "cannot have the depth " << depth;
  return success();
}

void LinkOp::build(OpBuilder &builder, OperationState &state, ArrayRef<ObjectFifoOp> inputs,
                   ArrayRef<ObjectFifoOp> outputs, ArrayRef<int64_t> inputOffsets,
                   ArrayRef<int64_t> outputOffsets) {
  auto getNames = [&](ArrayRef<ObjectFifoOp> fifos) {
    return builder.getArrayAttr(llvm::map_to_vector(fifos, [](ObjectFifoOp fifo) -> Attribute {
      return FlatSymbolRefAttr::get(fifo.getLabelAttr());
    }));
  };
  state.addAttribute("inputs", getNames(inputs));
  state.addAttribute("outputs", getNames(outputs));
  state.addAttribute("input_offsets", builder.getDenseI64ArrayAttr(inputOffsets));
  state.addAttribute("output_offsets", builder.getDenseI64ArrayAttr(outputOffsets));
}

ParseResult LinkOp::parse(OpAsmParser &parser, OperationState &state) {
  ArrayAttr names;
  if (parser.parseAttribute(names, "inputs", state.attributes) || parser.parseArrow() ||
      parser.parseAttribute(names, "outputs", state.attributes) || parser.parseLParen())
    return failure();
  SmallVector<int64_t> offsets[2];
  auto parseOffsets = [&](SmallVector<int64_t> &list) {
    return parser.parseCommaSeparatedList(Delimiter::Square,
                                          [&] { return parser.parseInteger(list.emplace_back()); });
  };
  Builder &builder = parser.getBuilder();
  if (succeeded(parser.parseOptionalRParen()))
    state.addAttribute("is_old", builder.getUnitAttr());
  else if (parseOffsets(offsets[0]) || parseOffsets(offsets[1]) || parser.parseRParen())
    return failure();
  state.addAttribute("input_offsets", builder.getDenseI64ArrayAttr(offsets[0]));
  state.addAttribute("output_offsets", builder.getDenseI64ArrayAttr(offsets[1]));
  return parser.parseOptionalAttrDict(state.attributes);
}

void LinkOp::print(OpAsmPrinter &printer) {
  printer << ' ' << getInputs() << " -> " << getOutputs() << '(';
  // A join or a distribute of 2024 has no later spelling.
  if (!getIsOld() || getInputs().size() + getOutputs().size() == 2)
    printer << '[' << getInputOffsets() << "] [" << getOutputOffsets() << ']';
  printer << ')';
  printRest(printer, *this, {"inputs", "outputs", "input_offsets", "output_offsets", "is_old"});
}

void CoreOp::build(OpBuilder &builder, OperationState &state, Value tile) {
  state.addOperands(tile);
  state.addTypes(builder.getIndexType());
  state.addRegion()->emplaceBlock();
}

static StringRef getName(Port port) { return port == Port::Produce ? "Produce" : "Consume"; }

void AcquireOp::build(OpBuilder &builder, OperationState &state, ObjectFifoOp fifo, Port port,
                      int64_t count) {
  Type type = SubviewType::get(builder.getContext(), cast<MemRefType>(fifo.getObjectType()));
  build(builder, state, type, fifo.getLabel(), getName(port), count);
}

LogicalResult AcquireOp::verify() {
  if (getNumResults() == 1 && isa<SubviewType>(getType(0)))
    return success();
  if (getNumResults() != getCount() || !llvm::all_of(getResultTypes(), llvm::IsaPred<MemRefType>))
    return emitOpError() << "must give one subview, or " << getCount() << " memrefs";
  return success();
}

void AccessOp::build(OpBuilder &builder, OperationState &state, AcquireOp acquire, int64_t index) {
  Value subview = acquire.getResult(0);
  build(builder, state, cast<SubviewType>(subview.getType()).getObject(), subview, index);
}

LogicalResult AccessOp::verify() {
  auto acquire = getSubview().getDefiningOp<AcquireOp>();
  if (!acquire || getSubview().getType().getObject() != getType())
    return emitOpError("must take the result of an acquire, and give an object of its type");
  if (getIndex() >= acquire.getCount())
    return emitOpError() << "accesses object " << getIndex() << ", which is not held: only "
                         << acquire.getCount() << " of " << acquire.getFifoAttr()
                         << " were acquired";
  return success();
}

void ReleaseOp::build(OpBuilder &builder, OperationState &state, ObjectFifoOp fifo, Port port,
                      int64_t count) {
  build(builder, state, fifo.getLabel(), getName(port), count);
}

} // namespace stepwell::aie
