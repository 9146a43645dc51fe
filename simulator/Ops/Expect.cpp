#include "simulator/Ops/Expect.h"

#include "compiler/Dialect/ElementTypes.h"
#include "runtime/Compare.h"

namespace stepwell::sim {

void expectEqual(Machine &machine, Operation *op, const Array &actual, const Array &expected,
                 Type declared, std::optional<Tolerance> tolerance) {
  // Fresh copies, whose last byte is filled out with zeros.
  std::array<Array, 2> both = {actual.clone(), expected.clone()};
  machine.observe("a checked value", both[0]);
  if (actual.sizes != expected.sizes)
    return machine.failExpectation(op, "the value has sizes " + formatIndices(actual.sizes) +
                                           ", but expected " + formatIndices(expected.sizes));
  // A sample leaves gaps, so only what it observed can be judged.
  if (machine.stepsSkipped > 0)
    return;
  for (const Array &array : both)
    if (std::optional<Sizes> index = array.findUndefined())
      undefinedReaches("a check, at index " + formatIndices(*index));
  sw_element_type type = getRuntimeType(declared);
  if (type == SW_TYPE_NONE || getStoredBits(declared) != actual.element.stride())
    type = getRuntimeType(actual.element.type);
  if (type == SW_TYPE_NONE)
    unsupported("values of type " + formatType(declared) + " cannot be checked");
  auto bytes = [](const Array &array) {
    return std::as_bytes(std::span(array.buffer->bytes, array.buffer->size));
  };
  abi::Expectation expectation = {.elementType = type,
                                  .rank = actual.rank(),
                                  .exact = !tolerance,
                                  .absolute = tolerance.value_or(Tolerance()).absolute,
                                  .relative = tolerance.value_or(Tolerance()).relative};
  std::string difference =
      describeDifference(expectation, actual.sizes, bytes(both[0]), bytes(both[1]));
  if (!difference.empty())
    machine.failExpectation(op, difference);
}

} // namespace stepwell::sim
