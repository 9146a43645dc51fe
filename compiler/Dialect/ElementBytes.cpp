#include "compiler/Dialect/ElementBytes.h"

#include "runtime/ElementType.h"

namespace stepwell {

static uint64_t readElement(StoredElements source, int64_t index) {
  int64_t position = index * source.stride;
  const char *first = source.bytes + position / 8;
  uint64_t word = static_cast<unsigned char>(*first) >> position % 8;
  if (source.bits > 8)
    std::memcpy(&word, first, (source.bits + 7) / 8);
  // Any byte but zero is true.
  return source.bits == 1 && source.stride == 8 ? word != 0 : word & lowBits(source.bits);
}

void copyElements(StoredElements source, int64_t count, int64_t stride, char *target) {
  if (count == 0)
    return;
  int64_t wholeBytes = count * stride / 8;
  if (source.bits == stride && stride >= 8 && source.stride != 0) {
    std::memcpy(target, source.bytes, wholeBytes);
    return;
  }

  // A unit is a byte or an element, whichever is larger.
  int64_t unitBytes = std::max<int64_t>(stride / 8, 1);
  int64_t perUnit = std::max<int64_t>(8 / stride, 1);
  auto writeUnit = [&](int64_t unit) {
    if (unitBytes > 8) {
      std::memcpy(target + unit * unitBytes, source.bytes, unitBytes);
      return;
    }
    uint64_t word = 0;
    for (int64_t i = 0; i < std::min(perUnit, count - unit * perUnit); ++i)
      word |= readElement(source, unit * perUnit + i) << i * stride;
    std::memcpy(target + unit * unitBytes, &word, unitBytes);
  };
  int64_t units = (count + perUnit - 1) / perUnit;
  if (source.stride != 0) {
    for (int64_t unit = 0; unit < units; ++unit)
      writeUnit(unit);
    return;
  }
  writeUnit(0);
  for (int64_t done = unitBytes; done < wholeBytes; done *= 2)
    std::memcpy(target + done, target, std::min(done, wholeBytes - done));
  writeUnit(units - 1);
}

} // namespace stepwell
