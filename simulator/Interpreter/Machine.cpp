#include "simulator/Interpreter/Machine.h"

#include "compiler/Dialect/Sw.h"
#include "simulator/Interpreter/Constants.h"
#include "simulator/Interpreter/Program.h"

namespace stepwell::sim {

Machine::Machine(Program &program, Options options)
    : program(program), options(std::move(options)), noise(this->options.noiseSeed) {}

void Machine::runOutOfSteps() const {
  throw Fault(Fault::OutOfSteps, "stopped at the limit of " + std::to_string(options.stepLimit) +
                                     " steps; if the program is not endless, raise --step_limit");
}

Array Machine::getConstant(Attribute value, ShapedType type) {
  auto found = program.constants.find(value);
  if (found != program.constants.end())
    return found->second;
  std::optional<Array> array = readConstant(value);
  if (!array && !options.supply)
    unsupported("the IR lacks the elements of this constant of " + formatType(type));
  return program.constants[value] = array ? *array : options.supply(value, type);
}

Datum &Machine::getGlobal(Operation *declaration, function_ref<Datum()> initial) {
  auto found = globals.find(declaration);
  return found != globals.end() ? found->second : globals[declaration] = initial();
}

void Machine::observe(std::string name, Array value) {
  observations.push_back({std::move(name), std::move(value)});
}

void Machine::failExpectation(Operation *op, const Twine &message) {
  failedExpectations.push_back((describeLocation(op->getLoc()) + ": " + message).str());
}

void Machine::notePoison(Operation *op, const char *reason) {
  if (firstPoison.empty())
    firstPoison = describeLocation(op->getLoc()) + ": '" + op->getName().getStringRef().str() +
                  "': " + reason;
}

double Machine::drawNoise() { return std::ldexp(static_cast<int64_t>(noise()), -63); }

uint64_t Machine::roundWithNoise(double value, const Element &element, double error) {
  // An f64 has no wider type to show how a long sum drifts, so it gets room for that.
  double epsilon = std::max(element.codec->epsilon, 0x1p-36);
  uint64_t moved = element.fromDouble(value + drawNoise() * epsilon * error);
  return std::isfinite(element.toDouble(moved)) ? moved : element.fromDouble(value);
}

void Machine::perturb(Cell *cells, size_t count, const Element &element, double relative,
                      double absolute) {
  for (Cell &cell : MutableArrayRef(cells, count)) {
    double value = element.toDouble(cell.bits);
    cell.bits = roundWithNoise(value, element, relative * std::abs(value) + absolute);
  }
}

} // namespace stepwell::sim
