// The ops in which IREE's GPU pipeline has tiles of matrix instructions, and tensors that threads
// share.

#include "simulator/Ops/Gpu.h"
#include "simulator/Ops/Iree.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Regex.h"

namespace stepwell::sim {

/// `kind` is such as `#iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>`.
static MatrixInstruction readInstruction(iree::InnerTiledOp op, StringRef kind) {
  using Family = MatrixInstruction::Family;
  static const llvm::Regex kName(
      "(^|[^A-Z_])(MFMA|WMMAR3|WMMAR4)_[A-Z0-9]+_([0-9]+)x([0-9]+)x([0-9]+)_");
  SmallVector<StringRef, 6> parts;
  MatrixInstruction result;
  if (!kName.match(kind, &parts) || parts[3].getAsInteger(10, result.m) ||
      parts[4].getAsInteger(10, result.n) || parts[5].getAsInteger(10, result.k))
    unsupported("the simulator does not know this kind of tile");
  result.family = llvm::StringSwitch<Family>(parts[2])
                      .Case("WMMAR3", Family::Rdna3Wmma)
                      .Case("WMMAR4", Family::Rdna4Wmma)
                      .Default(Family::Mfma);
  result.a = MatrixElement::of(getElementTypeOrSelf(op.getLhs()));
  result.b = MatrixElement::of(getElementTypeOrSelf(op.getRhs()));
  result.sum = Element::in(op.getType());
  result.verify();
  return result;
}

namespace {
/// An operand of `inner_tiled`, as a list of tiles whose elements are in the instruction's order.
class TiledOperand {
public:
  TiledOperand(Translator &t, iree::InnerTiledOp op, unsigned number)
      : type(cast<ShapedType>(op->getOperand(number).getType())),
        slot(t.slot(op->getOperand(number))) {
    auto maps = op->getAttrOfType<ArrayAttr>("indexing_maps");
    auto map = maps && maps.size() == 3 ? dyn_cast<AffineMapAttr>(maps[number]) : nullptr;
    if (!map || !map.getValue().isProjectedPermutation() ||
        !isa<VectorType, RankedTensorType>(type) || map.getValue().getNumResults() > type.getRank())
      unsupported("its maps do not fit its operands");
    for (unsigned result : llvm::seq(map.getValue().getNumResults()))
      loops.push_back(map.getValue().getDimPosition(result));
    order = llvm::to_vector<6>(llvm::seq(type.getRank()));
    auto permutations = op->getAttrOfType<ArrayAttr>("permutations");
    if (!permutations)
      return;
    auto inner =
        permutations.size() == 3 ? dyn_cast<DenseI64ArrayAttr>(permutations[number]) : nullptr;
    if (!inner || inner.size() + loops.size() != order.size() ||
        !isPermutationVector(inner.asArrayRef()))
      unsupported("its permutations do not fit its operands");
    for (auto [place, dimension] : llvm::enumerate(inner.asArrayRef()))
      order[loops.size() + dimension] = static_cast<int64_t>(loops.size() + place);
  }

  Array get(Frame &f) const {
    Array array = slot.isArray
                      ? f[slot.array]
                      : Array::fromCells(Element::in(type), type.getShape(), f[slot.cells]);
    return array.transpose(order);
  }
  /// `array` is as `get` gives one.
  void set(Frame &f, const Slot &to, const Array &array) const {
    Array result = array.transpose(invertPermutationVector(order));
    if (to.isArray)
      f[to.array] = result;
    else
      llvm::copy(result.readAll(), f[to.cells]);
  }

  /// Notes its outer sizes in `counts`, and checks the inner ones.
  void measure(const Array &array, int64_t tileSize, Sizes &counts) const {
    if (countElements(ArrayRef(array.sizes).drop_front(loops.size())) != tileSize)
      unsupported("the tiles of " + formatType(type) + " do not have " + Twine(tileSize) +
                  " elements");
    for (auto [loop, size] : llvm::zip(loops, array.sizes)) {
      counts.resize(std::max<size_t>(counts.size(), loop + 1), -1);
      if (int64_t known = std::exchange(counts[loop], size); known != -1 && known != size)
        illegal("its operands have " + Twine(known) + " and " + Twine(size) + " tiles in a loop");
    }
  }
  int64_t findTile(const Array &array, ArrayRef<int64_t> point) const {
    int64_t number = 0;
    for (auto [loop, size] : llvm::zip(loops, array.sizes))
      number = number * size + point[loop];
    return number;
  }

private:
  ShapedType type;
  Slot slot;
  Sizes loops;
  Sizes order;
};
} // namespace

/// Multiplies one tile of A and of B into one of the sums.
using TileStep = std::function<void(Frame &, const Cell *a, const Cell *b, Cell *sums)>;

static TileStep makeWholeTileStep(const MatrixInstruction &instruction) {
  return [instruction](Frame &f, const Cell *a, const Cell *b, Cell *sums) {
    int64_t m = instruction.m, n = instruction.n, depth = instruction.k;
    Factor lhs(m, depth), rhs(n, depth);
    for (int64_t i = 0; i < m * depth; ++i)
      lhs.set(i / depth, i % depth, instruction.a, a[i]);
    for (int64_t i = 0; i < depth * n; ++i)
      rhs.set(i % n, i / n, instruction.b, b[i]);
    Product product(lhs, rhs);
    for (int64_t i = 0; i < m * n; ++i)
      sums[i] = product.addTo(sums[i], i / n, i % n, instruction.sum);
    if (instruction.sum.codec && f.machine.isNoisy())
      f.machine.perturb(sums, m * n, instruction.sum, 1, 0);
  };
}

/// A result in columns is the product of the transposes, taken the other way round.
static TileStep makeLaneStep(Translator &t, MatrixInstruction instruction, bool isColumnMajor,
                             ArrayRef<int64_t> tileSizes) {
  Fragment lhs = {t.temporary(tileSizes[0]), instruction.a.element.bits};
  Fragment rhs = {t.temporary(tileSizes[1]), instruction.b.element.bits};
  CellSlot staged = t.temporary(tileSizes[2]);
  if (isColumnMajor)
    std::swap(instruction.a, instruction.b);
  Step multiply =
      MatrixUnit(instruction)
          .makeStep(isColumnMajor ? rhs : lhs, isColumnMajor ? lhs : rhs, staged, staged);
  return [=](Frame &f, const Cell *a, const Cell *b, Cell *sums) {
    std::copy_n(a, lhs.slot.count, f[lhs.slot]);
    std::copy_n(b, rhs.slot.count, f[rhs.slot]);
    std::copy_n(sums, staged.count, f[staged]);
    multiply(f);
    std::copy_n(f[staged], staged.count, sums);
  };
}

static void translateInnerTiled(Translator &t, iree::InnerTiledOp op) {
  using Operand = MatrixInstruction::Operand;
  StringRef kind = iree::getOpaqueText(op->getAttr("kind"), "iree_gpu.mma_layout");
  StringRef semantics = iree::getOpaqueText(op->getAttr("semantics"), "iree_gpu.mma_semantics");
  if (semantics.empty())
    unsupported("it does not say whether it is spread over lanes");
  MatrixInstruction unit = readInstruction(op, kind);
  std::array<int64_t, 3> sizes = {unit.m * unit.k, unit.k * unit.n, unit.m * unit.n};
  TileStep step = makeWholeTileStep(unit);
  if (semantics.contains("distributed = true")) {
    sizes = {unit.countElements(Operand::A), unit.countElements(Operand::B),
             unit.countElements(Operand::C)};
    step = makeLaneStep(t, unit, kind.contains("col_major = true"), sizes);
  }
  t.emit([operands =
              std::array{TiledOperand(t, op, 0), TiledOperand(t, op, 1), TiledOperand(t, op, 2)},
          sizes, step, to = t.slot(op)](Frame &f) {
    std::array<Array, 3> arrays;
    std::array<std::vector<Cell>, 3> cells;
    Sizes counts;
    for (size_t i = 0; i < 3; ++i) {
      arrays[i] = operands[i].get(f);
      operands[i].measure(arrays[i], sizes[i], counts);
      cells[i] = arrays[i].readAll();
    }
    forEachPoint(counts, [&](ArrayRef<int64_t> point) {
      auto tile = [&](size_t i) {
        return &cells[i][operands[i].findTile(arrays[i], point) * sizes[i]];
      };
      f.machine.countSteps(1);
      f.machine.points += sizes[2];
      step(f, tile(0), tile(1), tile(2));
    });
    operands[2].set(f, to, Array::fromCells(arrays[2].element, arrays[2].sizes, cells[2].data()));
  });
}

/// Each thread has made its own version of `original`. This has the changes of all.
static Array mergeChanges(const Array &original, Workgroup::Lanes threads, ArraySlot versions) {
  Array before = original.clone(), merged = original.clone();
  for (Frame *thread : threads) {
    Array version = std::move((*thread)[versions]);
    if (version.sizes != before.sizes)
      illegal("threads yield tensors of different sizes");
    version = version.offset == 0 && version.isDense() ? version : version.clone();
    const uint8_t *bytes = version.buffer->bytes + version.origin;
    const uint8_t *undefined = version.buffer->undefined + version.origin;
    // Few bytes differ, so they are compared in pieces first.
    constexpr int64_t kPiece = 256;
    for (int64_t first = 0, size = before.buffer->size; first < size; first += kPiece) {
      auto differs = [&](int64_t at, int64_t count) {
        return std::memcmp(bytes + at, before.buffer->bytes + at, count) != 0 ||
               std::memcmp(undefined + at, before.buffer->undefined + at, count) != 0;
      };
      int64_t end = std::min(first + kPiece, size);
      for (int64_t at = differs(first, end - first) ? first : end; at < end; ++at) {
        if (!differs(at, 1))
          continue;
        merged.buffer->bytes[at] = bytes[at];
        merged.buffer->undefined[at] = undefined[at];
      }
    }
  }
  return merged;
}

static void translateBarrierRegion(Translator &t, iree::BarrierRegionOp op) {
  Block &body = op.getBody().front();
  if (!llvm::all_of(op.getResultTypes(), llvm::IsaPred<RankedTensorType>) ||
      op.getResultTypes() != op.getInputs().getTypes() ||
      body.getArgumentTypes() != op.getResultTypes() ||
      body.getTerminator()->getOperandTypes() != op.getResultTypes())
    unsupported("a barrier region that does not update each of its tensors");
  SmallVector<Slot> inputs = t.slots(op.getInputs()), results = t.slots(op.getResults());
  t.emit(Moves(inputs, t.slots(body.getArguments())));
  t.emit(t.region(op.getBody(), results));
  t.emit([inputs, results](Frame &f) {
    Workgroup *group = Workgroup::find();
    if (!group)
      return;
    group->gather(f, group->threads, [&](Workgroup::Lanes threads, int64_t) {
      for (auto [input, result] : llvm::zip_equal(inputs, results)) {
        Array merged = mergeChanges(f[input.array], threads, result.array);
        for (Frame *thread : threads)
          (*thread)[result.array] = merged;
      }
    });
  });
}

void addIreeGpuRules(Rules &rules) {
  rules.add(translateInnerTiled);
  rules.add(translateBarrierRegion);
  rules.add([](Translator &t, iree::IndexHintOp op) {
    t.emitMoves(op->getOperands(), op->getResults());
  });
}

} // namespace stepwell::sim
