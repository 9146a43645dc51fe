// Constants go in as arguments and results come back as resources, so neither is copied.

#include "compiler/Constants/Evaluation.h"

#include "compiler/Constants/Data.h"
#include "compiler/Constants/Initializer.h"
#include "compiler/Dialect/ElementTypes.h"
#include "compiler/HAL/Serialize.h"
#include "compiler/Pipeline.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/ADT/ScopeExit.h"

namespace stepwell {

constexpr llvm::StringLiteral kFunctionName = "sw.evaluated";
/// Up to here a result is a literal, which folds and which people can read.
constexpr size_t kLargestLiteral = 4096;

bool isBeingEvaluated(ModuleOp module) { return module.lookupSymbol(kFunctionName) != nullptr; }

bool canEvaluate(Operation *op) {
  auto hasEncoding = [](Type type) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return tensor && tensor.getEncoding();
  };
  WalkResult walk = op->walk([&](Operation *inner) -> WalkResult {
    if (isa<scf::WhileOp>(inner) || llvm::any_of(inner->getResultTypes(), hasEncoding))
      return failure();
    if (auto constant = dyn_cast<sw::ConstantOp>(inner))
      return success(!isLate(constant.getValue()));
    return success(!isa<sw::SwDialect>(inner->getDialect()) ||
                   isa<sw::AssertOp, sw::AttentionOp, sw::BitcastOp>(inner));
  });
  return !walk.wasInterrupted();
}

/// Makes arguments of the constants that take room, and returns them.
static SmallVector<ElementsAttr> extractConstants(func::FuncOp function) {
  SmallVector<ElementsAttr> constants;
  function.walk([&](Operation *op) {
    ElementsAttr data = op->getNumResults() == 1 ? getConstantData(op->getResult(0)) : nullptr;
    if (!data || isa<SplatElementsAttr>(data))
      return;
    op->getResult(0).replaceAllUsesWith(function.front().addArgument(data.getType(), op->getLoc()));
    op->erase();
    constants.push_back(data);
  });
  return constants;
}

static FailureOr<std::string> compileForThisMachine(ModuleOp module) {
  ScopedDiagnosticHandler silence(module.getContext(), [](Diagnostic &) { return success(); });
  PassManager pm(module.getContext());
  pm.enableVerifier(false);
  addPhases(pm, getPhases().drop_front(), {});
  if (failed(pm.run(module)))
    return failure();
  return serializeModule(module);
}

static LogicalResult callOnlyFunction(StringRef bytes, ArrayRef<sw_input> inputs,
                                      MutableArrayRef<sw_output> outputs) {
  sw_device *device = nullptr;
  sw_module *module = nullptr;
  sw_context *context = nullptr;
  sw_status status = nullptr;
  llvm::scope_exit release([&] {
    sw_status_release(status);
    sw_context_release(context);
    sw_module_release(module);
    sw_device_release(device);
  });
  auto succeeds = [&](sw_status outcome) { return (status = outcome) == nullptr; };
  return success(succeeds(sw_device_open("cpu", nullptr, &device)) &&
                 succeeds(sw_module_load_memory(device, bytes.data(), bytes.size(), &module)) &&
                 succeeds(sw_context_create(module, &context)) &&
                 succeeds(sw_call(context, 0, inputs.data(), inputs.size(), outputs.data(),
                                  outputs.size(), nullptr)));
}

/// Takes the output's buffer.
static ElementsAttr adoptResult(ShapedType type, const sw_output &output) {
  ArrayRef<char> bytes(static_cast<const char *>(sw_buffer_data(output.buffer)), output.size);
  AsmResourceBlob blob = UnmanagedAsmResourceBlob::allocateWithAlign(
      bytes, alignof(std::max_align_t),
      [buffer = output.buffer](void *, size_t, size_t) { sw_buffer_release(buffer); });

  Type element = type.getElementType();
  if (element.isIndex() ||
      (element.isIntOrFloat() && element.getIntOrFloatBitWidth() == 8 * getElementBytes(element))) {
    size_t step = std::min<size_t>(getElementBytes(element), bytes.size());
    if (bytes.drop_front(step) == bytes.drop_back(step))
      bytes = bytes.take_front(step);
    if (bytes.size() <= kLargestLiteral)
      return DenseElementsAttr::getFromRawBuffer(type, bytes);
  }
  return DenseResourceElementsAttr::get(type, "evaluated", std::move(blob));
}

FailureOr<SmallVector<ElementsAttr>> evaluate(Location location,
                                              function_ref<Values(Emitter &)> build) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(location);
  func::FuncOp function = createEmptyFunction(*module, kFunctionName);
  Emitter b = Emitter::atBlockBegin(location, &function.front());
  setResults(function, build(b));
  eliminateRedundancy(function);
  SmallVector<ElementsAttr> constants = extractConstants(function);
  setResults(function, Values(function.front().getTerminator()->getOperands()));
  recordOwnSignature(function);
  FunctionType type = function.getFunctionType();
  FailureOr<std::string> bytes = compileForThisMachine(*module);
  if (failed(bytes))
    return failure();

  std::vector<std::string> converted(constants.size());
  SmallVector<sw_input> inputs;
  for (auto [constant, own] : llvm::zip_equal(constants, converted)) {
    ShapedType shaped = constant.getShapedType();
    ArrayRef<char> data = readElements(constant, own);
    inputs.push_back({sizeof(sw_input), getRuntimeType(getNameableType(shaped.getElementType())),
                      shaped.getShape().size(), shaped.getShape().data(), data.data(),
                      data.size()});
  }
  SmallVector<sw_output> outputs(type.getNumResults(),
                                 {.struct_size = sizeof(sw_output), .allocate = true});
  if (failed(callOnlyFunction(*bytes, inputs, outputs)))
    return failure();
  SmallVector<ElementsAttr> results;
  for (auto [result, output] : llvm::zip_equal(type.getResults(), outputs))
    results.push_back(adoptResult(cast<ShapedType>(result), output));
  return results;
}

} // namespace stepwell
