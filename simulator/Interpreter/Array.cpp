#include "simulator/Interpreter/Array.h"

#include "simulator/Interpreter/Iterations.h"

namespace stepwell::sim {

int64_t countElements(ArrayRef<int64_t> sizes) {
  int64_t count = 1;
  bool overflows = false;
  for (int64_t size : sizes) {
    if (size < 0)
      illegal("the sizes " + formatIndices(sizes) + " hold a negative one");
    overflows |= llvm::MulOverflow(count, size, count) != 0;
  }
  if (overflows && !llvm::is_contained(sizes, 0))
    illegal("the sizes " + formatIndices(sizes) + " overflow");
  return count;
}

/// Only a wild program overflows, and the buffer's own check then stops it.
static int64_t multiplyAdd(int64_t a, int64_t b, int64_t c) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * b + c);
}

Sizes getDenseStrides(ArrayRef<int64_t> sizes) {
  Sizes strides(sizes.size(), 1);
  for (size_t i = sizes.size(); i > 1; --i)
    strides[i - 2] = multiplyAdd(strides[i - 1], sizes[i - 1], 0);
  return strides;
}

Sizes delinearize(int64_t number, ArrayRef<int64_t> sizes) {
  Sizes indices(sizes.size());
  for (size_t i = sizes.size(); i-- > 0 && number != 0; number /= sizes[i])
    indices[i] = number % sizes[i];
  return indices;
}

bool advance(MutableArrayRef<int64_t> point, ArrayRef<int64_t> sizes) {
  for (size_t i = point.size(); i-- > 0; point[i] = 0)
    if (++point[i] < sizes[i])
      return true;
  return false;
}

void forEachPoint(ArrayRef<int64_t> sizes, function_ref<void(ArrayRef<int64_t>)> visit) {
  Sizes point(sizes.size());
  for (bool more = countElements(sizes) > 0; more; more = advance(point, sizes))
    visit(point);
}

Array Array::allocate(const Element &element, ArrayRef<int64_t> sizes, Buffer::Contents contents) {
  return over(Buffer::allocate(element.bytesFor(countElements(sizes)), contents), 0, element,
              sizes);
}

Array Array::over(BufferRef buffer, int64_t origin, const Element &element,
                  ArrayRef<int64_t> sizes) {
  int64_t bytes = element.bytesFor(countElements(sizes));
  if (origin < 0 || bytes > buffer->size - origin)
    illegal("a view of " + formatShape(sizes) + " of " + formatType(element.type) + " at byte " +
            Twine(origin) + " is out of bounds of a buffer of " + Twine(buffer->size) + " bytes");
  return {std::move(buffer), element, origin, 0, Sizes(sizes), getDenseStrides(sizes)};
}

static Array repeat(Array one, ArrayRef<int64_t> sizes) {
  countElements(sizes);
  one.sizes.assign(sizes);
  one.strides.assign(sizes.size(), 0);
  return one;
}

Array Array::splat(const Element &element, ArrayRef<int64_t> sizes, const Cell *value) {
  return repeat(fromCells(element, {}, value), sizes);
}

Array Array::empty(const Element &element, ArrayRef<int64_t> sizes) {
  return repeat(allocate(element, {}), sizes);
}

Array Array::fromCells(const Element &element, ArrayRef<int64_t> sizes, const Cell *values) {
  Array array = allocate(element, sizes, Buffer::Contents::Zeros);
  array.write(0, 1, array.count(), values);
  return array;
}

bool Array::isDense() const {
  int64_t expected = 1;
  for (size_t i = sizes.size(); i-- > 0; expected = multiplyAdd(expected, sizes[i], 0))
    if (sizes[i] != 1 && strides[i] != expected)
      return llvm::is_contained(sizes, 0);
  return true;
}

int64_t Array::locate(ArrayRef<int64_t> indices) const {
  int64_t position = offset;
  bool isInside = indices.size() == sizes.size();
  for (size_t i = 0; isInside && i < indices.size(); ++i) {
    isInside = indices[i] >= 0 && indices[i] < sizes[i];
    position = multiplyAdd(indices[i], strides[i], position);
  }
  if (!isInside) [[unlikely]]
    illegal("index " + formatIndices(indices) + " is out of bounds for sizes " +
            formatIndices(sizes));
  return position;
}

constinit thread_local AccessObserver *AccessObserver::current = nullptr;

int64_t Array::beginAccess(int64_t position, int64_t step, int64_t count, bool isWrite) const {
  constexpr __int128 kFar = int64_t{1} << 62;
  __int128 stride = element.stride();
  __int128 first = __int128{8} * origin + position * stride;
  __int128 last = first + std::clamp(__int128{count - 1} * step, -kFar, kFar) * stride;
  auto clamp = [&](__int128 bit) { return static_cast<int64_t>(std::clamp(bit, -kFar, kFar)); };
  buffer->checkAccess(clamp(std::min(first, last)), clamp(std::max(first, last) + stride), isWrite);
  if (AccessObserver::current) [[unlikely]]
    AccessObserver::current->note(*this, static_cast<int64_t>(first), step, count, isWrite);
  if (buffer->birth < watch::watchedBefore && (isWrite || !buffer->stamps.empty()))
    (isWrite ? watch::noteWrite : watch::noteRead)(*this, position, step, count);
  return static_cast<int64_t>(first);
}

/// Calls `visit` with a value of the type that holds one part, or of `bool` for packed parts, the
/// part's place in the buffer counted in parts, and its place among the cells.
template <typename Visit>
static void forEachPart(const Element &element, int64_t firstBit, int64_t step, int64_t count,
                        Visit visit) {
  auto walk = [&](auto word) {
    int64_t cells = element.cells;
    int64_t unit = std::is_same_v<decltype(word), bool> ? element.storedBits : sizeof(word);
    int64_t at = std::is_same_v<decltype(word), bool> ? firstBit : firstBit / 8;
    if (cells == 1 || step == 1) {
      for (int64_t i = 0; i < count * cells; ++i)
        visit(word, at + i * step * unit, i);
      return;
    }
    for (int64_t i = 0; i < count; ++i)
      for (int64_t part = 0; part < cells; ++part)
        visit(word, at + (i * step * cells + part) * unit, i * cells + part);
  };
  switch (element.storedBits) {
  case 64:
    return walk(uint64_t{});
  case 32:
    return walk(uint32_t{});
  case 16:
    return walk(uint16_t{});
  case 8:
    return walk(uint8_t{});
  default:
    return walk(bool{});
  }
}

void Array::read(int64_t position, int64_t step, int64_t count, Cell *to) const {
  if (count <= 0)
    return;
  int64_t first = beginAccess(position, step, count, /*isWrite=*/false);
  forEachPart(element, first, step, count,
              [to, bytes = buffer->bytes, undefined = buffer->undefined,
               mask = element.mask()]<typename Word>(Word, int64_t at, int64_t i) {
                auto get = [&](const uint8_t *plane) -> uint64_t {
                  if constexpr (std::is_same_v<Word, bool>)
                    return plane[at / 8] >> at % 8 & mask;
                  Word word;
                  std::memcpy(&word, plane + at, sizeof(word));
                  return word & mask;
                };
                to[i] = {get(bytes), get(undefined)};
              });
}

void Array::write(int64_t position, int64_t step, int64_t count, const Cell *from) const {
  if (count <= 0)
    return;
  int64_t first = beginAccess(position, step, count, /*isWrite=*/true);
  forEachPart(element, first, step, count,
              [from, bytes = buffer->bytes, undefined = buffer->undefined,
               mask = element.mask()]<typename Word>(Word, int64_t at, int64_t i) {
                auto put = [&](uint8_t *plane, uint64_t value) {
                  if constexpr (std::is_same_v<Word, bool>) {
                    plane[at / 8] = (plane[at / 8] & ~(mask << at % 8)) | (value & mask) << at % 8;
                  } else {
                    auto word = static_cast<Word>(value & mask);
                    std::memcpy(plane + at, &word, sizeof(word));
                  }
                };
                Cell cell = from[i];
                put(bytes, cell.bits);
                put(undefined, cell.undefined);
              });
}

/// Cuts two arrays of equal sizes into rows that are as long as their strides allow, and gives
/// `visit` each row's two positions, two steps and length, in row-major order.
template <typename Visit>
static void forEachRow(const Array &a, const Array &b, Visit visit) {
  if (a.count() == 0)
    return;
  size_t outer = a.sizes.size();
  int64_t length = 1;
  int64_t stepA = 1;
  int64_t stepB = 1;
  for (; outer > 0; length *= a.sizes[--outer]) {
    if (length == 1) {
      stepA = a.strides[outer - 1];
      stepB = b.strides[outer - 1];
    } else if (a.sizes[outer - 1] != 1 && (a.strides[outer - 1] != multiplyAdd(stepA, length, 0) ||
                                           b.strides[outer - 1] != multiplyAdd(stepB, length, 0))) {
      break;
    }
  }
  Sizes point(outer);
  do {
    int64_t inA = a.offset;
    int64_t inB = b.offset;
    for (size_t i = 0; i < outer; ++i) {
      inA = multiplyAdd(point[i], a.strides[i], inA);
      inB = multiplyAdd(point[i], b.strides[i], inB);
    }
    visit(inA, inB, stepA, stepB, length);
  } while (advance(point, a.sizes));
}

std::vector<Cell> Array::readAll() const {
  constexpr int64_t kMostCells = int64_t{1} << 29;
  if (count() > kMostCells / element.cells)
    throw Fault(Fault::OutOfMemory, formatShape(sizes) + " elements are too many for this op");
  std::vector<Cell> cells(count() * element.cells);
  Cell *next = cells.data();
  forEachRow(*this, *this, [&](int64_t position, int64_t, int64_t step, int64_t, int64_t length) {
    read(position, step, length, next);
    next += length * element.cells;
  });
  return cells;
}

Array Array::slice(ArrayRef<int64_t> offsets, ArrayRef<int64_t> newSizes,
                   ArrayRef<int64_t> steps) const {
  Array result = *this;
  bool isInside = offsets.size() == sizes.size() && newSizes.size() == sizes.size();
  // It throws for a negative size.
  countElements(newSizes);
  for (size_t i = 0; isInside && i < sizes.size(); ++i) {
    int64_t step = steps.empty() ? 1 : steps[i];
    __int128 last = offsets[i] + __int128{newSizes[i] - 1} * step;
    // An empty dimension may start anywhere, but does not excuse the others.
    isInside = newSizes[i] == 0 ||
               (offsets[i] >= 0 && offsets[i] < sizes[i] && last >= 0 && last < sizes[i]);
    result.offset = multiplyAdd(offsets[i], strides[i], result.offset);
    result.sizes[i] = newSizes[i];
    result.strides[i] = multiplyAdd(strides[i], step, 0);
  }
  if (!isInside)
    illegal("the slice at " + formatIndices(offsets) + " of sizes " + formatIndices(newSizes) +
            (steps.empty() ? "" : " and strides " + formatIndices(steps)) +
            " is out of bounds for sizes " + formatIndices(sizes));
  return result;
}

Array Array::dropDimensions(const llvm::SmallBitVector &dropped) const {
  Sizes kept;
  for (int64_t i = 0; i < rank(); ++i)
    if (i >= std::ssize(dropped) || !dropped[i])
      kept.push_back(i);
  return transpose(kept);
}

Array Array::transpose(ArrayRef<int64_t> order) const {
  Array result{buffer, element, origin, offset, {}, {}};
  for (int64_t dimension : order) {
    result.sizes.push_back(sizes[dimension]);
    result.strides.push_back(strides[dimension]);
  }
  return result;
}

Array Array::view(const Element &newElement, int64_t byteOffset, ArrayRef<int64_t> newSizes) const {
  int64_t bits = count() == 0 ? 0 : multiplyAdd(offset, element.stride(), 0);
  if (bits % 8 != 0)
    unsupported("a view must start on a byte");
  return over(buffer, multiplyAdd(1, byteOffset, origin + bits / 8), newElement, newSizes);
}

Array Array::clone() const {
  Array result = allocate(element, sizes, Buffer::Contents::Zeros);
  copy(*this, result);
  return result;
}

Array Array::dense() const {
  return isDense() && multiplyAdd(offset, element.stride(), 0) % 8 == 0 ? *this : clone();
}

Array Array::reshape(ArrayRef<int64_t> newSizes) const {
  if (countElements(newSizes) != count())
    illegal("sizes " + formatIndices(sizes) + " cannot be reshaped to " + formatIndices(newSizes));
  if (llvm::all_of(strides, [](int64_t stride) { return stride == 0; }))
    return repeat(*this, newSizes);
  Array result = isDense() ? *this : clone();
  result.sizes.assign(newSizes);
  result.strides = getDenseStrides(newSizes);
  return result;
}

void Array::makeWritable() {
  if (buffer->UseCount() > 1 || buffer->isReadOnly || !isDense())
    *this = clone();
}

/// How many elements the loops below hold in cells at a time.
constexpr int64_t kRowPiece = 256;

std::optional<Sizes> Array::findUndefined() const {
  std::vector<Cell> cells(std::min(kRowPiece, count()) * element.cells);
  int64_t done = 0;
  std::optional<Sizes> found;
  forEachRow(*this, *this, [&](int64_t position, int64_t, int64_t step, int64_t, int64_t length) {
    for (int64_t i = 0; i < length && !found; i += kRowPiece) {
      int64_t piece = std::min(kRowPiece, length - i);
      read(multiplyAdd(i, step, position), step, piece, cells.data());
      for (int64_t j = 0; j < piece * element.cells && !found; ++j)
        if (cells[j].undefined)
          found = delinearize(done + i + j / element.cells, sizes);
    }
    done += length;
  });
  return found;
}

void Array::checkShape(ShapedType type) const {
  auto fits = [](int64_t wanted, int64_t size) {
    return ShapedType::isDynamic(wanted) || wanted == size;
  };
  if (type.hasRank() && (type.getRank() != rank() || !llvm::equal(type.getShape(), sizes, fits)))
    illegal("sizes " + formatIndices(sizes) + " are not those of " + formatType(type));
}

void copy(const Array &from, const Array &to) {
  if (from.sizes != to.sizes)
    illegal("sizes " + formatIndices(from.sizes) + " cannot be copied to sizes " +
            formatIndices(to.sizes));
  assert(from.element.cells == to.element.cells && "the elements must be alike");
  if (from.buffer == to.buffer) {
    if (from.origin != to.origin || from.offset != to.offset || from.strides != to.strides)
      copy(from.clone(), to);
    return;
  }
  int64_t stride = to.element.stride();
  bool areWholeBytes = to.element.storedBits >= 8 && from.element.stride() == stride;
  SmallVector<Cell, 16> cells;
  forEachRow(
      from, to,
      [&](int64_t source, int64_t target, int64_t sourceStep, int64_t targetStep, int64_t length) {
        if (areWholeBytes && sourceStep == 1 && targetStep == 1) {
          int64_t in = from.beginAccess(source, 1, length, /*isWrite=*/false) / 8;
          int64_t out = to.beginAccess(target, 1, length, /*isWrite=*/true) / 8;
          std::memcpy(to.buffer->bytes + out, from.buffer->bytes + in, length * stride / 8);
          std::memcpy(to.buffer->undefined + out, from.buffer->undefined + in, length * stride / 8);
          return;
        }
        cells.resize(std::min(kRowPiece, length) * to.element.cells);
        for (int64_t i = 0; i < length; i += kRowPiece) {
          int64_t piece = std::min(kRowPiece, length - i);
          from.read(multiplyAdd(i, sourceStep, source), sourceStep, piece, cells.data());
          to.write(multiplyAdd(i, targetStep, target), targetStep, piece, cells.data());
        }
      });
}

} // namespace stepwell::sim
