#include "simulator/Ops/Views.h"

namespace stepwell::sim {

void emitDimension(Translator &t, Value source, Value dimension, Value result) {
  t.emit([from = t.array(source), which = t.index(dimension), to = t.cells(result)](Frame &f) {
    const Array &array = f[from];
    int64_t number = f[which];
    if (number < 0 || number >= array.rank())
      illegal("dimension " + Twine(number) + " is out of bounds for rank " + Twine(array.rank()));
    f.setIndex(to, array.sizes[number]);
  });
}

void emitRank(Translator &t, Value source, Value result) {
  t.emit(
      [from = t.array(source), to = t.cells(result)](Frame &f) { f.setIndex(to, f[from].rank()); });
}

Sizes collapseSizes(ArrayRef<int64_t> sizes, ArrayRef<ReassociationIndices> groups) {
  Sizes collapsed;
  for (const ReassociationIndices &group : groups)
    collapsed.push_back(countElements(sizes.slice(group.front(), group.size())));
  return collapsed;
}

void emitExpansion(Translator &t, OpOperand &source, ArrayRef<ReassociationIndices> groups,
                   IndexSlots sizes) {
  auto type = cast<ShapedType>(source.getOwner()->getResult(0).getType());
  emitArrayFrom(
      t, source, [type, groups = groups.vec(), sizes = std::move(sizes)](Frame &f, Array array) {
        Sizes expanded = f[sizes];
        if (collapseSizes(expanded, groups) != array.sizes ||
            countElements(expanded) != array.count())
          illegal("cannot expand " + formatShape(array.sizes) + " to " + formatShape(expanded));
        Sizes strides(expanded.size(), 1);
        for (auto [group, outer] : llvm::zip(groups, array.strides)) {
          uint64_t stride = outer;
          for (int64_t dimension : llvm::reverse(group)) {
            strides[dimension] = stride;
            stride *= expanded[dimension];
          }
        }
        array.sizes = std::move(expanded);
        array.strides = std::move(strides);
        array.checkShape(type);
        return array;
      });
}

SmallVector<int64_t> readIntegers(const Array &array, StringRef use) {
  if (array.element.cells != 1)
    unsupported("an integer of over 64 bits as " + use);
  return llvm::map_to_vector(array.readAll(), [&](Cell cell) {
    if (cell.undefined)
      undefinedReaches(use);
    return array.element.toSigned(cell.bits);
  });
}

} // namespace stepwell::sim
