// `vector.transfer_read`, `vector.transfer_write`, and the `vector.mask` that may hold them.
//
// A transfer moves a box of elements. The box has the vector's dimensions in memory's order and
// without the broadcast ones, which is also the shape of the mask.

#include "simulator/Gpu/BufferRange.h"
#include "simulator/Ops/Vector.h"

namespace stepwell::sim {
namespace {

class TransferBox {
public:
  TransferBox(Translator &t, VectorTransferOpInterface op);

  /// Calls `move(position, step, count, firstCell)` for each run of the box that is not padding.
  template <typename Move>
  void forEachRun(Frame &f, const Array &array, Move move) const;
  /// Whether some lane may be padding.
  bool mayPad() const { return !mask.isAbsent() || llvm::is_contained(claims, Claim::MayRunOver); }

  Address address;
  /// The cells of one of the array's elements, which may be vectors.
  int64_t width;
  int64_t count;
  /// The box's element for each of the vector's.
  std::vector<uint32_t> order;
  bool isInOrder;
  /// If so, it is the buffer's range that decides what is out of bounds.
  bool isFat;

private:
  /// What the op says of one of the array's dimensions.
  enum class Claim : uint8_t { NotSpanned, InBounds, MayRunOver };

  [[noreturn]] void refuse(const Array &array, ArrayRef<int64_t> start, size_t dimension,
                           int64_t index) const;

  LaneMask mask;
  /// For each of the array's dimensions.
  SmallVector<Claim, 6> claims;
  Sizes extents;
  /// The dimension that runs lie along, and the extents of the rest.
  int64_t along = -1;
  Sizes rowCounts;
};

TransferBox::TransferBox(Translator &t, VectorTransferOpInterface op)
    : address(t, op.getBase(), op.getIndices()), width(Element::in(address.type).cells),
      isFat(isFatBuffer(address.type)), mask(t, op, op.getMask()),
      claims(address.type.getRank(), Claim::NotSpanned), extents(address.type.getRank(), 1) {
  AffineMap map = op.getPermutationMap();
  ArrayRef<int64_t> shape = op.getVectorType().getShape();
  // Upstream lets an element be any vector whose last dimension's bits divide the result's.
  if (getElementTypeOrSelf(address.type.getElementType()) != op.getVectorType().getElementType() ||
      getLaneShape(address.type.getElementType()) != shape.drop_front(map.getNumResults()) ||
      (isa<VectorType>(address.type.getElementType()) && !mask.isAbsent()))
    unsupported("a transfer between " + formatType(address.type) + " and " +
                formatType(op.getVectorType()));
  shape = shape.take_front(map.getNumResults());
  for (auto [number, result] : llvm::enumerate(map.getResults()))
    if (auto dimension = dyn_cast<AffineDimExpr>(result)) {
      claims[dimension.getPosition()] =
          op.isDimInBounds(number) ? Claim::InBounds : Claim::MayRunOver;
      extents[dimension.getPosition()] = shape[number];
      along = std::max<int64_t>(along, dimension.getPosition());
    }
  rowCounts = extents;
  if (along >= 0)
    rowCounts[along] = 1;
  count = countElements(extents);
  Sizes boxStrides = getDenseStrides(extents), strides;
  for (AffineExpr result : map.getResults()) {
    auto dimension = dyn_cast<AffineDimExpr>(result);
    strides.push_back(dimension ? boxStrides[dimension.getPosition()] : 0);
  }
  order = tabulate(shape, strides);
  isInOrder = llvm::equal(order, llvm::seq<uint32_t>(count));
}

void TransferBox::refuse(const Array &array, ArrayRef<int64_t> start, size_t dimension,
                         int64_t index) const {
  illegal(Twine(claims[dimension] == Claim::InBounds ? "false in_bounds: " : "") +
          "a transfer of " + formatShape(extents) + " from " + formatIndices(start) +
          " reaches index " + Twine(index) + " of dimension " + Twine(dimension) +
          ", which is out of bounds for " + formatShape(array.sizes));
}

template <typename Move>
void TransferBox::forEachRun(Frame &f, const Array &array, Move move) const {
  Sizes start = address.getIndices(f), row(start.size());
  int64_t length = along < 0 ? 1 : extents[along], step = along < 0 ? 1 : array.strides[along];
  // How far the box may go along a dimension before padding takes over.
  auto getRoom = [&](int64_t dimension) {
    if (claims[dimension] != Claim::MayRunOver || start[dimension] < -extents[dimension])
      return extents[dimension];
    return std::min(array.sizes[dimension] - start[dimension], extents[dimension]);
  };
  int64_t room = along < 0 ? 1 : getRoom(along), first = 0;
  do {
    bool isPadding = false;
    for (int64_t dimension = 0; dimension < along; ++dimension)
      isPadding |= row[dimension] >= getRoom(dimension);
    mask.forEachRun(f, first, isPadding ? 0 : room, [&](int64_t skipped, int64_t lanes) {
      int64_t position = array.offset;
      for (int64_t dimension = 0; dimension < std::ssize(start); ++dimension) {
        bool isAlong = dimension == along;
        int64_t low =
            static_cast<uint64_t>(start[dimension]) + (isAlong ? skipped : row[dimension]);
        int64_t size = array.sizes[dimension];
        if ((low < 0 || low > size - (isAlong ? lanes : 1)) && !isFat) [[unlikely]]
          refuse(array, start, dimension, low < 0 ? low : std::max(low, size));
        position += static_cast<int64_t>(static_cast<uint64_t>(low) * array.strides[dimension]);
      }
      move(position, step, lanes, (first + skipped) * width);
    });
    first += length;
  } while (first < count && advance(row, rowCounts));
}

} // namespace

static void translateTransferRead(Translator &t, vector::TransferReadOp op) {
  CellSlot to = t.cells(op.getResult());
  TransferBox box(t, op);
  t.emit([box, to, staged = box.isInOrder ? to : t.temporary(box.count * box.width),
          padding = box.mayPad() ? t.cells(op.getPadding()) : CellSlot{}](Frame &f) {
    const Array &array = f[box.address.array];
    Cell *cells = f[staged];
    if (padding.count == 1)
      std::fill_n(cells, box.count, Cell(*f[padding]));
    else if (padding.count > 1)
      for (int64_t element : llvm::seq(box.count))
        std::copy_n(f[padding], padding.count, cells + element * box.width);
    box.forEachRun(f, array, [&](int64_t position, int64_t step, int64_t count, int64_t cell) {
      if (box.isFat)
        BufferRange::of(f.machine, array)
            .read(f.machine, array, position, step, count, cells + cell);
      else
        array.read(position, step, count, cells + cell);
    });
    if (!box.isInOrder)
      gatherLanes(f[to], cells, box.order, box.width);
  });
}

static void translateTransferWrite(Translator &t, vector::TransferWriteOp op) {
  CellSlot from = t.cells(op.getValueToStore());
  TransferBox box(t, op);
  std::vector<uint32_t> inverse(box.isInOrder ? 0 : box.count);
  if (!box.isInOrder)
    for (auto [lane, element] : llvm::enumerate(box.order))
      inverse[element] = lane;
  ArraySlot target = emitDestination(t, op.getBaseMutable());
  t.emit([box, from, inverse, target,
          staged = box.isInOrder ? from : t.temporary(box.count * box.width)](Frame &f) {
    const Array &array = f[target];
    gatherLanes(f[staged], f[from], inverse, box.width);
    box.forEachRun(f, array, [&](int64_t position, int64_t step, int64_t count, int64_t cell) {
      if (box.isFat)
        BufferRange::of(f.machine, array).write(array, position, step, count, f[staged] + cell);
      else
        array.write(position, step, count, f[staged] + cell);
    });
  });
}

/// The op inside finds the mask by itself. What is left is to fill the lanes that it skipped.
static void translateMask(Translator &t, vector::MaskOp op) {
  Block &block = *op.getMaskBlock();
  t.emit(t.block(block));
  t.emitMoves(block.getTerminator()->getOperands(), op.getResults());
  if (!op.getPassthru())
    return;
  CellSlot mask = t.cells(op.getMask());
  auto order = llvm::to_vector(llvm::seq(mask.count));
  if (auto read = dyn_cast_if_present<vector::TransferReadOp>(op.getMaskableOp()))
    order = llvm::to_vector(TransferBox(t, read).order);
  Element element = Element::in(op.getPassthru().getType());
  if (order.size() * element.cells != t.cells(op.getPassthru()).count)
    unsupported("a mask of another shape than what passes through it");
  t.emit([mask, order, element, rest = t.cells(op.getPassthru()),
          to = t.cells(op.getResult(0))](Frame &f) {
    for (auto [lane, place] : llvm::enumerate(order)) {
      size_t cell = lane * element.cells;
      if (f[mask][place].undefined)
        std::fill_n(f[to] + cell, element.cells, element.undefinedCell());
      else if (!f[mask][place].bits)
        std::copy_n(f[rest] + cell, element.cells, f[to] + cell);
    }
  });
}

void addVectorTransferRules(Rules &rules) {
  rules.add(translateTransferRead);
  rules.add(translateTransferWrite);
  rules.add(translateMask);
}

} // namespace stepwell::sim
