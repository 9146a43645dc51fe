// Makes a model a module with one function, or says all that stands in the way.

#include "compiler/Input/Onnx/Importer.h"
#include "compiler/Input/Onnx/Onnx.h"

#include "compiler/Dialect/ElementTypes.h"

#include "mlir/IR/Iterators.h"

namespace stepwell::from_onnx {

bool looksLikeModel(StringRef bytes) {
  // The tag of `ir_version` is a backspace, which no text starts with.
  return bytes.starts_with('\x08');
}

/// For each op that we lack, the nodes that use it.
using MissingOps = std::map<std::string, std::vector<const Node *>>;

static void findMissingOps(const Model &model, const Graph &graph, llvm::StringSet<> &called,
                           MissingOps &missing) {
  for (const Node &node : graph.nodes) {
    auto function = model.functions.find(node.op);
    bool isKnown = Rules::get().byName.contains(node.op);
    if (!isKnown && function == model.functions.end())
      missing[node.op].push_back(&node);
    else if (!isKnown && called.insert(node.op).second)
      findMissingOps(model, function->second.body, called, missing);
    for (const Setting &setting : llvm::make_second_range(node.settings))
      if (setting.graph)
        findMissingOps(model, *setting.graph, called, missing);
  }
}

static LogicalResult checkOps(const Model &model, StringRef path, MLIRContext *context) {
  MissingOps missing;
  llvm::StringSet<> called;
  findMissingOps(model, model.graph, called, missing);
  if (missing.empty())
    return success();
  InFlightDiagnostic error = emitError(UnknownLoc::get(context));
  error << path << " uses " << missing.size() << (missing.size() == 1 ? " op" : " ops")
        << " that Stepwell lacks";
  constexpr size_t kMostPlaces = 3;
  for (const auto &[op, nodes] : missing) {
    for (auto [i, node] : llvm::enumerate(ArrayRef(nodes).take_front(kMostPlaces))) {
      Diagnostic &note = error.attachNote(Location(node->place)) << op;
      if (i + 1 == kMostPlaces && nodes.size() > kMostPlaces)
        note << ", here and in " << nodes.size() - kMostPlaces << " more";
    }
  }
  return error;
}

static Type getDeclaredType(Type signless, bool isUnsigned) {
  auto type = cast<RankedTensorType>(signless);
  return isUnsigned ? type.clone(IntegerType::get(type.getContext(), type.getElementTypeBitWidth(),
                                                  IntegerType::Unsigned))
                    : type;
}

namespace {

class FunctionBuilder {
public:
  FunctionBuilder(const Model &model, func::FuncOp function, const PinnedSizes &pinned)
      : model(model), function(function), pinned(pinned), l(model, function), b(l.b) {
    b.setInsertionPointToStart(function.addEntryBlock());
  }

  void run() {
    llvm::StringSet<> constants;
    constants.insert_range(llvm::make_first_range(model.graph.initializers));
    SmallVector<std::optional<Tensor>> arguments;
    for (const Port &port : model.graph.inputs)
      arguments.push_back(constants.contains(port.name) ? std::nullopt
                                                        : std::optional(addArgument(port)));
    for (const std::string &name : llvm::make_first_range(pinned))
      if (!named.contains(name))
        throw Refusal("--dim names '" + name + "', but the model's named sizes are: " +
                      (named.empty() ? "none" : llvm::join(llvm::make_first_range(named), ", ")));
    for (const Port &port : model.graph.outputs)
      if (!port.obstacle.empty())
        throw Refusal("the output '" + port.name + "' is " + port.obstacle +
                      ", which is not supported");

    Values results;
    for (const Tensor &result : l.import(model.graph, arguments))
      results.push_back(
          l.convert(result, getDeclaredType(result.value.getType(), result.isUnsigned)));
    func::ReturnOp::create(b, results);
    function.setType(
        b.getFunctionType(function.front().getArgumentTypes(), ValueRange(results).getTypes()));
    function.setAllArgAttrs(argumentAttributes);
    for (auto [i, port] : llvm::enumerate(model.graph.outputs))
      if (model.namesResults)
        function.setResultAttr(i, kNameAttr, b.getStringAttr(port.name));
  }

private:
  Tensor addArgument(const Port &port) {
    if (!port.obstacle.empty())
      throw Refusal("the input '" + port.name + "' is " + port.obstacle +
                    ", which is not supported");
    if (!port.element || !port.shape)
      throw Refusal("the input '" + port.name + "' needs an element type and a rank");
    Numbers shape;
    SmallVector<StringRef> names;
    for (const Port::Dimension &dimension : *port.shape) {
      auto found = pinned.find(dimension.name);
      shape.push_back(found == pinned.end() ? dimension.size : found->second);
      if (ShapedType::isDynamic(shape.back()))
        names.push_back(dimension.name);
    }
    auto type = RankedTensorType::get(shape, port.element);
    Value argument = function.front().addArgument(type, function.getLoc());
    argumentAttributes.push_back(
        b.getDictionaryAttr({b.getNamedAttr(kNameAttr, b.getStringAttr(port.name)),
                             b.getNamedAttr(kSizeNamesAttr, b.getStrArrayAttr(names))}));
    Tensor x = {argument, sizesOf(b, argument), port.element.isUnsignedInteger()};
    x.value = l.convert(x, type.clone(dropSign(port.element)));
    for (auto [size, dimension] : llvm::zip_equal(x.sizes, *port.shape)) {
      // Some exporters give every open size this name.
      if (dimension.name.empty() || dimension.name == "?")
        continue;
      Index first = named.try_emplace(dimension.name, size).first->second;
      l.checkEqual(size, first,
                   "the sizes named '" +
                       StringRef(dimension.name).take_until([](char c) { return c == '{'; }) + "'");
      size = first;
    }
    return x;
  }

  const Model &model;
  func::FuncOp function;
  const PinnedSizes &pinned;
  Importer l;
  TermBuilder &b;
  std::map<std::string, Index> named;
  SmallVector<DictionaryAttr> argumentAttributes;
};

} // namespace

/// Each value on the host was also made a tensor, in case a kernel should read it, and each loop
/// has left drafts.
static void eraseUnused(func::FuncOp function) {
  function.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (isa<scf::ExecuteRegionOp>(op) ||
        (op->getNumRegions() == 0 && !isa<tensor::ExtractOp>(op) && isOpTriviallyDead(op)))
      op->erase();
  });
}

OwningOpRef<ModuleOp> import(function_ref<Model()> read, StringRef path, const PinnedSizes &pinned,
                             MLIRContext *context) {
  context->loadDialect<arith::ArithDialect, func::FuncDialect, linalg::LinalgDialect,
                       math::MathDialect, scf::SCFDialect, tensor::TensorDialect, sw::SwDialect>();
  context->getOrLoadDialect("iree_linalg_ext");
  Location place = FileLineColLoc::get(context, path, 0, 0);
  OwningOpRef<ModuleOp> module = ModuleOp::create(place);
  try {
    Model model = read();
    constexpr int64_t kOldestOpset = 7;
    if (model.opset > 0 && model.opset < kOldestOpset &&
        llvm::any_of(
            model.graph.nodes,
            [](const Node &node) {
              return node.settings.contains("broadcast") ||
                     node.settings.contains("consumed_inputs") || node.settings.contains("is_test");
            }))
      throw Refusal(path + " has opset " + Twine(model.opset) +
                    "; convert it to 7 or later with onnx.version_converter");
    if (failed(checkOps(model, path, context)))
      return nullptr;
    auto b = Emitter::atBlockBegin(place, module->getBody());
    auto function = func::FuncOp::create(b, model.name, b.getFunctionType({}, {}));
    FunctionBuilder(model, function, pinned).run();
    eraseUnused(function);
  } catch (const Refusal &refusal) {
    emitError(refusal.place ? Location(refusal.place) : UnknownLoc::get(context), refusal.what());
    // What is half built may not be safe to destroy.
    std::ignore = module.release();
  }
  return module;
}

OwningOpRef<ModuleOp> importModel(StringRef bytes, StringRef path, const PinnedSizes &pinned,
                                  MLIRContext *context) {
  return import([&] { return readProtobuf(bytes, path, context); }, path, pinned, context);
}

} // namespace stepwell::from_onnx
