#include "simulator/Ops/Address.h"

#include "compiler/Dialect/Sw.h"

namespace stepwell::sim {

void requireIndexable(Type type) {
  if (isa<MemRefType>(type) && getPacking(type))
    unsupported("an access by indices to " + formatType(type));
}

Address::Address(Translator &t, Value base, ValueRange indices, AffineMap indexMap)
    : array(t.array(base)), type(cast<ShapedType>(base.getType())), operands(t.indices(indices)) {
  requireIndexable(type);
  if (indexMap && (!indexMap.isIdentity() || indexMap.getNumSymbols() != 0))
    map.emplace(indexMap);
  if (!map) {
    for (IndexSlot operand : operands)
      linear.push_back({0, {{operand, 1}}});
  } else if (map->isLinear()) {
    for (const AffineFunction::Result &result : map->results) {
      linear.emplace_back().constant = result.constant;
      for (auto [operand, factor] : llvm::zip(operands, result.factors))
        if (factor != 0)
          linear.back().terms.emplace_back(operand, factor);
    }
  }
}

int64_t Address::locate(const Frame &frame, const Array &whole) const {
  uint64_t position = whole.offset;
  bool isInside = linear.size() == whole.sizes.size();
  for (size_t dimension = 0; isInside && dimension < linear.size(); ++dimension) {
    uint64_t index = linear[dimension].constant;
    for (auto [operand, factor] : linear[dimension].terms)
      index += frame[operand] * factor;
    isInside = index < static_cast<uint64_t>(whole.sizes[dimension]);
    position += index * whole.strides[dimension];
  }
  return isInside ? static_cast<int64_t>(position) : whole.locate(getIndices(frame));
}

/// The position of the element `distance` after `indices`, if the array has one.
static std::optional<int64_t> locateAcrossRows(const Array &array, ArrayRef<int64_t> indices,
                                               int64_t distance, bool isTensor) {
  int64_t position = array.offset, carry = distance, span = getLastStride(array);
  for (int64_t dimension : llvm::reverse(llvm::seq(array.rank()))) {
    int64_t size = array.sizes[dimension], stride = array.strides[dimension], index = 0;
    bool follows = isTensor || size == 1 || stride == span;
    if (size == 0 || (carry != 0 && !follows) ||
        llvm::AddOverflow(indices[dimension], carry, index))
      return std::nullopt;
    carry = llvm::divideFloorSigned(index, size);
    position += llvm::mod(index, size) * stride;
    // Once there is a gap, no dimension further out follows on either.
    if (!follows || llvm::MulOverflow(span, size, span))
      span = std::numeric_limits<int64_t>::min();
  }
  return carry == 0 ? std::optional(position) : std::nullopt;
}

int64_t Address::locateShared(ArrayRef<Frame *> lanes, int64_t first) const {
  int64_t position = locate(*lanes.front(), (*lanes.front())[array]);
  for (auto [lane, frame] : llvm::enumerate(lanes))
    if (locate(*frame, (*frame)[array]) != position)
      illegal("threads " + Twine(first) + " and " + Twine(first + lane) +
              " pass different addresses");
  return position;
}

int64_t Address::locateRun(const Array &whole, ArrayRef<int64_t> indices, int64_t distance,
                           int64_t count) const {
  if (size_t rank = indices.size()) {
    uint64_t position = whole.offset;
    bool isInside = true;
    for (size_t dimension = 0; dimension < rank; ++dimension) {
      isInside &=
          static_cast<uint64_t>(indices[dimension]) < static_cast<uint64_t>(whole.sizes[dimension]);
      position += static_cast<uint64_t>(indices[dimension]) * whole.strides[dimension];
    }
    if (isInside && distance >= -indices.back() &&
        distance <= whole.sizes.back() - indices.back() - count) [[likely]]
      return static_cast<int64_t>(position) + distance * whole.strides.back();
  }
  bool isTensor = isa<TensorType>(type);
  int64_t end = 0;
  std::optional<int64_t> first = locateAcrossRows(whole, indices, distance, isTensor);
  if (first && !llvm::AddOverflow(distance, count - 1, end) &&
      locateAcrossRows(whole, indices, end, isTensor))
    return *first;
  std::string start = formatIndices(indices) + (distance ? " + " + std::to_string(distance) : "");
  std::string subject = count == 1 ? "the element at " + start + " is"
                                   : std::to_string(count) + " elements from " + start + " are";
  illegal(subject + " out of bounds for " + formatShape(whole.sizes));
}

ArraySlot emitDestination(Translator &t, OpOperand &base) {
  if (!isa<TensorType>(base.get().getType()))
    return t.array(base.get());
  ArraySlot result = t.array(base.getOwner()->getResult(0));
  t.emit([from = t.consumedArray(base), result](Frame &f) { f[result] = f.takeWritable(from); });
  return result;
}

void emitLoad(Translator &t, Address from, Value result) {
  t.emit([from = std::move(from), to = t.cells(result)](Frame &f) {
    const Array &array = f[from.array];
    array.read(from.locate(f, array), 1, 1, f[to]);
  });
}

void emitStore(Translator &t, Value value, Address to) {
  t.emit([from = t.cells(value), to = std::move(to)](Frame &f) {
    const Array &array = f[to.array];
    array.write(to.locate(f, array), 1, 1, f[from]);
  });
}

/// Higher numbers are faster memories.
static int64_t getSpeed(const Address &address) {
  Attribute space = cast<MemRefType>(address.type).getMemorySpace();
  if (space && !isa<IntegerAttr>(space))
    unsupported("a strided copy to or from " + formatType(address.type));
  return space ? cast<IntegerAttr>(space).getInt() : 0;
}

void emitDma(Translator &t, DmaStart dma) {
  if (dma.from.type.getElementType() != dma.to.type.getElementType())
    unsupported("a copy between elements of different types");
  IndexSlots amounts = t.indices(ValueRange{dma.count, dma.stride ? dma.stride : dma.count,
                                            dma.stride ? dma.chunk : dma.count});
  bool isSourceStrided = dma.stride && getSpeed(dma.from) <= getSpeed(dma.to);
  t.emit([from = std::move(dma.from), to = std::move(dma.to), amounts, isSourceStrided](Frame &f) {
    int64_t count = f[amounts[0]], stride = f[amounts[1]], chunk = f[amounts[2]];
    if (count < 0 || (count > 0 && chunk <= 0))
      illegal("cannot copy " + Twine(count) + " elements in chunks of " + Twine(chunk));
    auto getRun = [&](const Address &address, int64_t distance, int64_t length) {
      Array run = f[address.array];
      run.offset = address.locateRun(run, address.getIndices(f), distance, length);
      run.strides = {getLastStride(run)};
      run.sizes = {length};
      return run;
    };
    for (uint64_t done = 0, spread = 0; done < static_cast<uint64_t>(count);
         done += chunk, spread += stride) {
      int64_t length = std::min<int64_t>(chunk, count - done);
      copy(getRun(from, isSourceStrided ? spread : done, length),
           getRun(to, isSourceStrided ? done : spread, length));
    }
  });
}

} // namespace stepwell::sim
