// Separates what a device computes from the host code that orders it:
//   %c = linalg.generic ins(%a, %b) outs(linalg.fill)
//   %d = linalg.generic ins(%c, %bias)
//   ->  %d = sw.dispatch @sw.kernels::@f_contraction ins(%a, %b, %bias) outs(tensor.empty)
// with all three ops in the kernel.

#include "compiler/Dialect/Contraction.h"
#include "compiler/Dialect/Generic.h"
#include "compiler/Dialect/HostCode.h"
#include "compiler/Dialect/Sizes.h"
#include "compiler/Flow/Fusion.h"
#include "compiler/Flow/Passes.h"
#include "compiler/Schedule/Schedule.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

namespace stepwell {
#define GEN_PASS_DEF_OUTLINEKERNELSPASS
#include "compiler/Flow/Passes.h.inc"

ModuleOp getOrAddKernelsModule(ModuleOp variant) {
  if (!getKernelsModule(variant))
    variant.getBody()->push_front(
        ModuleOp::create(variant.getLoc(), StringRef(sw::SwDialect::kKernelsModule)));
  return getKernelsModule(variant);
}

/// The arithmetic that `op` does, where a multiply-add is two operations.
static Index countOperations(Emitter &b, Operation *op) {
  auto getSize = [&](Value tensor, int64_t dimension) { return deriveSize(b, tensor, dimension); };
  if (auto attention = dyn_cast<sw::AttentionOp>(op)) {
    using Role = sw::AttentionOp::Role;
    std::map<Role, Index> sizes = {{Role::Depth, 1}, {Role::Column, 1}};
    Index scores = 2;
    for (auto [loop, role] : llvm::enumerate(attention.getRoles())) {
      Index &total = sizes.contains(role) ? sizes[role] : scores;
      total = total * std::apply(getSize, attention.getLoopSource(loop));
    }
    return scores * (sizes[Role::Depth] + sizes[Role::Column]);
  }
  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (!generic)
    return 0;
  int64_t count = llvm::count_if(*generic.getBody(), [](Operation &inner) {
    return inner.hasTrait<OpTrait::Elementwise>() && !isa<CastOpInterface>(inner);
  });
  return count == 0 ? 0 : product(getLoopSizes(generic, getSize)) * count;
}

static bool touchesPart(OpOperand &use) {
  Operation *user = use.getOwner();
  auto insert = dyn_cast<tensor::InsertSliceOp>(user);
  return isReshape(user) ? llvm::all_of(user->getUses(), touchesPart)
         : insert        ? &use == &insert.getDestMutable()
                         : isa<tensor::ExtractOp, tensor::ExtractSliceOp, tensor::DimOp>(user);
}

static SmallVector<int64_t> listPartialArguments(sw::KernelOp kernel) {
  SmallVector<int64_t> numbers;
  for (BlockArgument argument : kernel.getArguments())
    if (isa<TensorType>(argument.getType()) && !argument.use_empty() &&
        llvm::all_of(argument.getUses(), touchesPart))
      numbers.push_back(argument.getArgNumber());
  return numbers;
}

static std::string nameKernel(sw::KernelOp kernel, func::FuncOp function) {
  std::string name = function.getName().str();
  std::ranges::replace_if(name, [](char c) { return !llvm::isAlnum(c); }, '_');
  return name + "_" + getKernelKind(kernel).str();
}

/// Fusion must not see a size as a use of a tensor's elements.
static void resolveSizes(func::FuncOp function) {
  function.walk([](tensor::DimOp dim) {
    std::optional<int64_t> dimension = dim.getConstantIndex();
    if (!dimension || !dim.getSource().getDefiningOp())
      return;
    Emitter b(dim.getLoc(), dim);
    dim.replaceAllUsesWith(deriveSize(b, dim.getSource(), *dimension).get(b));
    dim.erase();
  });
}

namespace {

/// Copies the ops of a fusion into a region, at first on the host's values.
class BodyBuilder {
public:
  BodyBuilder(const Fusion &fusion, Region &body)
      : fusion(fusion), host(fusion.root->getLoc(), fusion.root),
        b(host.getLoc(), host.getContext()) {
    b.setInsertionPointToStart(&body.emplaceBlock());
  }

  /// Gives the tensors that the destinations start as.
  Values run() {
    for (Operation *producer : fusion.producers)
      copy(producer);
    Operation *root = copy(fusion.root);
    sw::ReturnOp::create(b, root->getResults());
    Values starts;
    for (auto [original, result] : llvm::zip_equal(fusion.root->getResults(), root->getResults()))
      starts.push_back(addDestination(original, result));
    return starts;
  }

private:
  Operation *copy(Operation *op) {
    Values operands(
        llvm::map_range(op->getOpOperands(), [&](OpOperand &operand) { return map(operand); }));
    Operation *clone = b.insert(op->clone());
    clone->setOperands(operands);
    copies.map(op->getResults(), clone->getResults());
    return clone;
  }

  Value map(OpOperand &operand) {
    Value value = operand.get();
    if (!isa<TensorType>(value.getType()))
      return value;
    if (fusion.fused.contains(&operand))
      return copies.lookup(value);
    if (needsData(operand) && !startsAsFill(operand))
      return value;
    Value empty = createEmptyLike(host, value);
    empty.getDefiningOp()->remove();
    b.insert(empty.getDefiningOp());
    if (!needsData(operand))
      return empty;
    auto fill = value.getDefiningOp<linalg::FillOp>();
    return linalg::FillOp::create(b, fill.getLoc(), fill.value(), empty).getResult(0);
  }

  Value addDestination(Value original, Value result) {
    Block *block = b.getBlock();
    Value argument = block->addArgument(result.getType(), result.getLoc());
    OpOperand *start = nullptr;
    int64_t length = 0;
    while (result.getParentBlock() == block) {
      auto op = result.getDefiningOp<DestinationStyleOpInterface>();
      if (!op)
        break;
      start = op.getTiedOpOperand(cast<OpResult>(result));
      result = start->get();
      ++length;
    }
    if (result.getParentBlock() == block) {
      if (auto empty = result.getDefiningOp<tensor::EmptyOp>()) {
        start->set(argument);
        empty->erase();
      }
      return createEmptyLike(host, original);
    }
    // Only the root's own destination is read at the very element that is then written.
    if (length > 1 && !isa<tensor::InsertOp>(fusion.root))
      return createEmptyLike(host, original);
    start->set(argument);
    return result;
  }

  const Fusion &fusion;
  Emitter host;
  Emitter b;
  IRMapping copies;
};

class Outliner {
public:
  explicit Outliner(ModuleOp kernels) : kernels(kernels), symbols(kernels) {}

  void run(Block &block) {
    for (Operation &op : block)
      if (!isComputation(&op))
        for (Region &region : op.getRegions())
          for (Block &inner : region)
            run(inner);
    for (const Fusion &fusion : planFusion(block, getTarget(kernels)))
      outline(fusion);
    // What is left of them has been copied into kernels, its checks included.
    for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
      if (isComputation(&op) ? op.use_empty() : !op.getNumRegions() && isOpTriviallyDead(&op))
        op.erase();
  }

private:
  void outline(const Fusion &fusion) {
    Operation *root = fusion.root;
    OpBuilder builder(root->getContext());
    OwningOpRef<sw::KernelOp> kernel =
        sw::KernelOp::create(builder, root->getLoc(), "", builder.getFunctionType({}, {}));
    Values starts = BodyBuilder(fusion, kernel->getBody()).run();
    Values inputs = isolate(kernel->getBody());
    kernel->setType(
        builder.getFunctionType(kernel->getBody().getArgumentTypes(), root->getResultTypes()));

    Emitter b(root->getLoc(), root);
    Index operations = countOperations(b, root);
    for (Operation *producer : fusion.producers)
      operations = operations + countOperations(b, producer);
    Location location = getMainOp(*kernel)->getLoc();
    SmallVector<int64_t> partial = listPartialArguments(*kernel);
    auto symbol = SymbolRefAttr::get(
        kernels.getSymNameAttr(),
        FlatSymbolRefAttr::get(share(std::move(kernel), root->getParentOfType<func::FuncOp>())));
    auto dispatch = sw::DispatchOp::create(b, location, root->getResultTypes(), symbol, inputs,
                                           starts, operations.get(b));
    if (!partial.empty())
      dispatch->setAttr(kPartialAttr, b.getDenseI64ArrayAttr(partial));
    root->replaceAllUsesWith(dispatch);
    root->erase();
  }

  /// Replaces the outside values that `body` uses by leading arguments, and returns them.
  static Values isolate(Region &body) {
    SmallVector<OpOperand *> uses;
    body.walk<WalkOrder::PreOrder>([&](Operation *inner) {
      for (OpOperand &use : inner->getOpOperands())
        if (!body.isAncestor(use.get().getParentRegion()))
          uses.push_back(&use);
    });

    Block &block = body.front();
    OpBuilder builder(&block.front());
    Values inputs;
    IRMapping inside;
    for (OpOperand *use : uses) {
      Value value = use->get();
      auto addArgument = [&] {
        inputs.push_back(value);
        return block.insertArgument(inputs.size() - 1, value.getType(), value.getLoc());
      };
      // Each operand of a reduction has its own argument: a contraction may encode each.
      if (isa<TensorType>(value.getType()) && isReduction(use->getOwner())) {
        use->set(addArgument());
        continue;
      }
      if (!inside.contains(value)) {
        if (!isa<TensorType>(value.getType()) && matchPattern(value, m_Constant()))
          builder.clone(*value.getDefiningOp(), inside);
        else
          inside.map(value, addArgument());
      }
      use->set(inside.lookup(value));
    }
    return inputs;
  }

  /// The name of `kernel`, or of an earlier one that equals it. Locations count only in kernels
  /// that can fail, whose messages quote them.
  StringAttr share(OwningOpRef<sw::KernelOp> kernel, func::FuncOp function) {
    llvm::hash_code hash = hash_value(kernel->getFunctionType());
    auto flags = OperationEquivalence::IgnoreLocations;
    kernel->getBody().walk([&](Operation *inner) {
      hash = llvm::hash_combine(hash, inner->getName(), inner->getAttrDictionary(),
                                llvm::hash_combine_range(inner->getResultTypes()));
      if (isa<sw::AssertOp>(inner))
        flags = OperationEquivalence::None;
    });
    SmallVector<sw::KernelOp> &similar = kernelsByHash[hash];
    for (sw::KernelOp other : similar)
      if (OperationEquivalence::isRegionEquivalentTo(&kernel->getBody(), &other.getBody(), flags))
        return other.getSymNameAttr();
    similar.push_back(kernel.release());
    similar.back().setName((nameKernel(similar.back(), function) + "_" + Twine(count++)).str());
    return symbols.insert(similar.back());
  }

  ModuleOp kernels;
  SymbolTable symbols;
  std::unordered_map<size_t, SmallVector<sw::KernelOp>> kernelsByHash;
  int64_t count = 0;
};

struct OutlineKernels : impl::OutlineKernelsPassBase<OutlineKernels> {
  void runOnOperation() override {
    ModuleOp variant = getOperation();
    Outliner outliner(getOrAddKernelsModule(variant));
    for (auto function : variant.getOps<func::FuncOp>()) {
      resolveSizes(function);
      outliner.run(function.front());
    }
  }
};

} // namespace
} // namespace stepwell
