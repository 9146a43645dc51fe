// Gives the globals of `util` and `ml_program` one form:
//   util.global @w = dense<..>, only loaded  ->  arith.constant dense<..> at each load
//   util.global @t, set by an initializer    ->  sw.constant #sw.initializer_result<0> at each load
//   util.global mutable @count = 0 : i32     ->  sw.global @count = dense<0> : tensor<i32>
//   util.global mutable @c : tensor<?xf32>   ->  one more argument and result, which a context
//   keeps
// Weights usually come as globals, and must be constants to be packed.

#include "compiler/Constants/Data.h"
#include "compiler/Constants/Initializer.h"
#include "compiler/Constants/Passes.h"
#include "compiler/Constants/Promote.h"
#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Input/Iree/IreeOps.h"
#include "runtime/ModuleFile.h"

#include "mlir/Dialect/MLProgram/IR/MLProgram.h"

namespace stepwell {
#define GEN_PASS_DEF_CONVERTGLOBALSPASS
#include "compiler/Constants/Passes.h.inc"

/// Whether a cast, which may be checked when it runs, makes one type the other.
static bool areCompatible(Type first, Type second) {
  return first == second || (isa<RankedTensorType>(first) && isa<RankedTensorType>(second) &&
                             tensor::CastOp::areCastCompatible(first, second));
}

/// Between a scalar and a tensor of rank 0, or between compatible tensors.
static Value convert(Emitter &b, Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (!isa<TensorType>(type))
    return tensor::ExtractOp::create(b, value, ValueRange());
  if (!isa<TensorType>(value.getType()))
    return tensor::FromElementsOp::create(b, type, value);
  return tensor::CastOp::create(b, type, value);
}

namespace {

struct Global {
  RankedTensorType getHeldType() const {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return tensor ? tensor : RankedTensorType::get({}, type);
  }
  Value createFirstValue(Emitter &b) const { return convert(b, createConstant(b, first), type); }

  Operation *definition = nullptr;
  Type type;
  Attribute declaredValue;
  bool isMutable = false;

  /// What it holds, before the initializer and later after it. Null if it is unused.
  ElementsAttr first;
  /// Outside the initializer.
  SmallVector<Operation *> accesses;
  bool isStoredByCalls = false;
  bool isStoredByInitializer = false;
  /// Among the globals that are arguments and results.
  std::optional<int64_t> dynamicNumber;
};

class GlobalsConverter {
public:
  explicit GlobalsConverter(ModuleOp module) : module(module) {
    for (auto op : module.getOps<iree::GlobalOp>())
      globals[op.getSymNameAttr()] = {op, op.getType(), op.getInitialValueAttr(),
                                      op.getIsMutable()};
    for (auto op : module.getOps<ml_program::GlobalOp>())
      globals[op.getSymNameAttr()] = {op, op.getType(), op.getValueAttr(), op.getIsMutable()};
  }

  LogicalResult run() {
    if (failed(mergeInitializers()))
      return failure();
    SmallVector<Operation *> accesses;
    module.walk([&](Operation *op) {
      if (getAccessedGlobal(op))
        accesses.push_back(op);
      else if (auto constant = dyn_cast<arith::ConstantOp>(op);
               constant && isLate(constant.getValue())) {
        replaceWithConstant(constant, cast<ElementsAttr>(constant.getValue()));
        constant.erase();
      }
    });
    for (Operation *access : accesses)
      if (failed(record(access)))
        return failure();
    if (failed(convertInitializer()) || failed(convertDynamicGlobals()))
      return failure();
    for (auto &[name, global] : globals) {
      if (!global.dynamicNumber)
        convertAccesses(name, global);
      global.definition->erase();
    }
    return success();
  }

private:
  LogicalResult mergeInitializers() {
    for (func::FuncOp function : llvm::to_vector(module.getOps<func::FuncOp>())) {
      if (!function->hasAttr(StringRef(kInitializerName)))
        continue;
      if (!function.getBody().hasOneBlock() || function.getNumArguments() > 0 ||
          function.getNumResults() > 0)
        return function.emitError("an initializer needs a body, and takes and returns nothing");
      if (!initializer)
        initializer = findOrCreateInitializer(module);
      function.front().getTerminator()->erase();
      Block &merged = initializer.front();
      merged.getOperations().splice(std::prev(merged.end()), function.front().getOperations());
      function.erase();
    }
    return success();
  }

  static LogicalResult findFirstValue(Global &global) {
    Type element = getElementTypeOrSelf(global.type);
    if (!isSupportedElementType(element) ||
        (global.type != element && !isa<RankedTensorType>(global.type)))
      return global.definition->emitError()
             << "a global must be a number or a ranked tensor, but this is " << global.type;
    RankedTensorType held = global.getHeldType();
    if (!global.declaredValue) {
      SmallVector<int64_t> shape(held.getShape());
      std::ranges::replace(shape, ShapedType::kDynamic, 0);
      SmallVector<char> zero(isa<ComplexType>(element) || element.isIndex()
                                 ? getElementBytes(element)
                                 : llvm::divideCeil(element.getIntOrFloatBitWidth(), 8));
      global.first = DenseElementsAttr::getFromRawBuffer(
          held.clone(shape), llvm::is_contained(shape, 0) ? ArrayRef<char>() : zero);
      return success();
    }
    auto value = dyn_cast<TypedAttr>(global.declaredValue);
    if (!isa<ElementsAttr, IntegerAttr, FloatAttr>(global.declaredValue) ||
        !areCompatible(value.getType(), global.type))
      return global.definition->emitError()
             << "the initial value of this global must be a "
             << "literal, a resource or a parameter of type " << global.type;
    global.first = dyn_cast<ElementsAttr>(value);
    if (!global.first)
      global.first = DenseElementsAttr::get(held, global.declaredValue);
    return success();
  }

  /// Checks `access`, and gives it exactly its global's type.
  LogicalResult record(Operation *access) {
    StringAttr name = getAccessedGlobal(access);
    auto *found = globals.find(name);
    if (found == globals.end())
      return access->emitError() << "there is no global named @" << name.strref();
    Global &global = found->second;
    if (!global.first && failed(findFirstValue(global)))
      return failure();
    Value value = isStore(access) ? access->getOperand(0) : access->getResult(0);
    Type type = value.getType();
    if (!areCompatible(type, global.type))
      return access->emitError() << "this uses " << type << ", but @" << name.strref() << " holds "
                                 << global.type;
    Emitter b(access->getLoc(), access);
    if (isStore(access)) {
      access->setOperand(0, convert(b, value, global.type));
    } else if (type != global.type) {
      value.setType(global.type);
      b.setInsertionPointAfter(access);
      Value cast = convert(b, value, type);
      value.replaceAllUsesExcept(cast, cast.getDefiningOp());
    }

    if (initializer && initializer->isAncestor(access)) {
      global.isStoredByInitializer |= isStore(access);
      return success();
    }
    if (isStore(access) && !global.isMutable)
      return access->emitError() << "@" << name.strref() << " is not mutable, so only an "
                                 << "initializer may store to it";
    if (!access->getParentOfType<func::FuncOp>())
      return access->emitError("a global can be used only inside a function");
    global.isStoredByCalls |= isStore(access);
    global.accesses.push_back(access);
    return success();
  }

  /// Makes the initializer return the globals that it sets, and every dynamic one that changes.
  LogicalResult convertInitializer() {
    SmallVector<StringAttr> returned;
    for (auto &[name, global] : globals) {
      if (!global.accesses.empty() && !global.getHeldType().hasStaticShape() &&
          (global.isStoredByCalls || global.isStoredByInitializer)) {
        global.dynamicNumber = returned.size();
        returned.push_back(name);
      }
    }
    for (auto &[name, global] : globals)
      if (!global.accesses.empty() && global.isStoredByInitializer && !global.dynamicNumber)
        returned.push_back(name);
    if (!initializer && returned.empty())
      return success();

    initializer = findOrCreateInitializer(module);
    Emitter b = Emitter::atBlockBegin(initializer.getLoc(), &initializer.front());
    GlobalValues values;
    for (auto &[name, global] : globals)
      if (global.first)
        values[name] = global.createFirstValue(b);
    if (failed(promoteGlobals(initializer.front(), values)))
      return failure();
    b.setInsertionPoint(initializer.front().getTerminator());
    Values results;
    for (StringAttr name : returned) {
      Global &global = globals[name];
      if (!global.dynamicNumber)
        global.first =
            sw::InitializerResultAttr::get(b.getContext(), global.getHeldType(), results.size());
      results.push_back(convert(b, values[name], global.getHeldType()));
    }
    setResults(initializer, results);
    return success();
  }

  LogicalResult convertDynamicGlobals() {
    // For each function, whether it stores to each global that it uses.
    llvm::MapVector<func::FuncOp, llvm::MapVector<StringAttr, bool>> uses;
    for (auto &[name, global] : globals)
      if (global.dynamicNumber)
        for (Operation *access : global.accesses)
          uses[access->getParentOfType<func::FuncOp>()][name] |= isStore(access);

    for (auto &[function, used] : uses) {
      if (!function.getBody().hasOneBlock())
        return function.emitError("a global of dynamic shape needs structured control flow");
      GlobalValues values;
      SmallVector<int64_t> reads;
      SmallVector<int64_t> writes;
      for (auto [name, isStored] : used) {
        const Global &global = globals[name];
        std::ignore = function.insertArgument(function.getNumArguments(), global.type, nullptr,
                                              global.definition->getLoc());
        values[name] = function.getArguments().back();
        reads.push_back(*global.dynamicNumber);
      }
      if (failed(promoteGlobals(function.front(), values)))
        return failure();
      Operation *terminator = function.front().getTerminator();
      for (auto [name, isStored] : used) {
        if (!isStored)
          continue;
        std::ignore = function.insertResult(function.getNumResults(), globals[name].type, nullptr);
        terminator->insertOperands(terminator->getNumOperands(), values[name]);
        writes.push_back(*globals[name].dynamicNumber);
      }
      function->setAttr(kReadsAttr, DenseI64ArrayAttr::get(module.getContext(), reads));
      function->setAttr(kWritesAttr, DenseI64ArrayAttr::get(module.getContext(), writes));
    }
    return success();
  }

  static void convertAccesses(StringAttr name, const Global &global) {
    Emitter b(global.definition->getLoc(), global.definition);
    if (global.isStoredByCalls)
      sw::GlobalOp::create(b, name, global.first);
    for (Operation *access : global.accesses) {
      b = Emitter(access->getLoc(), access);
      if (isStore(access))
        sw::GlobalStoreOp::create(b, name, convert(b, access->getOperand(0), global.getHeldType()));
      else
        access->getResult(0).replaceAllUsesWith(
            global.isStoredByCalls
                ? convert(b, sw::GlobalLoadOp::create(b, global.getHeldType(), name), global.type)
                : global.createFirstValue(b));
      access->erase();
    }
  }

  ModuleOp module;
  func::FuncOp initializer;
  llvm::MapVector<StringAttr, Global> globals;
};

struct ConvertGlobals : impl::ConvertGlobalsPassBase<ConvertGlobals> {
  void runOnOperation() override {
    if (failed(GlobalsConverter(getOperation()).run()))
      signalPassFailure();
  }
};

} // namespace
} // namespace stepwell
