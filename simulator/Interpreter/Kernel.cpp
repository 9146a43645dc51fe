#include "simulator/Interpreter/Kernel.h"

#include "simulator/Interpreter/Translator.h"

namespace stepwell::sim {

/// Small whole numbers add and multiply exactly in any order. Noise in them would make a later
/// `floor` or conversion jump, and so hide a fault.
static bool isSmallAndWhole(double value, const Element &element) {
  return value == std::trunc(value) && std::abs(value) * element.codec->epsilon <= 0.25;
}

const char *Kernel::runWithNoise(Machine &machine, size_t count, Cell *out, const Cell *a,
                                 const Cell *b, const Cell *c) const {
  if (!unrounded) {
    const char *poison = function(count, out, a, b, c);
    machine.perturb(out, count * result.cells, result, relativeError, absoluteError);
    return poison;
  }
  for (size_t i = 0; i < count; ++i) {
    Cell third = c ? c[i] : Cell();
    double x = result.toDouble(a[i].bits);
    double y = result.toDouble(b[i].bits);
    double z = result.toDouble(third.bits);
    double value = unrounded(x, y, z);
    bool isExact = llvm::all_of(std::array{x, y, z, value},
                                [&](double number) { return isSmallAndWhole(number, result); });
    double error = isExact ? 0 : relativeError * std::abs(value);
    out[i] = a[i].undefined | b[i].undefined | third.undefined
                 ? result.undefinedCell()
                 : Cell{machine.roundWithNoise(value, result, error)};
  }
  return nullptr;
}

Kernel getKernel(StringRef opName, Type operand, Type result) {
  auto found = Rules::get().kernels.find(opName);
  if (found == Rules::get().kernels.end())
    unsupported("'" + opName + "' is not an elementwise op that can be run");
  return found->second.front()(nullptr, operand, result ? result : operand);
}

} // namespace stepwell::sim
