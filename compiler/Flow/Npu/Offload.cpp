// Gives an NPU's array the work that it can do, in whole tiles. The host does the rest:
//   %c = matmul(%a: 100x70, %b: 70x50);  %d = relu(%c + %bias)
//   ->  %p = sw.dispatch @npu_0 ins(pad(%a), pad(%b), pad(%bias));  %d = extract_slice(%p)
// Outlining then makes kernels for the CPU of the pads, the slices and all else that is left.

#include "compiler/Flow/Npu/Operand.h"
#include "compiler/Flow/Npu/Work.h"
#include "compiler/Flow/Passes.h"
#include "compiler/Input/Build.h"
#include "compiler/Schedule/Npu.h"
#include "compiler/Schedule/Tuned.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Matchers.h"

namespace stepwell {
#define GEN_PASS_DEF_OFFLOADTONPUPASS
#include "compiler/Flow/Passes.h.inc"

static bool isStaticReshape(Operation *op) {
  return isReshape(op) && llvm::all_of(op->getOperandTypes(), [](Type type) {
           return isa<TensorType>(type) && cast<TensorType>(type).hasStaticShape();
         });
}

/// A design keeps the shapes that the program has, where only those differ.
static Value lookThroughStaticReshapes(Value tensor) {
  while (isStaticReshape(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  return tensor;
}

static std::optional<unsigned> findInputNumber(Value tensor) {
  auto argument = dyn_cast<BlockArgument>(lookThroughStaticReshapes(tensor));
  if (!argument || !isa<func::FuncOp>(argument.getOwner()->getParentOp()))
    return std::nullopt;
  return argument.getArgNumber();
}

namespace {

class Offloader {
public:
  Offloader(NpuWork work, const NpuChip &chip)
      : work(std::move(work)), chip(chip), root(this->work.result.tensor.getDefiningOp()),
        b(root->getLoc(), root), sizes(this->work.sizes), result(b, this->work.result, sizes) {
    for (const Access &access : llvm::concat<const Access>(this->work.factors, this->work.inputs))
      operands.emplace_back(b, access, sizes);
  }

  void run(SymbolTable &kernels) {
    mergeLoops();
    isContraction() ? chooseContractionLoops() : chooseElementwiseLoops();
    orderLoops();
    arrangeOperands();
    int64_t operations = countOperations();

    NpuKernel shape = describe();
    TunedChoice choice(root, [&] { return getKey(shape); });
    auto tuned = cast_if_present<sw::NpuScheduleAttr>(choice.find([&](Attribute given) {
      auto schedule = dyn_cast<sw::NpuScheduleAttr>(given);
      return schedule && NpuPlan::get(shape, chip, schedule).isLegal();
    }));
    NpuPlan plan = tuned ? NpuPlan::get(shape, chip, tuned) : planForNpu(shape, chip);
    for (auto [loop, size] : llvm::enumerate(sizes))
      size = plan.getPaddedSize(static_cast<int64_t>(loop));
    for (HostOperand &operand : operands)
      operand.pad(sizes);
    HostOperand written = result;
    written.growAsResult(n, sizes);

    // The last of the reshapes that lead from the result to its one user.
    Value replaced = result.tensor;
    while (written.changes.empty() && replaced.hasOneUse() &&
           isStaticReshape(*replaced.user_begin()) &&
           cast<TensorType>(replaced.user_begin()->getResultTypes()[0]).hasStaticShape())
      replaced = replaced.user_begin()->getResult(0);
    auto type = cast<RankedTensorType>(replaced.getType());
    Value destination = tensor::EmptyOp::create(
        b, written.changes.empty() ? type.getShape() : ArrayRef<int64_t>(written.getShape()),
        type.getElementType());

    Values inputs = listInputs();
    sw::KernelOp kernel = createKernel(inputs, destination.getType(), written);
    choice.apply(kernel, plan.getAttr(), [&] { return listNeighbours(plan); });
    noteArguments(kernel, inputs, replaced, written);
    auto symbol = SymbolRefAttr::get(b.getStringAttr(sw::SwDialect::kKernelsModule),
                                     FlatSymbolRefAttr::get(kernels.insert(kernel)));
    Value computed = sw::DispatchOp::create(b, destination.getType(), symbol, inputs, destination,
                                            Index(operations).get(b))
                         .getResult(0);
    replaced.replaceAllUsesWith(written.changes.empty() ? computed
                                                        : written.restore(computed, result));
  }

private:
  bool isContraction() const { return !work.factors.empty(); }
  MutableArrayRef<HostOperand> getInputs() {
    return MutableArrayRef(operands).drop_front(work.factors.size());
  }
  auto getAll() { return llvm::concat<HostOperand>(operands, MutableArrayRef(result)); }
  auto getLoops() const { return llvm::seq<int64_t>(std::ssize(sizes)); }

  void mergeLoops() {
    for (bool hasMerged = true; std::exchange(hasMerged, false);) {
      for (int64_t outer : getLoops()) {
        for (int64_t inner : getLoops()) {
          if (sizes[outer] == 1 || sizes[inner] == 1 ||
              !llvm::all_of(getAll(), [&](const HostOperand &x) {
                return x.areAdjacent(outer, inner) || (!x.find(outer) && !x.find(inner));
              }))
            continue;
          for (HostOperand &operand : getAll())
            operand.merge(outer, inner);
          sizes[inner] *= std::exchange(sizes[outer], 1);
          hasMerged = true;
        }
      }
    }
  }

  int64_t addLoop() {
    sizes.push_back(1);
    return std::ssize(sizes) - 1;
  }

  /// The loop for which `rank` is highest, if that is positive. A tie goes to the later one.
  std::optional<int64_t> findLoop(function_ref<int64_t(int64_t)> rank) const {
    std::optional<int64_t> best;
    for (int64_t loop : getLoops())
      if (rank(loop) > 0 && (!best || rank(loop) >= rank(*best)))
        best = loop;
    return best;
  }

  /// A loop that runs along the result and along factor `i` alone. It is made up if need be.
  int64_t chooseOwnLoop(unsigned i) {
    std::optional<int64_t> found = findLoop([&](int64_t loop) -> int64_t {
      if (!result.find(loop) || !operands[i].find(loop) || operands[1 - i].find(loop))
        return 0;
      return result.endsWith(loop) ? INT64_MAX : sizes[loop];
    });
    if (found)
      return *found;
    int64_t loop = addLoop();
    operands[i].addDimension(loop, /*isLast=*/false);
    result.addDimension(loop, /*isLast=*/i == 1);
    return loop;
  }

  void chooseContractionLoops() {
    // The rhs is the factor that the result's rows run along.
    if (findLoop([&](int64_t loop) {
          return result.endsWith(loop) && operands[0].find(loop) && !operands[1].find(loop);
        })) {
      std::swap(operands[0], operands[1]);
      std::swap(work.isUnsigned[0], work.isUnsigned[1]);
    }
    m = chooseOwnLoop(0);
    n = chooseOwnLoop(1);
    std::optional<int64_t> found = findLoop([&](int64_t loop) -> int64_t {
      if (result.find(loop) || !operands[0].isWhole(loop) || !operands[1].isWhole(loop))
        return 0;
      // Each factor that ends with it is spared a transpose.
      constexpr int64_t kWorthOfEnding = 8;
      return sizes[loop] * (operands[0].endsWith(loop) ? kWorthOfEnding : 1) *
             (operands[1].endsWith(loop) ? kWorthOfEnding : 1);
    });
    k = found ? *found : addLoop();
    for (unsigned i = 0; i < 2 && !found; ++i)
      operands[i].addDimension(k, /*isLast=*/!operands[i].endsWith(i == 0 ? m : n));
  }

  void chooseElementwiseLoops() {
    if (result.dimensions.size() < 2)
      for (int64_t loop = addLoop(); HostOperand &operand : getAll())
        operand.addDimension(loop, /*isLast=*/false);
    n = result.dimensions.back().terms.front().loop;
    m = result.dimensions.end()[-2].terms.front().loop;
  }

  void orderLoops() {
    SmallVector<int64_t> order;
    auto addOthers = [&](bool areParallel) {
      for (int64_t loop : getLoops())
        if (sizes[loop] > 1 && result.find(loop).has_value() == areParallel &&
            !llvm::is_contained({m, n, k}, loop))
          order.push_back(loop);
    };
    addOthers(true);
    order.append({m, n});
    parallelLoops = std::ssize(order);
    addOthers(false);
    if (isContraction())
      order.push_back(k);

    SmallVector<int64_t> newLoops(sizes.size());
    for (auto [position, loop] : llvm::enumerate(order))
      newLoops[loop] = static_cast<int64_t>(position);
    for (HostOperand &operand : getAll())
      operand.renumber(newLoops);
    sizes = llvm::map_to_vector(order, [&](int64_t loop) { return sizes[loop]; });
    m = parallelLoops - 2;
    n = parallelLoops - 1;
    k = std::ssize(sizes) - 1;
  }

  void arrangeOperands() {
    for (size_t i = 0; i < work.factors.size(); ++i) {
      operands[i].widen(work.operandType, work.isUnsigned[i]);
      // If it ends with its own loop, a core transposes each block as it loads it.
      if (!operands[i].endsWith(i == 0 ? m : n))
        operands[i].moveLast(k, sizes[k]);
    }
    for (HostOperand &input : getInputs()) {
      int64_t last = input.find(m) && !input.find(n) ? m : n;
      input.moveLast(last, sizes[last]);
    }
  }

  int64_t countOperations() const {
    int64_t elementwise = llvm::count_if(*work.body, [](Operation &op) {
      return op.hasTrait<OpTrait::Elementwise>() && !isa<CastOpInterface>(op);
    });
    return plus(times(ShapedType::getNumElements(sizes), isContraction() ? 2 : 0),
                times(ShapedType::getNumElements(result.getShape()), elementwise));
  }

  NpuKernel describe() const {
    NpuKernel kernel = {.sizes = sizes,
                        .parallelLoops = parallelLoops,
                        .result = result.describe(std::ssize(sizes)),
                        .body = work.body.get()};
    for (auto [i, operand] : llvm::enumerate(operands))
      (i < work.factors.size() ? static_cast<SmallVectorImpl<NpuOperand> &>(kernel.factors)
                               : kernel.inputs)
          .push_back(operand.describe(std::ssize(sizes)));
    return kernel;
  }

  /// Of the work before it is padded.
  std::string getKey(const NpuKernel &shape) const {
    SmallVector<Type> types;
    std::string details;
    llvm::raw_string_ostream stream(details);
    for (const HostOperand &operand : llvm::concat<const HostOperand>(operands, ArrayRef(result))) {
      NpuOperand described = operand.describe(std::ssize(sizes));
      types.push_back(RankedTensorType::get(operand.getShape(), described.element));
      llvm::interleaveComma(described.strides, stream << ";");
    }
    for (Operation &op : *shape.body)
      stream << op.getName();
    return makeKernelKey("array", types, details);
  }

  /// Each tensor once, and the function's own in their order.
  Values listInputs() const {
    auto sorted = llvm::to_vector(llvm::make_pointer_range(operands));
    std::ranges::sort(sorted, {}, [](const HostOperand *x) {
      return std::pair(findInputNumber(x->original).value_or(UINT_MAX), x);
    });
    SetVector<Value, Values> inputs;
    for (const HostOperand *operand : sorted)
      inputs.insert(lookThroughStaticReshapes(operand->tensor));
    return inputs.takeVector();
  }

  sw::KernelOp createKernel(ValueRange inputs, Type resultType, const HostOperand &written) {
    Emitter inner(b.getLoc(), b.getContext());
    auto types = llvm::to_vector(inputs.getTypes());
    types.push_back(resultType);
    std::string name = root->getParentOfType<func::FuncOp>().getName().str() + "_npu";
    std::ranges::replace_if(name, [](char c) { return !llvm::isAlnum(c); }, '_');
    auto kernel = sw::KernelOp::create(inner, name, inner.getFunctionType(types, resultType));
    inner.setInsertionPointToStart(kernel.addEntryBlock());

    Values read;
    SmallVector<AffineMap> maps;
    for (auto [i, operand] : llvm::enumerate(operands)) {
      auto number = llvm::find(inputs, lookThroughStaticReshapes(operand.tensor)) - inputs.begin();
      read.push_back(reshape(inner, kernel.getArgument(number), operand.getShape()));
      maps.push_back(operand.getMap(i < work.factors.size() ? std::ssize(sizes) : parallelLoops));
    }
    Value value = reshape(inner, kernel.getArguments().back(), written.getShape());
    bool hasEpilogue = !isContraction() || !llvm::hasSingleElement(*work.body) ||
                       work.body->getTerminator()->getOperand(0) != work.body->getArgument(0);
    if (isContraction()) {
      Type accumulator = work.body->getArgument(0).getType();
      Value sums =
          hasEpilogue ? tensor::EmptyOp::create(inner, written.getShape(), accumulator) : value;
      sums = contract(inner, ArrayRef(read).take_front(2), sums,
                      {maps[0], maps[1], written.getMap(std::ssize(sizes))});
      read.erase(read.begin());
      maps.erase(maps.begin());
      read.front() = sums;
      maps.front() = written.getMap(parallelLoops);
    }
    maps.push_back(written.getMap(parallelLoops));
    value =
        !hasEpilogue ? read.front() : build::generic(inner, read, value, maps, [&](ValueRange x) {
          return build::cloneBody(inner, *work.body, x.drop_back());
        })[0];
    sw::ReturnOp::create(inner, reshape(inner, value, cast<ShapedType>(resultType).getShape()));
    return kernel;
  }

  Value contract(Emitter &inner, ValueRange factors, Value sums, ArrayRef<AffineMap> maps) const {
    Type type = getElementTypeOrSelf(sums);
    Value zero = arith::ConstantOp::create(inner, inner.getZeroAttr(type));
    Value zeros = linalg::FillOp::create(inner, zero, sums).getResult(0);
    return build::generic(inner, factors, zeros, maps, [&](ValueRange x) -> Values {
      Value lhs = convertScalarToDtype(inner, inner.getLoc(), x[0], type, work.isUnsigned[0]);
      Value rhs = convertScalarToDtype(inner, inner.getLoc(), x[1], type, work.isUnsigned[1]);
      if (isa<FloatType>(type))
        return {arith::AddFOp::create(inner, x[2], arith::MulFOp::create(inner, lhs, rhs))};
      return {arith::AddIOp::create(inner, x[2], arith::MulIOp::create(inner, lhs, rhs))};
    })[0];
  }

  void noteArguments(sw::KernelOp kernel, ValueRange inputs, Value replaced,
                     const HostOperand &written) {
    auto function = root->getParentOfType<func::FuncOp>();
    bool isAsWritten = inputs.size() == function.getNumArguments() && function.getNumResults() == 1;
    SmallVector<Attribute> notes;
    auto note = [&](StringRef kind, std::optional<unsigned> number, const HostOperand &operand) {
      isAsWritten &= number && operand.changes.empty();
      SmallVector<std::string> parts = operand.changes;
      parts.insert(parts.begin(),
                   number ? (kind + " " + Twine(*number) + " of @" + function.getName()).str()
                   : matchPattern(lookThroughReshapes(operand.original), m_Constant())
                       ? "a constant"
                       : "a value on the way");
      notes.push_back(b.getStringAttr(llvm::join(parts, ", ")));
    };
    for (Value input : inputs) {
      const HostOperand &operand = *llvm::find_if(operands, [&](const HostOperand &x) {
        return lookThroughStaticReshapes(x.tensor) == input;
      });
      note("input", findInputNumber(operand.original), operand);
    }
    std::optional<unsigned> returned;
    for (OpOperand &use : replaced.getUses())
      if (isa<func::ReturnOp>(use.getOwner()))
        returned = use.getOperandNumber();
    note("result", returned, written);
    if (!isAsWritten)
      kernel->setAttr(sw::kArgumentNotesAttr, b.getArrayAttr(notes));
  }

  NpuWork work;
  const NpuChip &chip;
  Operation *root;
  Emitter b;
  SmallVector<int64_t> sizes;
  HostOperand result;
  /// The factors, and then the other inputs.
  SmallVector<HostOperand, 2> operands;
  int64_t parallelLoops = 0;
  int64_t m = -1, n = -1, k = -1;
};

} // namespace

/// The CPU computes an op for next to nothing in a kernel that it has to run anyway.
static bool isNextToHostWork(Operation *op) {
  auto staysOnHost = [](Operation *other) {
    return computes(other) && !findNpuObstacle(other).empty();
  };
  return llvm::any_of(op->getUsers(), staysOnHost) ||
         llvm::any_of(op->getOperands(), [&](Value operand) {
           return staysOnHost(lookThroughReshapes(operand).getDefiningOp());
         });
}

static void eraseDeadOps(func::FuncOp function) {
  function.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (op->getNumResults() == 1 && isa<TensorType>(op->getResultTypes()[0]) &&
        isOpTriviallyDead(op))
      op->erase();
  });
}

static void offload(func::FuncOp function, const NpuChip &chip, SymbolTable &kernels) {
  auto listGenerics = [&] {
    SmallVector<linalg::GenericOp> generics;
    function.walk([&](linalg::GenericOp op) { generics.push_back(op); });
    return generics;
  };
  for (linalg::GenericOp op : listGenerics())
    if (std::optional<NpuWork> work = NpuWork::findAfter(op))
      Offloader(std::move(*work), chip).run(kernels);
  eraseDeadOps(function);

  // What a kernel has taken in is used by dead ops alone, and those come first here.
  DenseSet<Operation *> dead;
  SmallVector<linalg::GenericOp> generics = listGenerics();
  for (linalg::GenericOp op : llvm::reverse(generics)) {
    if (llvm::all_of(op->getUsers(), [&](Operation *user) { return dead.contains(user); })) {
      dead.insert(op);
    } else if (std::optional<NpuWork> work = NpuWork::findBefore(op);
               work && !isNextToHostWork(op)) {
      Offloader(std::move(*work), chip).run(kernels);
      dead.insert(op);
    }
  }
  eraseDeadOps(function);
}

namespace {

struct OffloadToNpu : impl::OffloadToNpuPassBase<OffloadToNpu> {
  void runOnOperation() override {
    ModuleOp variant = getOperation();
    const NpuChip *chip = findNpuChip(getTarget(variant));
    if (!chip)
      return;
    SymbolTable kernels(getOrAddKernelsModule(variant));
    for (auto function : variant.getOps<func::FuncOp>())
      offload(function, *chip, kernels);
  }
};

} // namespace
} // namespace stepwell
