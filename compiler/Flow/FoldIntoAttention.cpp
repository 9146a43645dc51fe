// Lets an attention read and write tensors as they lie, by moving into its maps the transposes,
// broadcasts, reshapes and casts around it:
//   transpose(attention(transpose(%q), collapse(broadcast(%k)), ...))  ->  attention(%q, %k, ...)
// Heads that share their keys thereby become rows, and read those keys together.

#include "compiler/Flow/Axes.h"
#include "compiler/Flow/Passes.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"

namespace stepwell {
#define GEN_PASS_DEF_FOLDINTOATTENTIONPASS
#include "compiler/Flow/Passes.h.inc"

namespace {

using Role = sw::AttentionOp::Role;

class Folder {
public:
  explicit Folder(sw::AttentionOp op) : op(op), roles(op.getRoles()) {
    for (unsigned loop : llvm::seq(op.getNumLoops())) {
      auto [tensor, dimension] = op.getLoopSource(loop);
      loops.push_back(axes.add(tensor, dimension));
    }
  }

  /// Gives whether it changed the op.
  bool run() {
    SmallVector<Axes::Element> operands;
    for (auto [operand, map] : llvm::zip_equal(op->getOpOperands(), op.getIndexingMapsArray())) {
      Axes::Element element = {operand.get(), Axes::pick(map, loops)};
      if (op.isDpsInit(&operand))
        element.tensor = op.getTiedOpResult(&operand);
      operands.push_back(follow(element, op.isDpsInit(&operand)));
    }
    SmallVector<AffineMap> maps = axes.getMaps(
        op.getContext(),
        llvm::map_to_vector(operands, [](const Axes::Element &at) { return at.position; }));
    if (!skipsCopy || !op.findRoles(maps))
      return false;
    rewrite(operands, maps);
    return true;
  }

private:
  Axes::Digits getAxes(Role role) const {
    Axes::Digits all;
    for (auto [own, digits] : llvm::zip_equal(roles, loops))
      if (own == role)
        all.append(digits);
    return axes.refine(all);
  }

  /// A sum must keep all its terms, and vectors need some other role than a batch to be innermost.
  bool admits(const Axes::Element &start, const Axes::Element &element) {
    Axes::Digits summed = getAxes(Role::Depth);
    summed.append(getAxes(Role::Key));
    for (unsigned axis : summed)
      if (axes.meets(start.position, axis) && !axes.meets(element.position, axis))
        return false;
    Axes::Position position = axes.refine(element.position);
    for (const Axes::Digits &digits : llvm::reverse(position))
      if (!digits.empty())
        return !llvm::is_contained(getAxes(Role::Batch), digits.back());
    return true;
  }

  std::optional<Axes::Element> step(const Axes::Element &element, bool isForward) {
    if (!isForward)
      return axes.stepBack(element);
    // An online attention's destinations would have to move as well.
    if (op.isOnline() || !element.tensor.hasOneUse())
      return std::nullopt;
    Operation *user = *element.tensor.user_begin();
    return user->getBlock() == op->getBlock() ? axes.stepForward(element, user) : std::nullopt;
  }

  /// The farthest place that holds the same element, and saves a copy.
  Axes::Element follow(const Axes::Element &start, bool isForward) {
    // Keeps the pass linear. Real programs take a handful.
    constexpr int kMostSteps = 16;
    Axes::Element best = start;
    std::optional<Axes::Element> at = start;
    for (int steps = 0; steps < kMostSteps; ++steps) {
      Value before = at->tensor;
      at = step(*at, isForward);
      if (!at)
        break;
      if ((isForward ? at->tensor : before).getDefiningOp<linalg::GenericOp>() &&
          admits(start, *at)) {
        best = *at;
        skipsCopy = true;
      }
    }
    return best;
  }

  void rewrite(ArrayRef<Axes::Element> operands, ArrayRef<AffineMap> maps) {
    Emitter b(op.getLoc(), op);
    Values values;
    for (auto [operand, element] : llvm::zip_equal(op->getOpOperands(), operands)) {
      if (operand.get() == op.getScale())
        values.push_back(operand.get());
      else if (!op.isDpsInit(&operand))
        values.push_back(axes.spread(b, element));
      else if (op.isOnline())
        values.push_back(axes.spread(b, {operand.get(), element.position}));
      else
        values.push_back(
            axes.createEmpty(b, element.position, getElementTypeOrSelf(element.tensor)));
    }
    auto folded = cast<sw::AttentionOp>(b.clone(*op));
    folded->setOperands(values);
    folded.setIndexingMapsAttr(b.getAffineMapArrayAttr(maps));
    for (auto [result, destination, element] :
         llvm::zip_equal(folded.getResults(), folded.getDestinations(),
                         operands.take_back(op.getNumResults()))) {
      result.setType(cast<RankedTensorType>(destination.getType()));
      // Only there have the sizes of what it replaces been checked.
      Value old = element.tensor;
      b.setInsertionPoint(old.getDefiningOp());
      old.replaceAllUsesWith(axes.gather(b, result, element.position, old.getType()));
    }
    // The old op may hold checks, which would keep it alive.
    op.getRegion().getBlocks().clear();
  }

  sw::AttentionOp op;
  SmallVector<Role> roles;
  Axes axes;
  Axes::Position loops;
  bool skipsCopy = false;
};

struct FoldIntoAttention : impl::FoldIntoAttentionPassBase<FoldIntoAttention> {
  void runOnOperation() override {
    SmallVector<sw::AttentionOp> attentions;
    getOperation().walk([&](sw::AttentionOp op) {
      // A region that takes positions is tied to the loops as they are.
      if (op.getRegion().empty() || op.getRegion().getNumArguments() == 1)
        attentions.push_back(op);
    });
    bool changed = false;
    for (sw::AttentionOp op : attentions)
      changed |= Folder(op).run();
    IRRewriter rewriter(&getContext());
    if (changed)
      (void)runRegionDCE(rewriter, getOperation()->getRegions());
  }
};

} // namespace
} // namespace stepwell
