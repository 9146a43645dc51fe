// A tensor or a memref: a strided view of a buffer. Every access is checked.
//
// A memref's buffer changes under all its views. A tensor's never does while it is shared: an op
// takes its destination from the frame, calls `makeWritable`, and writes to that. So slices, splats
// and `tensor.empty` cost nothing, and a chain of updates copies at most once.

#ifndef STEPWELL_SIMULATOR_INTERPRETER_ARRAY_H
#define STEPWELL_SIMULATOR_INTERPRETER_ARRAY_H

#include "simulator/Interpreter/Buffer.h"
#include "simulator/Interpreter/Element.h"

#include "llvm/ADT/SmallBitVector.h"

#include <optional>

namespace stepwell::sim {

using Sizes = SmallVector<int64_t, 6>;

/// The product of `sizes`. Throws if one is negative, or if it overflows.
int64_t countElements(ArrayRef<int64_t> sizes);
Sizes getDenseStrides(ArrayRef<int64_t> sizes);
/// The indices of element number `number`, in row-major order.
Sizes delinearize(int64_t number, ArrayRef<int64_t> sizes);
/// Steps `point` on in row-major order. False when it wraps round to zeros.
bool advance(MutableArrayRef<int64_t> point, ArrayRef<int64_t> sizes);
/// Calls `visit` at every point, in row-major order: once for rank 0, and never if a size is 0.
void forEachPoint(ArrayRef<int64_t> sizes, function_ref<void(ArrayRef<int64_t>)> visit);

struct Array {
  /// Dense, in a new buffer.
  static Array allocate(const Element &element, ArrayRef<int64_t> sizes,
                        Buffer::Contents contents = Buffer::Contents::Undefined);
  /// Dense, at byte `origin` of `buffer`. Throws if it does not fit.
  static Array over(BufferRef buffer, int64_t origin, const Element &element,
                    ArrayRef<int64_t> sizes);
  /// Tensors that store one element, whatever their size.
  static Array splat(const Element &element, ArrayRef<int64_t> sizes, const Cell *value);
  static Array empty(const Element &element, ArrayRef<int64_t> sizes);
  /// Dense, with these elements.
  static Array fromCells(const Element &element, ArrayRef<int64_t> sizes, const Cell *values);

  int64_t rank() const { return std::ssize(sizes); }
  int64_t count() const { return countElements(sizes); }
  bool isDense() const;

  /// The position of an element, which counts elements from `origin`. Throws if it is out of
  /// bounds, with the indices and the sizes.
  int64_t locate(ArrayRef<int64_t> indices) const;
  /// These move `count` elements that lie `step` positions apart, and check them only against the
  /// buffer: for its bounds, its life, and the writes of parallel iterations.
  void read(int64_t position, int64_t step, int64_t count, Cell *to) const;
  void write(int64_t position, int64_t step, int64_t count, const Cell *from) const;
  /// Checks the same for a caller that moves the bytes itself, and gives the first one's bit.
  int64_t beginAccess(int64_t position, int64_t step, int64_t count, bool isWrite) const;
  void load(ArrayRef<int64_t> indices, Cell *to) const { read(locate(indices), 1, 1, to); }
  void store(ArrayRef<int64_t> indices, const Cell *from) const {
    write(locate(indices), 1, 1, from);
  }
  /// Every element, in row-major order.
  std::vector<Cell> readAll() const;

  /// Views. `slice` throws if it leaves the array.
  Array slice(ArrayRef<int64_t> offsets, ArrayRef<int64_t> newSizes,
              ArrayRef<int64_t> steps = {}) const;
  Array dropDimensions(const llvm::SmallBitVector &dropped) const;
  /// Dimension i of the result is dimension `order[i]` of this.
  Array transpose(ArrayRef<int64_t> order) const;
  /// The bytes from `byteOffset` after the first element on, as a dense array.
  Array view(const Element &newElement, int64_t byteOffset, ArrayRef<int64_t> newSizes) const;

  /// A dense copy in a new buffer.
  Array clone() const;
  /// Itself if it is dense and starts on a byte, and otherwise a clone.
  Array dense() const;
  /// For tensors: the same elements in the same order. Throws if their number differs.
  Array reshape(ArrayRef<int64_t> newSizes) const;
  /// For tensors: clones itself, unless it is dense and nothing else holds its buffer.
  void makeWritable();

  /// The indices of the first element with an undefined bit.
  std::optional<Sizes> findUndefined() const;
  /// Throws unless the rank and the static sizes of `type` are this array's.
  void checkShape(ShapedType type) const;

  BufferRef buffer = nullptr;
  Element element;
  /// In bytes.
  int64_t origin = 0;
  /// These three are in elements, as in a memref's descriptor.
  int64_t offset = 0;
  Sizes sizes;
  Sizes strides;
};

/// Sees every access that this thread of the process makes, once that is known to be in bounds.
class AccessObserver {
public:
  virtual ~AccessObserver() = default;
  /// `count` elements of `array`'s type, `step` positions apart, from `firstBit` of its buffer on.
  virtual void note(const Array &array, int64_t firstBit, int64_t step, int64_t count,
                    bool isWrite) = 0;

  static constinit thread_local AccessObserver *current;
};

/// Throws unless the sizes are equal. The two may overlap: all is read before any is written.
void copy(const Array &from, const Array &to);

/// A value of any type: the cells of a scalar or a vector, or else an array.
struct Datum {
  SmallVector<Cell, 2> cells;
  Array array;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_INTERPRETER_ARRAY_H
