#include "compiler/Schedule/NpuKernel.h"

#include "compiler/Dialect/Contraction.h"
#include "compiler/Dialect/Generic.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

namespace stepwell {

bool isNpuElement(Type type) {
  return type.isSignlessInteger(8) || type.isSignlessInteger(16) || type.isSignlessInteger(32) ||
         type.isBF16() || type.isF32();
}

bool runsOnNpuCore(Operation *op) {
  using namespace arith;
  auto isHeld = [](Type type) { return isNpuElement(type) || type.isSignlessInteger(1); };
  return isa<ConstantOp, AddIOp, SubIOp, MulIOp, MaxSIOp, MaxUIOp, MinSIOp, MinUIOp, AndIOp, OrIOp,
             XOrIOp, ShLIOp, ShRSIOp, ShRUIOp, CmpIOp, SelectOp, ExtSIOp, ExtUIOp, TruncIOp, AddFOp,
             SubFOp, MulFOp, NegFOp, MaximumFOp, MinimumFOp, MaxNumFOp, MinNumFOp, CmpFOp, ExtFOp,
             TruncFOp, SIToFPOp, FPToSIOp, math::AbsIOp, math::AbsFOp>(op) &&
         llvm::all_of(op->getOperandTypes(), isHeld) && llvm::all_of(op->getResultTypes(), isHeld);
}

Type NpuKernel::getAccumulator() const {
  Builder b(result.element.getContext());
  return isa<FloatType>(factors[0].element) ? Type(b.getF32Type()) : b.getI32Type();
}

SmallVector<int64_t> NpuKernel::getStreams() const {
  bool areAlike = llvm::all_equal(llvm::map_range(inputs, std::mem_fn(&NpuOperand::getBytes)));
  SmallVector<int64_t> streams;
  for (auto [i, input] : llvm::enumerate(inputs))
    streams.push_back(isContraction() ? input.uses(getN())
                      : areAlike      ? i % 2 == 1
                                      : input.getBytes() != inputs[0].getBytes());
  return streams;
}

/// Nothing unless `operand` is all of one of the kernel's arguments, in rows of whole words.
static std::optional<NpuOperand> readOperand(Value tensor, AffineMap map, int64_t loops) {
  Value source = lookThroughReshapes(tensor);
  if (auto buffer = source.getDefiningOp<bufferization::ToTensorOp>())
    source = buffer.getBuffer();
  auto argument = dyn_cast<BlockArgument>(source);
  auto type = dyn_cast<RankedTensorType>(tensor.getType());
  if (!argument || !type || !type.hasStaticShape() || type.getRank() == 0 ||
      !isNpuElement(type.getElementType()) || !isa<AffineDimExpr>(map.getResults().back()))
    return std::nullopt;

  NpuOperand operand = {.element = type.getElementType(),
                        .strides = SmallVector<int64_t>(loops),
                        .inner = map.getDimPosition(type.getRank() - 1),
                        .argument = argument.getArgNumber()};
  SmallVector<int64_t> strides = computeStrides(type.getShape());
  SmallVector<int64_t> point(map.getNumDims());
  auto locate = [&] { return linearize(map.compose(point), strides); };
  bool isLinear = locate() == 0;
  map.walkExprs([&](AffineExpr part) {
    isLinear &= part.getKind() == AffineExprKind::Add || part.getKind() == AffineExprKind::Mul ||
                !isa<AffineBinaryOpExpr>(part);
  });
  for (auto [step, stride] : llvm::zip(point, operand.strides)) {
    step = 1;
    stride = locate();
    step = 0;
  }
  if (!isLinear || llvm::any_of(operand.strides, [](int64_t stride) { return stride < 0; }) ||
      operand.strides[operand.inner] != 1 ||
      type.getShape().back() * operand.getBytes() % NpuChip::kWordBytes != 0)
    return std::nullopt;
  return operand;
}

static bool readContraction(linalg::GenericOp op, NpuKernel &kernel) {
  std::optional<Contraction> contraction = Contraction::matchAny(op);
  auto fill = op.getDpsInits()[0].getDefiningOp<linalg::FillOp>();
  if (!contraction || !fill ||
      !(matchPattern(fill.value(), m_Zero()) || matchPattern(fill.value(), m_AnyZeroFloat())))
    return false;
  for (unsigned i : {0, 1}) {
    std::optional<NpuOperand> factor =
        readOperand(op.getOperand(i), op.getIndexingMapsArray()[i], op.getNumLoops());
    int64_t own = i == 0 ? kernel.getM() : kernel.getN();
    int64_t other = i == 0 ? kernel.getN() : kernel.getM();
    if (!factor || !factor->uses(own) || !factor->uses(kernel.getK()) || factor->uses(other) ||
        (factor->inner != own && factor->inner != kernel.getK()))
      return false;
    factor->isUnsigned = contraction->isUnsigned(i);
    kernel.factors.push_back(*factor);
  }
  return kernel.factors[0].element == kernel.factors[1].element &&
         contraction->getElementType(Contraction::kOutput) == kernel.getAccumulator();
}

static bool readElementwise(linalg::GenericOp op, linalg::GenericOp sums, NpuKernel &kernel) {
  if (op.getNumLoops() != kernel.parallelLoops || readsDestination(*op.getDpsInitOperand(0)) ||
      !llvm::all_of(op.getBody()->without_terminator(),
                    [&](Operation &inner) { return runsOnNpuCore(&inner); }))
    return false;
  SetVector<Value> outside;
  getUsedValuesDefinedAbove(op.getRegion(), outside);
  if (!llvm::all_of(outside, [](Value value) { return matchPattern(value, m_Constant()); }))
    return false;

  SmallVector<OpOperand *> inputs = op.getDpsInputOperands();
  if (sums &&
      (inputs.empty() || inputs[0]->get() != sums.getResult(0) ||
       op.getMatchingIndexingMap(inputs[0]) != op.getMatchingIndexingMap(op.getDpsInitOperand(0))))
    return false;
  for (OpOperand *operand : llvm::drop_begin(inputs, sums ? 1 : 0)) {
    std::optional<NpuOperand> input =
        readOperand(operand->get(), op.getMatchingIndexingMap(operand), std::ssize(kernel.sizes));
    if (!input ||
        input->inner != (sums && !input->uses(kernel.getN()) ? kernel.getM() : kernel.getN()))
      return false;
    kernel.inputs.push_back(*input);
  }
  kernel.body = op.getBody();
  llvm::SmallDenseSet<int64_t> widths;
  for (const NpuOperand &input : kernel.inputs)
    widths.insert(input.getBytes());
  return kernel.inputs.size() <= NpuKernel::kMostInputs &&
         (sums || widths.size() == 1 || widths.size() == 2);
}

std::optional<NpuKernel> NpuKernel::read(sw::KernelOp op) {
  if (op.isExternal())
    return std::nullopt;
  auto generics = llvm::to_vector(op.front().getOps<linalg::GenericOp>());
  if (generics.empty() || generics.size() > 2 || llvm::any_of(generics, [](linalg::GenericOp x) {
        return x.getNumResults() != 1 || x.hasDynamicShape();
      }))
    return std::nullopt;
  linalg::GenericOp first = generics.front();
  linalg::GenericOp last = generics.back();
  linalg::GenericOp sums = first.getNumReductionLoops() > 0 ? first : nullptr;
  NpuKernel kernel = {.sizes = first.getStaticLoopRanges(),
                      .parallelLoops = first.getNumParallelLoops()};
  AffineMap written = last.getMatchingIndexingMap(last.getDpsInitOperand(0));
  if (kernel.parallelLoops < 2 || (!sums && first != last) || llvm::is_contained(kernel.sizes, 0) ||
      first.getMatchingIndexingMap(first.getDpsInitOperand(0)).getResults() != written.getResults())
    return std::nullopt;

  Value destination = last.getDpsInits()[0];
  if (auto fill = destination.getDefiningOp<linalg::FillOp>())
    destination = fill.output();
  std::optional<NpuOperand> result = readOperand(destination, written, std::ssize(kernel.sizes));
  if (!result || result->inner != kernel.getN() || result->argument + 1 != op.getNumArguments() ||
      !llvm::all_of(llvm::seq(kernel.parallelLoops), [&](int64_t l) { return result->uses(l); }))
    return std::nullopt;
  kernel.result = *result;
  if ((sums && !readContraction(sums, kernel)) ||
      (last != sums && !readElementwise(last, sums, kernel)))
    return std::nullopt;
  return kernel;
}

} // namespace stepwell
