#include "compiler/Constants/Initializer.h"

#include "compiler/Constants/Data.h"
#include "runtime/ModuleFile.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/CSE.h"

namespace stepwell {

func::FuncOp findInitializer(ModuleOp module) {
  return module.lookupSymbol<func::FuncOp>(StringRef(kInitializerName));
}

func::FuncOp findOrCreateInitializer(ModuleOp module) {
  func::FuncOp found = findInitializer(module);
  return found ? found : createEmptyFunction(module, kInitializerName);
}

func::FuncOp createEmptyFunction(ModuleOp module, StringRef name) {
  Emitter b = Emitter::atBlockEnd(module.getLoc(), module.getBody());
  auto function = func::FuncOp::create(b, name, b.getFunctionType({}, {}));
  b.setInsertionPointToStart(function.addEntryBlock());
  func::ReturnOp::create(b);
  return function;
}

void setResults(func::FuncOp function, ValueRange values) {
  Block &block = function.front();
  block.getTerminator()->setOperands(values);
  function.setType(FunctionType::get(function.getContext(), block.getArgumentTypes(),
                                     block.getTerminator()->getOperandTypes()));
}

void recordOwnSignature(func::FuncOp function) {
  int64_t symbolCount = 0;
  auto describe = [&](Type type) {
    auto tensor = cast<ShapedType>(type);
    SmallVector<int64_t> symbols(tensor.getNumDynamicDims());
    for (int64_t &symbol : symbols)
      symbol = symbolCount++;
    return sw::ValueSignatureAttr::get(type.getContext(), "",
                                       tensor.clone(getNameableType(tensor.getElementType())),
                                       symbols, SmallVector<int64_t>(symbols.size(), -1), {});
  };
  auto arguments = llvm::map_to_vector(function.getArgumentTypes(), describe);
  auto results = llvm::map_to_vector(function.getResultTypes(), describe);
  function->setAttr(
      sw::SwDialect::kSignatureAttr,
      sw::SignatureAttr::get(function.getContext(), function.getName(), arguments, results));
}

void eliminateRedundancy(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, function);
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(function.front())))
    if (isOpTriviallyDead(&op))
      op.erase();
}

/// Null unless `tensor` takes no work to know.
static ElementsAttr getPlainValue(Value tensor) {
  auto fill = tensor.getDefiningOp<linalg::FillOp>();
  auto type = cast<ShapedType>(tensor.getType());
  TypedAttr scalar;
  if (fill && matchPattern(fill.value(), m_Constant(&scalar)) &&
      isa<IntegerAttr, FloatAttr>(scalar) && scalar.getType() == type.getElementType())
    return DenseElementsAttr::get(type, ArrayRef<Attribute>(scalar));
  return getConstantData(tensor);
}

void simplifyInitializer(ModuleOp module) {
  func::FuncOp initializer = findInitializer(module);
  if (!initializer)
    return;
  eliminateRedundancy(initializer);
  Values old = initializer.front().getTerminator()->getOperands();
  Values kept(llvm::make_filter_range(
      old, [](Value result) { return !cast<ShapedType>(result.getType()).hasStaticShape(); }));

  DenseMap<Value, ElementsAttr> names;
  auto rename = [&](sw::InitializerResultAttr name) {
    Value result = old[name.getIndex()];
    ElementsAttr &renamed = names[result];
    if (!renamed)
      renamed = getPlainValue(result);
    if (!renamed) {
      renamed = sw::InitializerResultAttr::get(name.getContext(), name.getType(), kept.size());
      kept.push_back(result);
    }
    return renamed;
  };
  for (auto global : module.getOps<sw::GlobalOp>())
    if (auto name = dyn_cast<sw::InitializerResultAttr>(global.getInitial()))
      global.setInitialAttr(rename(name));
  SmallVector<sw::ConstantOp> constants;
  module.walk([&](sw::ConstantOp constant) { constants.push_back(constant); });
  for (sw::ConstantOp constant : constants) {
    if (auto name = dyn_cast<sw::InitializerResultAttr>(constant.getValue())) {
      if (!constant->use_empty())
        replaceWithConstant(constant, rename(name));
      constant.erase();
    }
  }

  setResults(initializer, kept);
  eliminateRedundancy(initializer);
  recordOwnSignature(initializer);
  if (llvm::hasSingleElement(initializer.front()))
    initializer.erase();
}

} // namespace stepwell
