// The two dialects, and the names that their ops have had:
//   aiex.ipu.sync          ->  aiex.npu.sync
//   aiex.runtime_sequence  ->  aie.runtime_sequence

#include "compiler/Dialect/Aie/Syntax.h"

#include "mlir/IR/DialectImplementation.h"
#include "mlir/Interfaces/FoldInterfaces.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"

MLIR_DEFINE_EXPLICIT_TYPE_ID(::stepwell::aie::AieDialect)
MLIR_DEFINE_EXPLICIT_TYPE_ID(::stepwell::aie::AiexDialect)

#define GET_TYPEDEF_CLASSES
#include "compiler/Dialect/Aie/AieTypes.cpp.inc"

#define GET_OP_CLASSES
#include "compiler/Dialect/Aie/AieOps.cpp.inc"

namespace stepwell::aie {

template <typename... Ops>
static void addOwnOps(Dialect &dialect) {
  auto isOwn = [&](StringRef name) { return name.split('.').first == dialect.getNamespace(); };
  ((isOwn(Ops::getOperationName()) ? RegisteredOperationName::insert<Ops>(dialect) : void()), ...);
}

static void addOps(Dialect &dialect) {
  addOwnOps<
#define GET_OP_LIST
#include "compiler/Dialect/Aie/AieOps.cpp.inc"
      >(dialect);
}

using Parse = ParseResult (*)(OpAsmParser &, OperationState &);

template <typename Op, Parse ParseOp = &Op::parse>
static ParseResult parseAs(OpAsmParser &parser, OperationState &state) {
  state.name = OperationName(Op::getOperationName(), parser.getContext());
  return ParseOp(parser, state);
}

static ParseResult refuse(OpAsmParser &parser, OperationState &state) {
  bool isCascade = state.name.getStringRef().contains("cascade");
  return parser.emitError(parser.getNameLoc())
         << (isCascade ? "needs a cascade stream, which the NPU simulator does not model"
                       : "is not one that the NPU simulator models");
}

/// For any op that is not registered.
static Dialect::ParseOpHook findParser(StringRef name) {
  return *llvm::StringSwitch<Parse>(name)
              .Case("aie.logical_tile", parseAs<TileOp, parseLogicalTile>)
              .Case("aiex.runtime_sequence", parseAs<RuntimeSequenceOp>)
              .Case("aiex.ipu.dma_memcpy_nd", parseAs<DmaMemcpyNdOp>)
              .Case("aiex.ipu.dma_wait", parseAs<DmaWaitOp>)
              .Case("aiex.ipu.sync", parseAs<SyncOp>)
              .Case("aiex.ipu.rtp_write", parseAs<RtpWriteOp>)
              .Case("aiex.ipu.write32", parseAs<Write32Op>)
              .Default(refuse);
}

namespace {
/// A core is compiled alone, so its constants must stay inside it.
struct KeepConstants : DialectFoldInterface {
  using DialectFoldInterface::DialectFoldInterface;
  bool shouldMaterializeInto(Region *region) const final {
    return isa<CoreOp, RuntimeSequenceOp>(region->getParentOp());
  }
};
} // namespace

AieDialect::AieDialect(MLIRContext *context)
    : Dialect(getDialectNamespace(), context, TypeID::get<AieDialect>()) {
  addOps(*this);
  addTypes<ObjectFifoType, SubviewType>();
  addInterfaces<KeepConstants>();
  context->loadDialect<AiexDialect>();
}

AiexDialect::AiexDialect(MLIRContext *context)
    : Dialect(getDialectNamespace(), context, TypeID::get<AiexDialect>()) {
  addOps(*this);
  context->loadDialect<AieDialect>();
}

std::optional<Dialect::ParseOpHook> AieDialect::getParseOperationHook(StringRef name) const {
  return findParser(name);
}

std::optional<Dialect::ParseOpHook> AiexDialect::getParseOperationHook(StringRef name) const {
  return findParser(name);
}

Attribute AieDialect::parseAttribute(DialectAsmParser &parser, Type) const {
  Builder &builder = parser.getBuilder();
  return OpaqueAttr::get(builder.getStringAttr(getNamespace()), parser.getFullSymbolSpec(),
                         builder.getNoneType());
}

Type AieDialect::parseType(DialectAsmParser &parser) const {
  StringRef name;
  Type type;
  if (!generatedTypeParser(parser, &name, type).has_value())
    parser.emitError(parser.getNameLoc()) << "unknown type 'aie." << name << "'";
  return type;
}

void AieDialect::printType(Type type, DialectAsmPrinter &printer) const {
  (void)generatedTypePrinter(type, printer);
}

} // namespace stepwell::aie
