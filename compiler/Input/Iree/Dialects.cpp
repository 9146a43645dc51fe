// One class for all of IREE's dialects. It knows the few attributes and types that change a result,
// and keeps any other as its text. An op that is another's twin is parsed as that one:
//   iree_tensor_ext.dispatch.tensor.load  ->  flow.dispatch.tensor.load
//   util.func                             ->  func.func

#include "compiler/Input/Iree/AmdAieOps.h"
#include "compiler/Input/Iree/IreeOps.h"
#include "compiler/Input/Iree/Syntax.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/DeviceMappingInterface.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/Transforms/InliningUtils.h"
#include "llvm/ADT/StringSwitch.h"

#define GET_ATTRDEF_CLASSES
#include "compiler/Input/Iree/IreeAttrs.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "compiler/Input/Iree/IreeTypes.cpp.inc"

namespace stepwell::iree {

using Parse = ParseResult (*)(OpAsmParser &, OperationState &);

template <typename Op, Parse ParseOp = &Op::parse>
static ParseResult parseAs(OpAsmParser &parser, OperationState &state) {
  parser.getContext()->getOrLoadDialect(Op::getOperationName().split('.').first);
  state.name = OperationName(Op::getOperationName(), parser.getContext());
  return ParseOp(parser, state);
}

static Parse findTwin(StringRef name) {
  if (name.contains(".dispatch.workgroup_count_from_"))
    return parseAs<AutomaticCountOp>;
  return llvm::StringSwitch<Parse>(name)
      .Case("util.func", parseAs<func::FuncOp, parseFunction>)
      .Case("util.call", parseAs<func::CallOp, parseCall>)
      .Case("util.initializer", parseAs<func::FuncOp, parseInitializer>)
      .Cases({"util.return", "util.initializer.return"}, parseAs<func::ReturnOp>)
      .Cases({"hal.executable.variant", "hal.executable.source", "flow.executable",
              "stream.executable"},
             parseAs<ExecutableOp>)
      .Cases({"flow.executable.export", "stream.executable.export", "iree_codegen.dispatch_config"},
             parseAs<EntryPointOp>)
      .Cases({"hal.return", "stream.return", "iree_codegen.yield", "iree_gpu.yield"},
             parseAs<ReturnOp>)
      .Cases({"flow.dispatch.workgroup.id", "stream.dispatch.workgroup.id"}, parseAs<WorkgroupIdOp>)
      .Cases({"flow.dispatch.workgroup.count", "stream.dispatch.workgroup.count"},
             parseAs<WorkgroupCountOp>)
      .Cases({"flow.dispatch.workgroup.size", "stream.dispatch.workgroup.size"},
             parseAs<WorkgroupSizeOp>)
      .Case("iree_codegen.extract_strided_metadata", parseAs<memref::ExtractStridedMetadataOp>)
      .Case("iree_tensor_ext.dispatch.tensor.load", parseAs<LoadOp>)
      .Case("iree_tensor_ext.dispatch.tensor.store", parseAs<StoreOp>)
      .Case("iree_tensor_ext.dispatch.workload.ordinal", parseAs<WorkloadOrdinalOp>)
      .Case("iree_tensor_ext.bitcast", parseAs<BitcastOp>)
      .Case("flow.dispatch.tie_shape", parseAs<TieShapeOp>)
      .Cases({"flow.tensor.transfer", "flow.tensor.barrier"}, parseAs<CloneOp>)
      .Cases({"flow.tensor.encode", "iree_tensor_ext.compute_barrier.start",
              "iree_tensor_ext.compute_barrier.end"},
             parseAs<SetEncodingOp>)
      .Default(nullptr);
}

/// `<"key">` or `<"scope"::"key">`, perhaps with a dictionary of hints.
static Attribute parseParameter(AsmParser &parser, Type type) {
  std::string scope;
  std::string key;
  if (parser.parseLess() || parser.parseString(&key))
    return {};
  if (succeeded(parser.parseOptionalColon())) {
    std::swap(scope, key);
    if (parser.parseColon() || parser.parseString(&key))
      return {};
  }
  if ((succeeded(parser.parseOptionalComma()) && failed(skipValue(parser))) ||
      parser.parseGreater())
    return {};
  Builder &builder = parser.getBuilder();
  builder.getContext()->loadDialect<sw::SwDialect>();
  return parser.getChecked<sw::ParameterAttr>(
      parser.getNameLoc(), builder.getContext(), dyn_cast_if_present<ShapedType>(type),
      builder.getStringAttr(scope), builder.getStringAttr(key));
}

/// `<key = value, ...>`. Keywords, and lists with a `?`, are no attributes: they are kept as text.
static Attribute parseEncoding(AsmParser &parser) {
  SmallVector<NamedAttribute> fields;
  auto parseField = [&]() -> ParseResult {
    StringRef key;
    Attribute value;
    if (parser.parseKeyword(&key) || parser.parseEqual())
      return failure();
    if (llvm::is_contained({"op_type", "role", "iteration_sizes"}, key)) {
      FailureOr<StringRef> text = skipValue(parser);
      if (failed(text))
        return failure();
      value = parser.getBuilder().getStringAttr(text->rtrim());
    } else if (parser.parseAttribute(value)) {
      return failure();
    }
    // Written both with `: index` and without.
    if (auto integer = dyn_cast<IntegerAttr>(value))
      value = parser.getBuilder().getIndexAttr(integer.getValue().getLimitedValue());
    fields.emplace_back(key, value);
    return success();
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::LessGreater, parseField))
    return {};
  return EncodingAttr::get(parser.getContext(), fields);
}

/// `<readonly:tensor<4xf32>>`. A bare element type stands for a tensor of rank 0.
static Type parseBoundTensor(AsmParser &parser) {
  StringRef access;
  Type type;
  if (parser.parseLess() ||
      parser.parseOptionalKeyword(&access, {"readonly", "writeonly", "readwrite"})) {
    parser.emitError(parser.getCurrentLocation(), "expected readonly, writeonly or readwrite");
    return {};
  }
  if (parser.parseColon() || parser.parseType(type) || parser.parseGreater())
    return {};
  if (type.isIntOrIndexOrFloat())
    type = RankedTensorType::get({}, type);
  if (!isa<RankedTensorType>(type)) {
    parser.emitError(parser.getNameLoc(), "expected a ranked tensor");
    return {};
  }
  parser.getContext()->getOrLoadDialect("flow");
  return BoundTensorType::get(parser.getContext(), access != "writeonly", access != "readonly",
                              cast<RankedTensorType>(type));
}

namespace {

struct Inliner : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final { return true; }
};

/// Lets `scf.forall` be mapped to IREE's workgroups and lanes. The mapping is dropped unread.
struct AnyMapping : DeviceMappingAttrInterface::ExternalModel<AnyMapping, OpaqueAttr> {
  static int64_t getMappingId(Attribute) { return 0; }
  static bool isLinearMapping(Attribute) { return false; }
  static int64_t getRelativeIndex(Attribute) { return 0; }
};

class IreeDialect : public Dialect {
public:
  IreeDialect(StringRef name, MLIRContext *context, TypeID id) : Dialect(name, context, id) {
    addOps(*this);
    amdaie::addOps(*this);
    addInterfaces<Inliner>();
    if (name == "iree_encoding")
      addAttributes<EncodingAttr, PackedStorageAttr>();
    // What is converted in one of these is rebuilt with the ops of the others.
    if (name == "stream" || name == "iree_codegen" || name == "iree_gpu")
      context->getOrLoadDialect("flow");
    if (name == "flow") {
      addTypes<BoundTensorType>();
      context->getOrLoadDialect("hal");
      context->getOrLoadDialect("iree_encoding");
    }
    OpaqueAttr::attachInterface<AnyMapping>(*context);
  }

  std::optional<ParseOpHook> getParseOperationHook(StringRef name) const override {
    Parse parse = findTwin(name);
    return parse ? std::optional<ParseOpHook>(*parse) : std::nullopt;
  }

  Attribute parseAttribute(DialectAsmParser &parser, Type type) const override {
    if (succeeded(parser.parseOptionalKeyword("parameter.named")))
      return parseParameter(parser, type);
    if (getNamespace() == "iree_encoding" && succeeded(parser.parseOptionalKeyword("encoding")))
      return parseEncoding(parser);
    if (getNamespace() == "iree_encoding" && parser.getFullSymbolSpec() == "packed_storage")
      return PackedStorageAttr::get(getContext());
    // Upstream takes no opaque memory space, and nothing reads this one.
    if (succeeded(parser.parseOptionalKeyword("descriptor_type")))
      return parser.getBuilder().getI64IntegerAttr(1);
    return OpaqueAttr::get(getName(), parser.getFullSymbolSpec(),
                           type ? type : NoneType::get(getContext()));
  }

  void printAttribute(Attribute attribute, DialectAsmPrinter &printer) const override {
    auto encoding = dyn_cast<EncodingAttr>(attribute);
    if (!encoding) {
      printer << "packed_storage";
      return;
    }
    printer << "encoding<";
    llvm::interleaveComma(encoding.getFields(), printer, [&](NamedAttribute field) {
      printer << field.getName().strref() << " = ";
      if (auto text = dyn_cast<StringAttr>(field.getValue()))
        printer << text.strref();
      else
        printer << field.getValue();
    });
    printer << '>';
  }

  Type parseType(DialectAsmParser &parser) const override {
    if (succeeded(parser.parseOptionalKeyword("dispatch.tensor")))
      return parseBoundTensor(parser);
    if (Type held; succeeded(parser.parseOptionalKeyword("logicalobjectfifo")))
      return parser.parseLess() || parser.parseType(held) || parser.parseGreater() ? Type() : held;
    return OpaqueType::get(getName(), parser.getFullSymbolSpec());
  }

  void printType(Type type, DialectAsmPrinter &printer) const override {
    auto bound = cast<BoundTensorType>(type);
    StringRef access = bound.getIsReadable() ? "readwrite" : "writeonly";
    printer << "dispatch.tensor<" << (bound.getIsWritable() ? access : "readonly") << ':'
            << bound.getTensor() << '>';
  }

private:
  StringAttr getName() const { return StringAttr::get(getContext(), getNamespace()); }
};

constexpr std::array<llvm::StringLiteral, 13> kNames = {"check",
                                                        "flow",
                                                        "hal",
                                                        "iree_encoding",
                                                        "iree_gpu",
                                                        "iree_tensor_ext",
                                                        "iree_vector_ext",
                                                        "stream",
                                                        "util",
                                                        "iree_cpu",
                                                        "iree_codegen",
                                                        "amdaie",
                                                        "air"};

} // namespace

void registerDialects(DialectRegistry &registry) {
  static std::array<SelfOwningTypeID, kNames.size()> identities;
  for (auto [name, identity] : llvm::zip(kNames, identities))
    registry.insert(identity, name, [name, id = TypeID(identity)](MLIRContext *context) {
      return context->getOrLoadDialect(
          name, id, [&] { return std::make_unique<IreeDialect>(name, context, id); });
    });
}

bool isIreeDialect(StringRef name) { return llvm::is_contained(kNames, name); }

} // namespace stepwell::iree
