#include "compiler/Input/Iree/Syntax.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Interfaces/CallInterfaces.h"

namespace stepwell::iree {

using Delimiter = AsmParser::Delimiter;

static const char *getPosition(AsmParser &parser) {
  return parser.getCurrentLocation().getPointer();
}

bool isAt(AsmParser &parser, StringRef characters) {
  return characters.contains(*getPosition(parser));
}

static void skipToken(AsmParser &parser) {
  static constexpr ParseResult (AsmParser::*kPunctuation[])() = {
      &AsmParser::parseOptionalLParen,  &AsmParser::parseOptionalRParen,
      &AsmParser::parseOptionalLSquare, &AsmParser::parseOptionalRSquare,
      &AsmParser::parseOptionalLBrace,  &AsmParser::parseOptionalRBrace,
      &AsmParser::parseOptionalLess,    &AsmParser::parseOptionalGreater,
      &AsmParser::parseOptionalComma,   &AsmParser::parseOptionalEqual,
      &AsmParser::parseOptionalColon,   &AsmParser::parseOptionalQuestion,
      &AsmParser::parseOptionalArrow,   &AsmParser::parseOptionalVerticalBar,
      &AsmParser::parseOptionalPlus,    &AsmParser::parseOptionalStar,
      &AsmParser::parseOptionalMinus};
  StringRef keyword;
  APInt integer;
  if (llvm::any_of(kPunctuation, [&](auto parse) { return succeeded((parser.*parse)()); }) ||
      succeeded(parser.parseOptionalKeyword(&keyword)) ||
      parser.parseOptionalInteger(integer).has_value())
    return;
  // A dialect's attribute is passed over even when its parser refuses it, as upstream's do with the
  // target descriptions of earlier years.
  ScopedDiagnosticHandler mute(parser.getContext(), [](Diagnostic &) { return success(); });
  Attribute attribute;
  (void)parser.parseOptionalAttribute(attribute);
}

FailureOr<StringRef> skipValue(AsmParser &parser) {
  const char *start = getPosition(parser);
  int64_t depth = 0;
  do {
    const char *before = getPosition(parser);
    depth += isAt(parser, "([{<") - isAt(parser, ")]}>");
    skipToken(parser);
    if (getPosition(parser) == before || depth < 0)
      return LogicalResult(parser.emitError(SMLoc::getFromPointer(before), "expected a value"));
  } while (depth > 0);
  return StringRef(start, getPosition(parser) - start);
}

ParseResult parseDropped(OpAsmParser &parser, StringRef keywords) {
  auto allowed = llvm::to_vector(llvm::split(keywords, ' '));
  StringRef keyword;
  // In 2023 a variant had `, target = ...`.
  while ((allowed.front() == "target" && succeeded(parser.parseOptionalComma())) ||
         succeeded(parser.parseOptionalKeyword(&keyword, allowed))) {
    SmallVector<OpAsmParser::UnresolvedOperand> sizes;
    if (keyword == "encoding_dims") {
      if (parser.parseOperandList(sizes, Delimiter::Braces))
        return failure();
      continue;
    }
    (void)parser.parseOptionalEqual();
    if (isAt(parser, "({<#\"0123456789") && failed(skipValue(parser)))
      return failure();
  }
  return success();
}

static ParseResult parseSizes(OpAsmParser &parser, Operands &sizes) {
  SmallVector<OpAsmParser::UnresolvedOperand> parsed;
  ParseResult result = parser.parseOperandList(parsed, Delimiter::OptionalBraces);
  llvm::append_range(sizes, parsed);
  return result;
}

ParseResult parseSized(OpAsmParser &parser, Type &type, Operands &sizes) {
  return failure(parser.parseType(type) || parseSizes(parser, sizes));
}

void printSized(OpAsmPrinter &printer, Operation *, Type type, ValueRange sizes) {
  printer << type;
  if (!sizes.empty())
    printer << '{' << sizes << '}';
}

ParseResult parseShaped(OpAsmParser &parser, Type &type) {
  OpAsmParser::UnresolvedOperand tied;
  if (isAt(parser, "%") && (parser.parseOperand(tied) || parser.parseKeyword("as")))
    return failure();
  SmallVector<OpAsmParser::UnresolvedOperand> sizes;
  return failure(parseSized(parser, type, sizes) ||
                 (succeeded(parser.parseOptionalKeyword("as")) && parseSized(parser, type, sizes)));
}

void printShaped(OpAsmPrinter &printer, Operation *, Type type) { printer << type; }

FailureOr<int64_t> parseResult(OpAsmParser &parser,
                               ArrayRef<OpAsmParser::UnresolvedOperand> arguments,
                               ArrayRef<Type> argumentTypes, Type &type) {
  if (!isAt(parser, "%"))
    return parser.parseType(type) ? FailureOr<int64_t>() : -1;
  OpAsmParser::UnresolvedOperand tied;
  if (parser.parseOperand(tied))
    return failure();
  const auto *found = llvm::find_if(arguments, [&](const OpAsmParser::UnresolvedOperand &other) {
    return other.name == tied.name && other.number == tied.number;
  });
  int64_t position = found - arguments.begin();
  if (found == arguments.end() || position >= std::ssize(argumentTypes))
    return LogicalResult(parser.emitError(tied.location, "a result must be tied to an argument"));
  type = argumentTypes[position];
  if (succeeded(parser.parseOptionalKeyword("as")) && parser.parseType(type))
    return failure();
  return position;
}

/// `(A, B)`, or `A` alone.
static ParseResult parseOneOrList(OpAsmParser &parser, function_ref<ParseResult()> parseOne) {
  return isAt(parser, "(") ? parser.parseCommaSeparatedList(Delimiter::Paren, parseOne)
                           : parseOne();
}

ParseResult parseLaunchType(OpAsmParser &parser, ArrayRef<OpAsmParser::UnresolvedOperand> arguments,
                            SmallVectorImpl<Type> &argumentTypes, SmallVectorImpl<Type> &results,
                            Operands &sizes, DenseI64ArrayAttr &tied) {
  SmallVector<int64_t> positions;
  auto parseArgument = [&] { return parseShaped(parser, argumentTypes.emplace_back()); };
  auto parseOne = [&]() -> ParseResult {
    FailureOr<int64_t> position =
        parseResult(parser, arguments, argumentTypes, results.emplace_back());
    if (failed(position))
      return failure();
    positions.push_back(*position);
    SmallVector<OpAsmParser::UnresolvedOperand> repeated;
    return parseSizes(parser, *position < 0 ? sizes : repeated);
  };
  if (parser.parseCommaSeparatedList(Delimiter::Paren, parseArgument) || parser.parseArrow() ||
      parseOneOrList(parser, parseOne))
    return failure();
  tied = parser.getBuilder().getDenseI64ArrayAttr(positions);
  return success();
}

void printLaunchType(OpAsmPrinter &printer, Operation *op, ValueRange arguments,
                     TypeRange argumentTypes, TypeRange results, ValueRange sizes,
                     ArrayRef<int64_t> tied) {
  printer << '(' << argumentTypes << ") -> (";
  llvm::interleaveComma(llvm::zip(results, tied), printer, [&](auto result) {
    auto [type, position] = result;
    if (position >= 0) {
      printer << arguments[position] << " as " << type;
      return;
    }
    size_t count = cast<ShapedType>(type).getNumDynamicDims();
    printSized(printer, op, type, sizes.take_front(count));
    sizes = sizes.drop_front(count);
  });
  printer << ')';
}

ParseResult parseFunction(OpAsmParser &parser, OperationState &state) {
  Builder &builder = parser.getBuilder();
  (void)impl::parseOptionalVisibilityKeyword(parser, state.attributes);
  StringAttr name;
  SmallVector<OpAsmParser::Argument> arguments;
  auto parseArgument = [&]() -> ParseResult {
    OpAsmParser::Argument &argument = arguments.emplace_back();
    if (isAt(parser, "%"))
      return parser.parseArgument(argument, /*allowType=*/true, /*allowAttrs=*/true);
    NamedAttrList dropped;
    return failure(parser.parseType(argument.type) || parser.parseOptionalAttrDict(dropped));
  };
  if (parser.parseSymbolName(name, SymbolTable::getSymbolAttrName(), state.attributes) ||
      parser.parseCommaSeparatedList(Delimiter::Paren, parseArgument))
    return failure();

  auto names = llvm::map_to_vector(arguments, [](auto &argument) { return argument.ssaName; });
  auto types = llvm::map_to_vector(arguments, [](auto &argument) { return argument.type; });
  SmallVector<Type> results;
  if (succeeded(parser.parseOptionalArrow())) {
    bool mayHaveAttributes = isAt(parser, "(");
    auto parseOne = [&]() -> ParseResult {
      NamedAttrList dropped;
      return failure(failed(parseResult(parser, names, types, results.emplace_back())) ||
                     (mayHaveAttributes && parser.parseOptionalAttrDict(dropped)));
    };
    if (parseOneOrList(parser, parseOne))
      return failure();
  }
  state.addAttribute(func::FuncOp::getFunctionTypeAttrName(state.name),
                     TypeAttr::get(builder.getFunctionType(types, results)));
  call_interface_impl::addArgAndResultAttrs(builder, state, arguments, {},
                                            func::FuncOp::getArgAttrsAttrName(state.name),
                                            func::FuncOp::getResAttrsAttrName(state.name));
  Region &body = *state.addRegion();
  return failure(parser.parseOptionalAttrDictWithKeyword(state.attributes) ||
                 (isAt(parser, "{") && parser.parseRegion(body, arguments)));
}

ParseResult parseCall(OpAsmParser &parser, OperationState &state) {
  FlatSymbolRefAttr callee;
  SmallVector<OpAsmParser::UnresolvedOperand> arguments;
  SmallVector<OpAsmParser::UnresolvedOperand> sizes;
  SmallVector<Type> types;
  DenseI64ArrayAttr tied;
  return failure(parser.parseAttribute(callee, "callee", state.attributes) ||
                 parser.parseOperandList(arguments, Delimiter::Paren) ||
                 parser.parseOptionalAttrDict(state.attributes) || parser.parseColon() ||
                 parseLaunchType(parser, arguments, types, state.types, sizes, tied) ||
                 parser.resolveOperands(arguments, types, parser.getNameLoc(), state.operands));
}

ParseResult parseInitializer(OpAsmParser &parser, OperationState &state) {
  Builder &builder = parser.getBuilder();
  // Its place is the one name that no other has.
  auto place = cast<FileLineColLoc>(parser.getEncodedSourceLoc(parser.getNameLoc()));
  state.addAttribute(SymbolTable::getSymbolAttrName(),
                     builder.getStringAttr("__initializer_" + Twine(place.getLine()) + "_" +
                                           Twine(place.getColumn())));
  state.addAttribute(func::FuncOp::getFunctionTypeAttrName(state.name),
                     TypeAttr::get(builder.getFunctionType({}, {})));
  state.addAttribute("sw.initializer", builder.getUnitAttr());
  return failure(parser.parseOptionalAttrDictWithKeyword(state.attributes) ||
                 parser.parseRegion(*state.addRegion()));
}

} // namespace stepwell::iree
