// Reads a model as `iree-import-onnx` writes it, with one op of torch-mlir's for each node:
//   %1 = torch.operator "onnx.Relu"(%0) : (!torch.vtensor<[?,4],f32>) -> !torch.vtensor<[?,4],f32>

#include "compiler/Input/Onnx/Importer.h"
#include "compiler/Input/Onnx/Onnx.h"

#include "compiler/Dialect/ElementTypes.h"

#include "mlir/AsmParser/AsmParser.h"

namespace stepwell::from_onnx {

constexpr llvm::StringLiteral kOperator = "torch.operator";
constexpr llvm::StringLiteral kTerminator = "torch.operator_terminator";
constexpr llvm::StringLiteral kNone = "torch.constant.none";

static ParseResult parseOperator(OpAsmParser &parser, OperationState &state) {
  StringAttr name;
  SmallVector<OpAsmParser::UnresolvedOperand> operands;
  FunctionType type;
  if (parser.parseAttribute(name, NoneType::get(parser.getContext()), "name", state.attributes) ||
      parser.parseOperandList(operands, AsmParser::Delimiter::Paren) ||
      parser.parseOptionalAttrDict(state.attributes) || parser.parseColonType(type) ||
      parser.resolveOperands(operands, type.getInputs(), parser.getNameLoc(), state.operands))
    return failure();
  state.addTypes(type.getResults());
  do {
    std::unique_ptr<Region> region;
    OptionalParseResult parsed = parser.parseOptionalRegion(region);
    if (!parsed.has_value() || failed(*parsed))
      return parsed.has_value() ? failure() : success();
    state.addRegion(std::move(region));
  } while (succeeded(parser.parseOptionalComma()));
  return success();
}

static ParseResult parseTerminator(OpAsmParser &parser, OperationState &state) {
  SmallVector<OpAsmParser::UnresolvedOperand> operands;
  SmallVector<Type> types;
  return failure(parser.parseOperandList(operands) || parser.parseOptionalColonTypeList(types) ||
                 parser.resolveOperands(operands, types, parser.getNameLoc(), state.operands));
}

static ParseResult parseNone(OpAsmParser &parser, OperationState &state) {
  state.addTypes(OpaqueType::get(parser.getBuilder().getStringAttr("torch"), "none"));
  return success();
}

static ParseResult refuseOp(OpAsmParser &parser, OperationState &state) {
  return parser.emitError(parser.getNameLoc())
         << "of torch-mlir's ops, Stepwell reads only 'torch.operator' of ONNX; "
         << getExportAdvice("torch");
}

static ParseResult refuseParameter(OpAsmParser &parser, OperationState &state) {
  return parser.emitError(parser.getNameLoc())
         << "a model must be imported with its weights in it, so without --externalize-params; or "
            "give Stepwell the .onnx file";
}

namespace {

/// `iree-import-onnx` uses it only to read weights from another file.
class TorchConversionDialect : public Dialect {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(TorchConversionDialect)

  explicit TorchConversionDialect(MLIRContext *context)
      : Dialect(getDialectNamespace(), context, TypeID::get<TorchConversionDialect>()) {
    allowUnknownOperations();
  }
  static constexpr StringLiteral getDialectNamespace() { return "torch_c"; }

  std::optional<ParseOpHook> getParseOperationHook(StringRef) const override {
    return ParseOpHook(refuseParameter);
  }
};

class TorchDialect : public Dialect {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(TorchDialect)

  explicit TorchDialect(MLIRContext *context)
      : Dialect(getDialectNamespace(), context, TypeID::get<TorchDialect>()) {
    allowUnknownOperations();
    allowUnknownTypes();
  }
  static constexpr StringLiteral getDialectNamespace() { return "torch"; }

  std::optional<ParseOpHook> getParseOperationHook(StringRef name) const override {
    return ParseOpHook(*(name == kOperator     ? parseOperator
                         : name == kTerminator ? parseTerminator
                         : name == kNone       ? parseNone
                                               : refuseOp));
  }
};

class TorchReader {
public:
  Model read(ModuleOp module) {
    Model model;
    for (Operation &op : module) {
      auto function = dyn_cast<func::FuncOp>(op);
      if (!function || !function.getBody().hasOneBlock())
        throw Refusal("only functions of 'torch.operator' ops are read here; a model must be "
                      "imported with its weights in it",
                      op.getLoc());
      auto version = function->getAttrOfType<IntegerAttr>("torch.onnx_meta.opset_version");
      opset = version ? version.getValue().getSExtValue() : opset;
      if (function.isPrivate()) {
        model.functions[function.getName().str()] = {read(function.front()), {}, opset};
        continue;
      }
      if (model.opset != 0 || opset <= 0)
        throw Refusal("a model is one public function, with a torch.onnx_meta.opset_version",
                      op.getLoc());
      model.name = function.getName();
      model.opset = opset;
      model.graph = read(function.front());
    }
    return model;
  }

private:
  /// Empty for what is left out.
  std::string getName(Value value) {
    if (Operation *op = value.getDefiningOp(); op && op->getName().getStringRef() == kNone)
      return "";
    return "arg" + std::to_string(numbers.try_emplace(value, numbers.size()).first->second);
  }

  static Type dropSigned(Type element) {
    return element.isSignedInteger() ? dropSign(element) : element;
  }

  /// The type is such as `vtensor<[?,4],si64>`.
  Port describe(Value value) {
    Port port = {getName(value)};
    auto opaque = dyn_cast<OpaqueType>(value.getType());
    StringRef text = opaque ? opaque.getTypeData() : "";
    if (!text.consume_front("vtensor<[") || !text.consume_back(">")) {
      port.obstacle = "no ranked tensor";
      return port;
    }
    auto [sizes, element] = text.split(']');
    port.shape.emplace();
    SmallVector<StringRef> each;
    sizes.split(each, ',', /*MaxSplit=*/-1, /*KeepEmpty=*/false);
    for (StringRef size : each) {
      int64_t number = 0;
      port.shape->push_back(
          {size.trim().getAsInteger(10, number) || number < 0 ? ShapedType::kDynamic : number});
    }
    ScopedDiagnosticHandler silence(value.getContext(), [](Diagnostic &) { return success(); });
    Type parsed = parseType(element.ltrim(", "), value.getContext());
    if (parsed && parsed.isIntOrFloat() && isSupportedElementType(parsed))
      port.element = dropSigned(parsed);
    else
      port.obstacle = "a tensor of " + element.ltrim(", ").str();
    return port;
  }

  static void add(Setting &setting, Attribute value, Location place) {
    if (auto list = dyn_cast<ArrayAttr>(value)) {
      for (Attribute each : list)
        add(setting, each, place);
    } else if (auto integer = dyn_cast<IntegerAttr>(value)) {
      setting.integers.push_back(integer.getValue().sextOrTrunc(64).getSExtValue());
    } else if (auto real = dyn_cast<FloatAttr>(value)) {
      setting.floats.push_back(real.getValueAsDouble());
    } else if (auto text = dyn_cast<StringAttr>(value)) {
      setting.strings.push_back(text.str());
    } else if (isa<DenseIntOrFPElementsAttr, DenseResourceElementsAttr>(value) &&
               isa<RankedTensorType>(cast<ElementsAttr>(value).getType()) &&
               cast<ElementsAttr>(value).getElementType().isIntOrFloat()) {
      setting.tensor = cast<TypedAttr>(value);
    } else {
      throw Refusal("an attribute is no number, string or tensor", place);
    }
  }

  /// The importer has dropped the op's domain. Where both have the op, ONNX's came in opset 23.
  std::string findOp(StringRef name) const {
    std::string runtimes = ("com.microsoft." + name).str();
    const auto &known = Rules::get().byName;
    bool isOwn =
        known.contains(name) && (opset >= 23 || (name != "Attention" && name != "RotaryEmbedding"));
    return !isOwn && known.contains(runtimes) ? runtimes : name.str();
  }

  Node read(Operation &op) {
    Node node = {.place = op.getLoc()};
    auto written = op.getAttrOfType<StringAttr>("name");
    if (auto call = dyn_cast<func::CallOp>(op))
      node.op = call.getCallee();
    else if (op.getName().getStringRef() == kOperator && written &&
             written.strref().starts_with("onnx."))
      node.op = findOp(written.strref().split('.').second);
    else
      throw Refusal("this is no op of ONNX; " + getExportAdvice("torch"), op.getLoc());
    for (Value operand : op.getOperands())
      node.inputs.push_back(getName(operand));
    for (Value result : op.getResults())
      node.outputs.push_back(result.use_empty() ? "" : getName(result));
    for (NamedAttribute attribute : op.getAttrs())
      if (StringRef name = attribute.getName(); name.consume_front("torch.onnx."))
        add(node.settings[name.str()], attribute.getValue(), op.getLoc());
    // Regions come in the order of their attributes' names.
    for (Region &region : op.getRegions()) {
      if (!region.hasOneBlock())
        throw Refusal("a graph is one block", op.getLoc());
      const char *name = node.op != "If"                 ? "body"
                         : region.getRegionNumber() == 0 ? "else_branch"
                                                         : "then_branch";
      node.settings[name].graph = std::make_shared<Graph>(read(region.front()));
    }
    return node;
  }

  Graph read(Block &block) {
    Graph graph;
    for (Value argument : block.getArguments())
      graph.inputs.push_back(describe(argument));
    for (Operation &op : block) {
      if (isa<func::ReturnOp>(op) || op.getName().getStringRef() == kTerminator)
        for (Value result : op.getOperands())
          graph.outputs.push_back({getName(result)});
      else if (op.getName().getStringRef() != kNone)
        graph.nodes.push_back(read(op));
    }
    return graph;
  }

  int64_t opset = 0;
  DenseMap<Value, size_t> numbers;
};

} // namespace

bool prepareForTorchText(StringRef text, MLIRContext *context) {
  // Weights may follow, but the function's attributes come early.
  constexpr size_t kHeadBytes = 1 << 20;
  if (!text.take_front(kHeadBytes).contains("torch.onnx_meta.opset_version"))
    return false;
  context->loadDialect<TorchDialect, TorchConversionDialect>();
  return true;
}

OwningOpRef<ModuleOp> importTorchModule(ModuleOp module, StringRef path) {
  return import(
      [&] {
        Model model = TorchReader().read(module);
        // The file has lost the results' names.
        model.namesResults = false;
        return model;
      },
      path, {}, module.getContext());
}

} // namespace stepwell::from_onnx
