#include "simulator/Bisect/Data/Random.h"

namespace stepwell::sim {

/// This is SplitMix64.
uint64_t drawAt(uint64_t seed, uint64_t position) {
  uint64_t word = seed + (position + 1) * 0x9e3779b97f4a7c15;
  word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
  word = (word ^ word >> 27) * 0x94d049bb133111eb;
  return word ^ word >> 31;
}

Array makeRandom(const Element &element, ArrayRef<int64_t> sizes, uint64_t seed,
                 Interval<double> floats, Interval<int64_t> integers) {
  auto largest = static_cast<int64_t>(element.mask() >> 1);
  integers = element.bits == 1 ? Interval<int64_t>{0, 1}
                               : Interval<int64_t>{std::clamp(integers.least, ~largest, largest),
                                                   std::min(integers.most, largest)};
  if (element.codec && !APFloat::semanticsHasSignedRepr(element.codec->semantics))
    floats.least = floats.most / 8;
  auto draw = [&](uint64_t position) {
    uint64_t word = drawAt(seed, position);
    if (!element.codec)
      return (integers.least + word % (integers.most - integers.least + 1)) & element.mask();
    double fraction = static_cast<double>(word >> 11) * 0x1p-53;
    return element.codec->encode(floats.least + fraction * (floats.most - floats.least));
  };

  constexpr int64_t kRun = 1024;
  constexpr uint64_t kRedraws = 64;
  bool isWideInteger = element.cells == 2 && isa<IntegerType>(element.type);
  Array array = Array::allocate(element, sizes, Buffer::Contents::Zeros);
  std::vector<Cell> cells(kRun * element.cells);
  for (int64_t first = 0, count = array.count(); first < count; first += kRun) {
    int64_t length = std::min(kRun, count - first);
    for (int64_t i = 0; i < length * element.cells; ++i)
      cells[i].bits = isWideInteger && i % 2 == 1 ? 0 : draw(first * element.cells + i);
    Cell &second = cells[element.cells];
    for (uint64_t i = 0; first == 0 && second.bits == cells[0].bits && i < kRedraws; ++i)
      second.bits = draw(~i);
    array.write(first, 1, length, cells.data());
  }
  return array;
}

} // namespace stepwell::sim
