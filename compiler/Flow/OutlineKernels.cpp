// Separates what a device computes from the host code that orders it:
//   %z = linalg.fill 0.0 outs(%e)
//   %c = linalg.generic ins(%a, %b) outs(%z)
//   ->  %c = sw.dispatch @sw.kernels::@f_contraction ins(%a, %b) outs(tensor.empty)
// with both ops in the kernel.

#include "compiler/Dialect/Contraction.h"
#include "compiler/Dialect/Index.h"
#include "compiler/Flow/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

namespace stepwell {
#define GEN_PASS_DEF_OUTLINEKERNELSPASS
#include "compiler/Flow/Passes.h.inc"

/// Bufferization takes more than linear time in the length of a chain.
constexpr size_t kMostInsertions = 32;

static bool isComputation(Operation *op) {
  return isa<linalg::LinalgOp, tensor::InsertSliceOp, tensor::InsertOp>(op);
}

/// Whether the result of `op` depends on what `destination` held.
static bool reads(Operation *op, OpOperand &destination) {
  auto linalgOp = dyn_cast<linalg::LinalgOp>(op);
  if (!linalgOp || linalgOp.payloadUsesValueFromOperand(&destination))
    return true;
  // Any other map may leave elements unwritten, and so may a further loop that is empty.
  return !linalgOp.getMatchingIndexingMap(&destination).isPermutation();
}

/// The arithmetic that `op` does, where a multiply-add is two operations.
static Value countOperations(Emitter &b, Operation *op) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (!generic)
    return Index(0).get(b);
  Index count = llvm::count_if(*generic.getBody(), [](Operation &inner) {
    return inner.hasTrait<OpTrait::Elementwise>() && !isa<CastOpInterface>(inner);
  });
  for (unsigned loop : llvm::seq(generic.getNumLoops())) {
    Value operand;
    unsigned dimension = 0;
    if (succeeded(generic.mapIterationSpaceDimToOperandDim(loop, operand, dimension)))
      count = count * sizeOf(b, getFirstDestination(operand), dimension);
  }
  return count.get(b);
}

static std::string nameKernel(Operation *op) {
  std::string name = op->getParentOfType<func::FuncOp>().getName().str();
  std::ranges::replace_if(name, [](char c) { return !llvm::isAlnum(c); }, '_');
  return name + "_" + (Contraction::match(op) ? "contraction" : op->getName().stripDialect().str());
}

namespace {

/// The ops that make one destination of a kernel, first to last, and the tensor they start from.
struct Destination {
  SmallVector<Operation *> producers;
  Value start;
};

class Outliner {
public:
  explicit Outliner(ModuleOp kernels) : kernels(kernels), symbols(kernels) {}

  void outline(Operation *op) {
    Emitter b(op->getLoc(), op);
    SmallVector<Destination> destinations;
    for (OpOperand &operand : cast<DestinationStyleOpInterface>(op).getDpsInitsMutable())
      destinations.push_back(collectDestination(b, operand));

    // The kernel is first built on the host's values; those that it uses become its inputs.
    Values starts(llvm::map_range(destinations, [](const Destination &d) { return d.start; }));
    Region body;
    buildBody(body.emplaceBlock(), op, destinations);
    Values inputs = isolate(body);

    OpBuilder builder(op->getContext());
    OwningOpRef<sw::KernelOp> kernel = sw::KernelOp::create(
        builder, op->getLoc(), nameKernel(op),
        builder.getFunctionType(body.getArgumentTypes(), op->getResultTypes()));
    kernel->getBody().takeBody(body);
    auto symbol = SymbolRefAttr::get(kernels.getSymNameAttr(),
                                     FlatSymbolRefAttr::get(share(std::move(kernel))));
    op->replaceAllUsesWith(sw::DispatchOp::create(b, op->getResultTypes(), symbol, inputs, starts,
                                                  countOperations(b, op)));
    op->erase();
  }

private:
  static Destination collectDestination(Emitter &b, OpOperand &operand) {
    Destination destination;
    OpOperand *use = &operand;
    while (reads(use->getOwner(), *use)) {
      Operation *producer = use->get().getDefiningOp();
      bool joinsInsertions = isa_and_present<tensor::InsertOp>(producer) && producer->hasOneUse() &&
                             destination.producers.size() < kMostInsertions &&
                             isa<tensor::InsertOp>(use->getOwner());
      if (!isa_and_present<linalg::FillOp>(producer) && !joinsInsertions) {
        destination.start = use->get();
        break;
      }
      destination.producers.push_back(producer);
      use = cast<DestinationStyleOpInterface>(producer).getDpsInitOperand(0);
    }
    std::ranges::reverse(destination.producers);
    if (!destination.start)
      destination.start = createEmptyLike(b, use->get());
    return destination;
  }

  static Value createEmptyLike(Emitter &b, Value tensor) {
    tensor = getFirstDestination(tensor);
    if (tensor.getDefiningOp<tensor::EmptyOp>())
      return tensor;
    return tensor::EmptyOp::create(b, cast<RankedTensorType>(tensor.getType()),
                                   tensor::createDynamicDimValues(b, b.getLoc(), tensor));
  }

  static void buildBody(Block &block, Operation *op, ArrayRef<Destination> destinations) {
    OpBuilder builder(op->getContext());
    builder.setInsertionPointToStart(&block);
    auto cloneInto = [&](Operation *original, ValueRange inits) {
      auto copy = cast<DestinationStyleOpInterface>(builder.clone(*original));
      copy.getDpsInitsMutable().assign(inits);
      return copy->getResults();
    };
    Values inits;
    for (const Destination &destination : destinations) {
      Value init = block.addArgument(destination.start.getType(), op->getLoc());
      for (Operation *producer : destination.producers)
        init = cloneInto(producer, init).front();
      inits.push_back(init);
    }
    sw::ReturnOp::create(builder, op->getLoc(), cloneInto(op, inits));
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
      bool isTensor = isa<TensorType>(value.getType());
      // Each operand of the main op has its own argument, as each may get its own encoding.
      bool isMainOperand = isTensor && use->getOwner()->getBlock() == &block;
      if (!isTensor && matchPattern(value, m_Constant())) {
        if (!inside.contains(value))
          builder.clone(*value.getDefiningOp(), inside);
      } else if (isMainOperand || !inside.contains(value)) {
        inside.map(value, block.insertArgument(inputs.size(), value.getType(), value.getLoc()));
        inputs.push_back(value);
      }
      use->set(inside.lookup(value));
    }
    return inputs;
  }

  /// The name of `kernel`, or of an earlier one that equals it. Locations count only in kernels
  /// that can fail, whose messages quote them.
  StringAttr share(OwningOpRef<sw::KernelOp> kernel) {
    llvm::hash_code hash = hash_value(kernel->getFunctionType());
    auto flags = OperationEquivalence::IgnoreLocations;
    kernel->getBody().walk([&](Operation *inner) {
      hash = llvm::hash_combine(hash, inner->getName(), inner->getAttrDictionary());
      if (isa<sw::AssertOp>(inner))
        flags = OperationEquivalence::None;
    });
    SmallVector<sw::KernelOp> &similar = kernelsByHash[hash];
    for (sw::KernelOp other : similar)
      if (OperationEquivalence::isRegionEquivalentTo(&kernel->getBody(), &other.getBody(), flags))
        return other.getSymNameAttr();
    similar.push_back(kernel.release());
    similar.back().setName((similar.back().getName() + "_" + Twine(count++)).str());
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
    auto kernels = ModuleOp::create(variant.getLoc(), StringRef(sw::SwDialect::kKernelsModule));
    variant.getBody()->push_front(kernels);
    Outliner outliner(kernels);
    // Last op first, so that a producer is still there to be copied, and dead once it has been.
    std::function<void(Block &)> visit = [&](Block &block) {
      for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
        if (isOpTriviallyDead(&op))
          op.erase();
        else if (isComputation(&op))
          outliner.outline(&op);
        else
          for (Region &region : op.getRegions())
            llvm::for_each(region, visit);
      }
    };
    for (auto function : variant.getOps<func::FuncOp>())
      visit(function.front());
  }
};

} // namespace
} // namespace stepwell
