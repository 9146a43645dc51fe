#include "simulator/Gpu/Bytes.h"

namespace stepwell::sim {

Cell ByteRun::getBits(int64_t first, int64_t count) const {
  auto get = [&](const uint8_t *plane) {
    uint64_t word = 0;
    for (int64_t i = 0; 8 * i < count; ++i)
      word |= uint64_t{plane[first / 8 + i]} << 8 * i;
    return word >> first % 8 & llvm::maskTrailingOnes<uint64_t>(count);
  };
  return {get(bytes), get(undefined)};
}

void ByteRun::setBits(int64_t first, int64_t count, Cell value) const {
  for (int64_t i = 0; 8 * i < count; ++i) {
    bytes[first / 8 + i] = value.bits >> 8 * i;
    undefined[first / 8 + i] = value.undefined >> 8 * i;
  }
}

void ByteRun::copyTo(const ByteRun &target, int64_t count) const {
  std::memmove(target.bytes, bytes, count);
  std::memmove(target.undefined, undefined, count);
}

void ByteRun::clear(int64_t count) const {
  std::memset(bytes, 0, count);
  std::memset(undefined, 0, count);
}

Bytes::Bytes(const Array &memref)
    : whole{.buffer = memref.buffer,
            .element = {.type = memref.element.type, .bits = 8, .storedBits = 8, .cells = 1}},
      origin(memref.origin), elementBits(memref.element.stride()) {
  if (memref.count() == 0)
    return;
  uint64_t low = memref.offset, high = memref.offset;
  for (auto [size, stride] : llvm::zip_equal(memref.sizes, memref.strides))
    (stride < 0 ? low : high) += static_cast<uint64_t>(size - 1) * stride;
  first = locate(static_cast<int64_t>(low));
  end = locate(static_cast<int64_t>(high)) + (elementBits + 7) / 8;
}

int64_t Bytes::locate(int64_t position) const {
  // Far enough to be out of bounds, and near enough that no sum overflows.
  constexpr __int128 kFar = int64_t{1} << 58;
  return static_cast<int64_t>(
      std::clamp(origin + (__int128{position} * elementBits >> 3), -kFar, kFar));
}

void requireAligned(int64_t place, int64_t alignment) {
  if (place % alignment != 0)
    illegal("misaligned access: it starts at byte " + Twine(place) +
            " of its buffer, so it is not aligned to " + Twine(alignment));
}

ByteRun Bytes::peek(int64_t place, int64_t count, int64_t alignment) const {
  if (place < first || place > end - count)
    illegal(Twine(count) + " bytes from byte " + Twine(place - first) +
            " are out of bounds of a memref of " + Twine(end - first) + " bytes");
  requireAligned(place, alignment);
  whole.buffer->checkAccess(8 * place, 8 * (place + count), /*isWrite=*/false);
  return {whole.buffer->bytes + place, whole.buffer->undefined + place};
}

ByteRun Bytes::access(int64_t place, int64_t count, int64_t alignment, bool isWrite) const {
  ByteRun run = peek(place, count, alignment);
  if (count > 0)
    whole.beginAccess(place, 1, count, isWrite);
  return run;
}

} // namespace stepwell::sim
