#include "simulator/Npu/Descriptor.h"

#include "simulator/Npu/Design.h"

namespace stepwell::sim::npu {

constexpr int64_t kWordBits = 8 * kWordBytes;

SmallVector<Axis, 4> getAxes(ArrayRef<int64_t> layout, ArrayRef<int64_t> padding) {
  SmallVector<Axis, 4> axes;
  for (size_t i = 0; i + 1 < layout.size(); i += 2)
    axes.push_back({layout[i], layout[i + 1]});
  if (padding.size() > layout.size())
    illegal("padding is given for " + Twine(padding.size() / 2) + " dimensions, but there are " +
            Twine(axes.size()));
  for (Axis &axis : llvm::drop_begin(axes, axes.size() - padding.size() / 2)) {
    axis.before = padding.consume_front();
    axis.after = padding.consume_front();
  }
  return axes;
}

Transfer transferWhole(const Array &buffer) {
  return {.buffer = buffer,
          .room = buffer.element.bytesFor(buffer.count()),
          .elementBits = buffer.element.stride(),
          .length = buffer.count()};
}

static bool isPadded(const Axis &axis) { return axis.before != 0 || axis.after != 0; }

static bool isContiguous(ArrayRef<Axis> axes) {
  __int128 run = 1;
  for (const Axis &axis : llvm::reverse(axes)) {
    if (isPadded(axis) || (axis.size > 1 && axis.stride != run))
      return false;
    run = std::min<__int128>(run * axis.size, INT64_MAX);
  }
  return true;
}

namespace {

/// Turns elements into words, and holds them against a tile's fields.
struct Encoder {
  void requireAtMost(int64_t need, int64_t limit, const Twine &what) const {
    if (need > limit)
      refuse(op, channel.describe() + " needs " + what + " of " + Twine(need) +
                     ", but the limit is " + Twine(limit));
  }

  int64_t toWords(int64_t elements, const Twine &what) const {
    constexpr int64_t kFar = int64_t{1} << 48;
    if (elements < 0 || elements > kFar / elementBits)
      refuse(op, channel.describe() + " cannot have " + what + " of " + Twine(elements));
    if (elements * elementBits % kWordBits != 0)
      refuse(op, channel.describe() + " has " + what + " of " + Twine(elements) + " elements of " +
                     Twine(elementBits) + " bits, but a DMA moves whole words of 4 bytes");
    return elements * elementBits / kWordBits;
  }

  SmallVector<Axis, 4> convert(ArrayRef<Axis> given) const {
    SmallVector<Axis, 4> axes;
    for (const Axis &axis : given) {
      bool isInnermost = &axis == &given.back();
      if (isInnermost && (axis.stride == 1 || axis.size == 1)) {
        axes.push_back({toWords(axis.size, "an innermost size"), 1, toWords(axis.before, "padding"),
                        toWords(axis.after, "padding")});
        continue;
      }
      axes.push_back(axis);
      axes.back().stride = axis.size == 1 ? 1 : toWords(axis.stride, "a stride");
      if (isInnermost && elementBits != kWordBits)
        axes.push_back({toWords(1, "an innermost run"), 1});
    }
    return axes;
  }

  void check(ArrayRef<Axis> axes) const {
    const TileLimits &limits = channel.tile.limits;
    if (std::ssize(axes) > limits.dimensions)
      refuse(op, channel.describe() + " needs " + Twine(axes.size()) +
                     " dimensions, but the limit is " + Twine(limits.dimensions));
    for (auto [number, axis] : llvm::enumerate(llvm::reverse(axes))) {
      // The last field would be the outermost size, which follows from the length.
      bool hasField = static_cast<int64_t>(number) + 1 < limits.dimensions;
      requireAtMost(axis.size, hasField ? limits.largestSize : limits.longestLength,
                    "in dimension " + Twine(number) + " a size");
      requireAtMost(axis.stride, limits.largestStride,
                    "in dimension " + Twine(number) + " a stride, in words,");
      if (axis.stride == 0)
        refuse(op, channel.describe() + " has a stride of 0 in dimension " + Twine(number) +
                       ", but strides run from 1 to " + Twine(limits.largestStride) + " words");
      if (isPadded(axis) && (!limits.canPad || !channel.isSender))
        refuse(op, channel.describe() + " cannot pad: only a memory tile's MM2S channels can");
      if (std::min(axis.before, axis.after) < 0)
        refuse(op, channel.describe() + " cannot have negative padding");
      requireAtMost(std::max(axis.before, axis.after),
                    number < std::size(kMostPadding) ? kMostPadding[number] : 0,
                    "in dimension " + Twine(number) + " padding");
    }
  }

  Operation *op;
  const Channel &channel;
  int64_t elementBits;
};

} // namespace

/// The indices of word `number`, padding included.
static Sizes getIndices(ArrayRef<Axis> axes, int64_t number) {
  Sizes indices(axes.size());
  for (size_t i = axes.size(); i-- > 1; number /= axes[i].getPaddedSize())
    indices[i] = number % axes[i].getPaddedSize();
  indices[0] = number;
  return indices;
}

/// The length may end anywhere, and then an earlier word may lie further out than the last.
static int64_t findFurthestWord(ArrayRef<Axis> axes, int64_t length) {
  Sizes last = getIndices(axes, length - 1);
  int64_t wholeInner = 0, furthest = 0;
  for (size_t i = axes.size(); i-- > 0;) {
    if (last[i] > 0)
      furthest = std::max(furthest + axes[i].stride, wholeInner) + (last[i] - 1) * axes[i].stride;
    wholeInner += (axes[i].size - 1) * axes[i].stride;
  }
  return llvm::any_of(axes, isPadded) ? wholeInner : furthest;
}

Descriptor::Descriptor(Operation *op, const Channel &channel, const Transfer &transfer)
    : op(op), buffer(transfer.buffer.buffer) {
  const TileLimits &limits = channel.tile.limits;
  Encoder encoder{op, channel, transfer.elementBits};
  if (transfer.iteration.size < 1 ||
      llvm::any_of(transfer.axes, [](const Axis &axis) { return axis.size < 1; }))
    refuse(op, channel.describe() + " has a size that is not positive");
  ArrayRef<Axis> given = ArrayRef(transfer.axes).drop_while([](const Axis &axis) {
    return axis.size == 1 && !isPadded(axis);
  });
  if (!isContiguous(given)) {
    axes = encoder.convert(given);
    encoder.check(axes);
  }
  length = encoder.toWords(transfer.length, "a length");
  encoder.requireAtMost(length, limits.longestLength, "a length, in words,");
  if (axes.empty())
    axes = {{length, 1}};
  if (transfer.iteration.size > 1) {
    iteration = {transfer.iteration.size, encoder.toWords(transfer.iteration.stride, "a stride")};
    encoder.requireAtMost(iteration.size, kMostIterations, "an iteration count");
    encoder.requireAtMost(iteration.stride, limits.largestStride, "an iteration stride, in words,");
  }

  int64_t start = kWordBytes * encoder.toWords(transfer.offset, "an offset");
  int64_t words = findFurthestWord(axes, length) + (iteration.size - 1) * iteration.stride + 1;
  int64_t end = start + (length > 0 ? kWordBytes * words : 0);
  if (end > transfer.room)
    refuse(op, channel.describe() + " goes outside its buffer: the transfer reaches element " +
                   Twine((8 * end - 1) / transfer.elementBits) + ", which is out of bounds for " +
                   Twine(8 * transfer.room / transfer.elementBits) + " elements");
  const Array &array = transfer.buffer;
  firstByte = array.origin + array.offset * array.element.stride() / 8 + start;
  if (buffer)
    buffer->checkAccess(8 * firstByte, 8 * (firstByte + end - start), !channel.isSender);
}

bool Descriptor::isSameAs(const Descriptor &other) const {
  auto getFields = [](const Descriptor &d) {
    return std::tie(d.buffer, d.firstByte, d.length, d.axes, d.acquires, d.releases, d.packetId,
                    d.next);
  };
  // Writing one also resets its iteration.
  return iteration.size == 1 && other.iteration.size == 1 && getFields(*this) == getFields(other);
}

void Descriptor::forEachRun(int64_t first, int64_t count,
                            function_ref<void(int64_t, int64_t, int64_t)> visit) const {
  Sizes at = getIndices(axes, first);
  const Axis &inner = axes.back();
  while (count > 0) {
    int64_t word = currentIteration * iteration.stride;
    bool isPadding = false;
    for (auto [axis, index] : llvm::zip_equal(axes, at)) {
      isPadding |= index < axis.before || (isPadded(axis) && index >= axis.before + axis.size);
      word += (index - axis.before) * axis.stride;
    }
    int64_t run = count;
    for (int64_t edge : {inner.before, inner.before + inner.size, inner.getPaddedSize()})
      if (edge > at.back())
        run = std::min(run, edge - at.back());
    visit(isPadding ? -1 : firstByte + kWordBytes * word, kWordBytes * inner.stride, run);
    count -= run;
    at.back() += run;
    for (size_t i = axes.size() - 1; i > 0 && at[i] == axes[i].getPaddedSize(); --i) {
      at[i] = 0;
      ++at[i - 1];
    }
  }
}

void Chain::link(bool isRing) {
  for (auto [i, descriptor] : llvm::enumerate(descriptors))
    if (isRing || i + 1 < descriptors.size())
      descriptor.next = (i + 1) % descriptors.size();
}

} // namespace stepwell::sim::npu
