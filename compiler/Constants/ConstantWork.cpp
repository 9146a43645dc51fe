#include "compiler/Constants/ConstantWork.h"

#include "compiler/Constants/Data.h"
#include "compiler/Constants/Evaluation.h"
#include "compiler/Dialect/Contraction.h"
#include "compiler/Dialect/ElementTypes.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

namespace stepwell {

/// A table, such as the sines of a positional encoding, costs much more to compute than to read.
/// So it may be larger than the data that it is made from, within these sizes.
constexpr int64_t kLargestTable = 16 << 20;
constexpr int64_t kLargestTableSource = 64 << 10;
/// Limits on what one op may take of the compiler's memory, beyond a multiple of its data, and
/// time.
constexpr int64_t kLargestTemporary = 256 << 20;
constexpr double kMostIterations = 1e10;

static int64_t getBytes(Value value) {
  auto type = dyn_cast<ShapedType>(value.getType());
  return type ? *getStaticBytes(type) : 0;
}

/// False for a destination that is overwritten whole.
static bool isRead(OpOperand &operand) {
  auto op = dyn_cast<linalg::LinalgOp>(operand.getOwner());
  return !op || !op.isDpsInit(&operand) || op.payloadUsesValueFromOperand(&operand) ||
         !op.getMatchingIndexingMap(&operand).isPermutation();
}

static Values getSources(Operation *op) {
  Values sources;
  for (OpOperand &operand : op->getOpOperands())
    if (isRead(operand))
      sources.push_back(operand.get());
  visitUsedValuesDefinedAbove(op->getRegions(),
                              [&](OpOperand *use) { sources.push_back(use->get()); });
  return sources;
}

static bool holdsCheck(Operation *op) {
  return op->walk([](sw::AssertOp) { return WalkResult::interrupt(); }).wasInterrupted();
}

static bool givesWhatCanBeHoisted(Operation *op) {
  return op->getNumResults() > 0 && llvm::all_of(op->getResultTypes(), [](Type type) {
           // An integer may be an index or a divisor, whose check would be left behind.
           auto tensor = dyn_cast<RankedTensorType>(type);
           return tensor ? tensor.hasStaticShape() : isa<FloatType>(type);
         });
}

static bool isTable(Operation *op, int64_t storedBytes) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (!generic)
    return isa<sw::AttentionOp>(op);
  return generic.getNumReductionLoops() > 0 ||
         (storedBytes <= kLargestTableSource && llvm::any_of(*generic.getBody(), [](Operation &in) {
            return isa<math::MathDialect>(in.getDialect());
          }));
}

/// Whether `op` transposes, broadcasts or widens its one input.
static bool onlyMoves(Operation *op) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  return generic && generic.getNumDpsInputs() == 1 && generic.getNumResults() == 1 &&
         cast<linalg::LinalgOp>(op).hasOnlyProjectedPermutations() &&
         lookThroughWidening(generic.getBody()->getTerminator()->getOperand(0)).source ==
             generic.getBody()->getArgument(0);
}

ConstantWork::ConstantWork(ArrayRef<func::FuncOp> functions, Kind kind) : kind(kind) {
  for (func::FuncOp function : functions)
    visit(function.front());
  chooseRoots();
}

void ConstantWork::visit(Block &block) {
  for (Operation &op : block) {
    // What follows a check that always fails may be out of bounds.
    if (auto check = dyn_cast<sw::AssertOp>(op);
        check && matchPattern(check.getCondition(), m_Zero()))
      return;
    if (isa<scf::SCFDialect>(op.getDialect())) {
      for (Region &region : op.getRegions())
        for (Block &inner : region)
          visit(inner);
    } else if (std::optional<Facts> facts = analyze(&op)) {
      constant[&op] = *facts;
    }
  }
}

std::optional<ConstantWork::Facts> ConstantWork::analyze(Operation *op) const {
  if (isa<arith::ConstantOp, sw::ConstantOp>(op)) {
    ElementsAttr data = getConstantData(op->getResult(0));
    if (!data || isa<SplatElementsAttr>(data))
      return Facts();
    if (isLate(data) && kind != Kind::Late)
      return std::nullopt;
    return Facts{.storedBytes = getBytes(op->getResult(0)), .isLate = isLate(data)};
  }
  if (!givesWhatCanBeHoisted(op))
    return std::nullopt;

  Facts facts{.takesWork = !isReshape(op) && !isa<tensor::EmptyOp, linalg::FillOp>(op)};
  for (Value source : getSources(op)) {
    const auto *found = constant.find(source.getDefiningOp());
    if (found == constant.end())
      return std::nullopt;
    // The pieces of a concatenation add up. Elsewhere a sum would count shared data many times.
    facts.storedBytes = isa<tensor::InsertSliceOp>(op)
                            ? facts.storedBytes + found->second.storedBytes
                            : std::max(facts.storedBytes, found->second.storedBytes);
    facts.takesWork |= found->second.takesWork;
    facts.isLate |= found->second.isLate;
  }
  if (!canEvaluate(op) || (kind != Kind::Literal && holdsCheck(op)))
    return std::nullopt;

  double iterations = 1;
  if (auto linalgOp = dyn_cast<linalg::LinalgOp>(op))
    for (int64_t size : linalgOp.getStaticLoopRanges())
      iterations *= static_cast<double>(size);
  int64_t bytes = llvm::max_element(llvm::map_to_vector(op->getResults(), getBytes))[0];
  if (iterations > kMostIterations || (bytes > kLargestTemporary && bytes / 16 > facts.storedBytes))
    return std::nullopt;
  if (bytes < facts.storedBytes || (bytes <= kLargestTable && isTable(op, facts.storedBytes)))
    facts.storedBytes = bytes;
  return facts;
}

bool ConstantWork::isWorthStoring(Value value) const {
  Facts facts = constant.lookup(value.getDefiningOp());
  int64_t bytes = getBytes(value);
  // The quarter is room for padding.
  return facts.takesWork && facts.isLate == (kind == Kind::Late) && bytes > 0 &&
         bytes <= facts.storedBytes + facts.storedBytes / 4;
}

void ConstantWork::chooseRoots() {
  // Many results may come from one constant, each no larger than it.
  int64_t budget = 4 * kLargestTable;
  for (auto &[op, facts] : constant)
    if (op->getNumOperands() == 0)
      budget += 2 * facts.storedBytes;

  // The ops that stay in the function; those that the roots need; and those that a matmul folds
  // into the packing of its operand, at no cost.
  DenseSet<Operation *> staying;
  DenseSet<Operation *> needed;
  DenseSet<Operation *> absorbed;
  auto isAbsorbing = [&](OpOperand &use) {
    std::optional<Contraction> contraction = Contraction::match(use.getOwner());
    return absorbed.contains(use.getOwner()) ||
           (contraction && contraction->getOp().hasOnlyProjectedPermutations() &&
            use.getOperandNumber() != Contraction::kOutput);
  };
  auto isUsedByCalls = [&](OpOperand &use) {
    Operation *user = use.getOwner();
    while (!constant.contains(user) && !isa<func::FuncOp>(user))
      user = user->getParentOp();
    return isRead(use) && (!constant.contains(user) || staying.contains(user));
  };

  for (auto &[op, facts] : llvm::reverse(constant)) {
    if (onlyMoves(op) && llvm::all_of(op->getUses(), isAbsorbing))
      absorbed.insert(op);
    for (Value result : op->getResults()) {
      if (llvm::none_of(result.getUses(), isUsedByCalls))
        continue;
      if (absorbed.contains(op) || !isWorthStoring(result) || getBytes(result) > budget) {
        staying.insert(op);
        continue;
      }
      budget -= getBytes(result);
      roots.push_back(result);
      needed.insert(op);
    }
    if (!needed.contains(op))
      continue;
    work.push_back(op);
    hasChecks |= holdsCheck(op);
    for (Value source : getSources(op))
      needed.insert(source.getDefiningOp());
  }
}

Values ConstantWork::clone(Emitter &b) const {
  IRMapping copies;
  for (Operation *op : llvm::reverse(work)) {
    Operation *copy = b.clone(*op, copies);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(copy);
    for (OpOperand &operand : copy->getOpOperands())
      if (!isRead(operand))
        operand.set(tensor::EmptyOp::create(b, operand.get().getType(), ValueRange()));
  }
  return Values(llvm::map_range(roots, [&](Value root) { return copies.lookup(root); }));
}

void ConstantWork::replaceRoots(ArrayRef<ElementsAttr> values) {
  for (auto [root, value] : llvm::zip_equal(roots, values))
    replaceWithConstant(root, value);
  DenseSet<Operation *> done(work.begin(), work.end());
  for (auto &[op, facts] : llvm::reverse(constant))
    if (op->use_empty() && (done.contains(op) || isOpTriviallyDead(op)))
      op->erase();
}

} // namespace stepwell
