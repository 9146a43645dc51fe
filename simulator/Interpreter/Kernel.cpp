#include "simulator/Interpreter/Kernel.h"

#include "simulator/Interpreter/Translator.h"

namespace stepwell::sim {

const char *Kernel::runWithNoise(Machine &machine, size_t count, Cell *out, const Cell *a,
                                 const Cell *b, const Cell *c) const {
  if (!unrounded) {
    const char *poison = function(count, out, a, b, c);
    machine.perturb(out, count * result.cells, result, relativeError, absoluteError);
    return poison;
  }
  for (size_t i = 0; i < count; ++i) {
    Cell third = c ? c[i] : Cell();
    double value = unrounded(result.toDouble(a[i].bits), result.toDouble(b[i].bits),
                             result.toDouble(third.bits));
    out[i] = a[i].undefined | b[i].undefined | third.undefined
                 ? result.undefinedCell()
                 : Cell{machine.roundWithNoise(value, result, relativeError * std::abs(value))};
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
