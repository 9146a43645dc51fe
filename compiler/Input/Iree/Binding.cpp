#include "compiler/Input/Iree/Binding.h"

#include "compiler/Dialect/ElementTypes.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace stepwell::iree {

/// Far beyond any memory, and small enough that a sum of two, even in bits, cannot overflow.
constexpr int64_t kMostBytes = int64_t{1} << 56;

LogicalResult Binding::add(SubspanOp subspan) {
  auto bound = dyn_cast<BoundTensorType>(subspan.getType());
  if (!bound)
    return subspan.emitError("this dispatch is already bufferized, and Stepwell compiles those on "
                             "tensors; take it from a dump before bufferization");
  RankedTensorType type = bound.getTensor();
  Type element = type.getElementType();
  if (!element.isSignlessIntOrIndexOrFloat() || !isSupportedElementType(element) ||
      isa_and_present<PackedStorageAttr>(type.getEncoding()))
    return subspan.emitError() << "a binding cannot hold " << type;
  readable |= bound.getIsReadable();
  writable |= bound.getIsWritable();

  b.setLoc(subspan.getLoc());
  Index offset = subspan.getOffset() ? Index(b, subspan.getOffset()) : 0;
  Sizes sizes = getSizes(b, type, subspan.getSizes());
  for (const View &view : views) {
    if (view.type == type && view.offset.isSameAs(offset) &&
        std::ranges::equal(view.sizes, sizes, &Index::isSameAs)) {
      subspan.replaceAllUsesWith(view.subspan->getResult(0));
      return success();
    }
  }
  FailureOr<Tiling> tiling = Tiling::get(b, type);
  if (failed(tiling))
    return failure();

  for (Index size : sizes)
    emitCheck(b, (size >= 0) & (size <= kMostBytes), "a subspan cannot have a size of {}", size);
  Sizes stored = tiling->getStoredSizes(sizes);
  Index count = 1;
  for (Index size : stored) {
    emitCheck(b, count <= Index(kMostBytes / getElementBytes(element)) / max(size, 1),
              "a subspan of {} x {} elements is too large", {count, size});
    count = count * size;
  }
  Index alignment = getElementBytes(element);
  emitCheck(b, (offset >= 0) & (offset <= kMostBytes) & equal(offset % alignment, 0),
            "a subspan of elements of {} bytes cannot start at byte {}", {alignment, offset});
  views.push_back({subspan, type, sizes, *tiling, stored, offset, getArrayBytes(element, count)});
  return success();
}

Type Binding::getUnit() const {
  Type element = views.front().type.getElementType();
  bool isCommon =
      llvm::all_of(views, [&](const View &view) { return view.type.getElementType() == element; });
  return isCommon && getStoredBits(element) >= 8 ? element : b.getI8Type();
}

RankedTensorType Binding::getType() const {
  if (isFlat())
    return RankedTensorType::get({ShapedType::kDynamic}, getUnit());
  return getTensorType(views.front().storedSizes, views.front().type.getElementType());
}

void Binding::start(Value argument, const Twine &name) {
  b.setLoc(views.front().subspan.getLoc());
  if (!isFlat()) {
    const Sizes &sizes = views.front().storedSizes;
    buffer = argument ? argument : emitZeros(b, sizes, getType().getElementType());
    for (auto [i, size] : llvm::enumerate(argument ? sizes : Sizes())) {
      Index given = sizeOf(b, buffer, static_cast<int64_t>(i));
      emitCheck(b, equal(given, size),
                "dimension " + Twine(i) + " of " + name + " is {}, but the dispatch needs {}",
                {given, size});
    }
    return;
  }
  Index end = 0;
  for (const View &view : views)
    end = max(end, view.offset + view.bytes);
  int64_t unit = getElementBytes(getUnit());
  buffer = argument ? argument : build::castTo(b, emitZeros(b, end / unit, getUnit()), getType());
  Index given = sizeOf(b, buffer, 0) * unit;
  emitCheck(b, end <= given, name + " has {} bytes, but its subspans need {}", {given, end});
}

const Binding::View &Binding::find(Value subspan) const {
  return *llvm::find_if(views,
                        [&](const View &view) { return view.subspan == subspan.getDefiningOp(); });
}

/// The bytes of `source` as a tensor of other sizes and elements.
static Value reinterpret(Emitter &b, Value source, ArrayRef<Index> sizes, Type element) {
  if (getElementTypeOrSelf(source) == element)
    return emitReshape(b, source, sizes);
  return sw::BitcastOp::create(b, getTensorType(sizes, element), source,
                               decomposeMixedValues(asOperands(b, sizes)).second);
}

Value Binding::read(Value subspan) {
  const View &view = find(subspan);
  Value stored = buffer;
  if (isFlat()) {
    int64_t unit = getElementBytes(getUnit());
    stored = reinterpret(b, emitSlice(b, buffer, view.offset / unit, view.bytes / unit),
                         view.storedSizes, view.type.getElementType());
  }
  return build::castTo(b, view.tiling.unpack(b, stored, view.sizes), dropLayout(view.type));
}

void Binding::write(Value subspan, Value contents) {
  const View &view = find(subspan);
  Value stored = view.tiling.pack(b, contents, view.sizes);
  if (!isFlat()) {
    buffer = build::castTo(b, stored, getType());
    return;
  }
  int64_t unit = getElementBytes(getUnit());
  buffer = emitUpdate(b, reinterpret(b, stored, view.bytes / unit, getUnit()), buffer,
                      view.offset / unit);
}

void Binding::checkApart(Value first, Value second) {
  const View &x = find(first);
  const View &y = find(second);
  emitCheck(b, min(x.offset + x.bytes, y.offset + y.bytes) <= max(x.offset, y.offset),
            "a loop or a branch cannot store to one subspan and use another that overlaps it, as "
            "those at bytes {} and {} do",
            {x.offset, y.offset});
}

} // namespace stepwell::iree
