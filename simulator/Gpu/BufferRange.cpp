#include "simulator/Gpu/BufferRange.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"

namespace stepwell::sim {

bool isFatBuffer(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  auto space =
      dyn_cast_if_present<amdgpu::AddressSpaceAttr>(memref ? memref.getMemorySpace() : nullptr);
  return space && space.getValue() == amdgpu::AddressSpace::FatRawBuffer;
}

namespace {
struct FatBuffers {
  std::map<std::pair<const Buffer *, int64_t>, BufferRange> ranges;
};

enum class Extent : uint8_t { Inside, Outside, Unpromised };
} // namespace

BufferRange &BufferRange::of(Machine &machine, const Array &fat) {
  BufferRange whole = {fat.buffer->size - fat.origin, /*checksEachWord=*/true};
  auto &ranges = machine.getState<FatBuffers>().ranges;
  return ranges.try_emplace({fat.buffer.get(), fat.origin}, whole).first->second;
}

constexpr const char *kUnpromised = "the access is out of bounds only in part, or only by its "
                                    "'sgprOffset', and chips differ in what they then do";

/// The hardware counts bytes in 32 bits, without a sign.
static int64_t wrap(const Array &array, uint64_t position) {
  int64_t bits = array.element.stride();
  return static_cast<int64_t>(position * bits % (uint64_t{8} << 32)) / bits;
}

static Extent judge(const BufferRange &range, const Array &array, int64_t position, int64_t count,
                    int64_t scalarOffset) {
  if (!range.bytes)
    return Extent::Inside;
  int64_t end = 8 * *range.bytes / array.element.stride(), first = wrap(array, position);
  Extent extent = first + count <= end ? Extent::Inside
                  : first >= end       ? Extent::Outside
                                       : Extent::Unpromised;
  auto unshifted = static_cast<int64_t>(static_cast<uint64_t>(position) - scalarOffset);
  return scalarOffset == 0 || judge(range, array, unshifted, count, 0) == extent
             ? extent
             : Extent::Unpromised;
}

/// Calls `move(position, count, firstCell, extent)` for each part that is judged by itself.
template <typename Move>
static void forEachPart(const BufferRange &range, const Array &array, int64_t position,
                        int64_t step, int64_t count, int64_t scalarOffset, Move move) {
  int64_t length = step == 1 ? count : 1;
  if (range.checksEachWord &&
      judge(range, array, position, length, scalarOffset) == Extent::Unpromised)
    length = std::clamp<int64_t>(32 / array.element.stride(), 1, length);
  for (int64_t done = 0; done < count; done += length) {
    auto first = static_cast<int64_t>(position + static_cast<uint64_t>(done) * step);
    int64_t part = std::min(length, count - done);
    move(wrap(array, first), part, done * array.element.cells,
         judge(range, array, first, part, scalarOffset));
  }
}

void BufferRange::read(Machine &machine, const Array &array, int64_t position, int64_t step,
                       int64_t count, Cell *to, int64_t scalarOffset) const {
  auto move = [&](int64_t first, int64_t length, int64_t cell, Extent extent) {
    if (extent == Extent::Inside)
      return array.read(first, 1, length, to + cell);
    std::fill_n(to + cell, length * array.element.cells,
                extent == Extent::Outside ? Cell() : array.element.undefinedCell());
    if (extent == Extent::Unpromised)
      machine.notePoison(machine.thread.op, kUnpromised);
  };
  forEachPart(*this, array, position, step, count, scalarOffset, move);
}

void BufferRange::write(const Array &array, int64_t position, int64_t step, int64_t count,
                        const Cell *from, int64_t scalarOffset) const {
  auto move = [&](int64_t first, int64_t length, int64_t cell, Extent extent) {
    if (extent == Extent::Unpromised)
      illegal(kUnpromised);
    if (extent == Extent::Inside)
      array.write(first, 1, length, from + cell);
  };
  forEachPart(*this, array, position, step, count, scalarOffset, move);
}

} // namespace stepwell::sim
