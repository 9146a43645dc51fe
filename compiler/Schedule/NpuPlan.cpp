// What an NPU's schedule implies, and whether the chip has room for it.

#include "compiler/Schedule/Npu.h"

#include <numeric>

namespace stepwell {

NpuPlan NpuPlan::get(const NpuKernel &kernel, const NpuChip &chip, sw::NpuScheduleAttr schedule) {
  return {.kernel = &kernel,
          .chip = &chip,
          .instruction =
              kernel.isContraction() ? chip.findInstruction(kernel.factors[0].element) : nullptr,
          .m = schedule.getM(),
          .n = schedule.getN(),
          .k = schedule.getK(),
          .steps = schedule.getSteps(),
          .rows = schedule.getRows(),
          .rowLoop = schedule.getRowLoop(),
          .columns = schedule.getColumns(),
          .columnLoop = schedule.getColumnLoop(),
          .results = schedule.getResults()};
}

sw::NpuScheduleAttr NpuPlan::getAttr() const {
  return sw::NpuScheduleAttr::get(kernel->result.element.getContext(), m, n, k, steps, rows,
                                  rowLoop, columns, columnLoop, results);
}

int64_t NpuPlan::getTile(int64_t loop) const {
  if (loop < kernel->parallelLoops)
    return loop == kernel->getM() ? m : loop == kernel->getN() ? n : 1;
  return loop == kernel->getK() ? k : 1;
}

int64_t NpuPlan::getSpan(int64_t loop) const {
  return getTile(loop) * (loop == rowLoop ? rows : 1) * (loop == columnLoop ? columns : 1);
}

int64_t NpuPlan::getPaddedSize(int64_t loop) const {
  return static_cast<int64_t>(llvm::alignTo(kernel->sizes[loop], getSpan(loop)));
}

int64_t NpuPlan::countTiles() const {
  int64_t count = 1;
  for (int64_t loop = 0; loop < kernel->parallelLoops; ++loop)
    count *= getTrips(loop);
  return count;
}

int64_t NpuPlan::countSteps() const {
  int64_t count = 1;
  for (int64_t loop = kernel->parallelLoops; loop <= kernel->getK(); ++loop)
    count *= getTrips(loop);
  return count;
}

int64_t NpuPlan::countElements(const NpuOperand &operand) const {
  if (!instruction)
    return m * n;
  return (operand.uses(kernel->getM()) ? m : 1) * (operand.uses(kernel->getN()) ? n : 1) *
         (operand.uses(kernel->getK()) ? k : 1);
}

NpuPlan::Passenger NpuPlan::getPassenger(const NpuOperand &input) const {
  Passenger passenger = {.stream = input.uses(kernel->getN()), .bytes = countBytes(input)};
  // The lhs goes along a row of cores, and the rhs up a column.
  passenger.parts = passenger.stream == 0 ? (input.uses(columnLoop) ? columns : 1)
                                          : (input.uses(rowLoop) ? rows : 1);
  int64_t object = countBytes(kernel->factors[passenger.stream]);
  int64_t sent = std::lcm(object, passenger.bytes * passenger.parts);
  passenger.repeats = sent / (passenger.bytes * passenger.parts);
  passenger.objects = sent / object;
  return passenger;
}

bool NpuPlan::needsAccumulator() const {
  return instruction && countSteps() > 1 && kernel->result.element != kernel->getAccumulator();
}

/// The linker aligns each of a core's buffers for vectors.
static int64_t withAlignment(int64_t bytes) {
  return static_cast<int64_t>(llvm::alignTo(bytes, 64));
}

static bool isLegalContraction(const NpuPlan &plan) {
  const NpuKernel &kernel = *plan.kernel;
  const NpuInstruction &shape = *plan.instruction;
  const NpuOperand &lhs = kernel.factors[0];
  const NpuOperand &rhs = kernel.factors[1];
  if (plan.m % shape.m != 0 || plan.n % shape.n != 0 || plan.k % shape.k != 0 ||
      plan.m > NpuChip::kCoreWrap || plan.n > NpuChip::kCoreWrap * shape.n ||
      plan.k * plan.steps > NpuChip::kWrap * shape.k ||
      plan.getTrips(kernel.getK()) % plan.steps != 0 ||
      plan.m * plan.steps > NpuChip::kWrap * shape.m ||
      plan.n * plan.steps > NpuChip::kWrap * shape.n ||
      // A memory tile takes rows of k words apart, one after another.
      (plan.steps > 1 && (plan.n > NpuChip::kWrap || !kernel.inputs.empty() ||
                          plan.k * lhs.getBytes() > NpuChip::kWrap * NpuChip::kWordBytes)) ||
      rhs.uses(plan.rowLoop) || lhs.uses(plan.columnLoop))
    return false;

  int64_t factors = withAlignment(plan.countBytes(lhs)) + withAlignment(plan.countBytes(rhs));
  int64_t result = withAlignment(plan.countBytes(kernel.result));
  int64_t onCore = 2 * factors + plan.results * result;
  if (plan.needsAccumulator())
    onCore += withAlignment(plan.m * plan.n * NpuChip::kWordBytes);
  for (const NpuOperand &input : kernel.inputs)
    onCore += withAlignment(plan.countBytes(input));
  return onCore <= NpuChip::kCoreBytes &&
         2 * (plan.steps * factors + plan.rows * result) <= NpuChip::kMemoryTileBytes;
}

static bool isLegalElementwise(const NpuPlan &plan) {
  const NpuKernel &kernel = *plan.kernel;
  int64_t onCore = 0;
  for (const NpuOperand &operand : llvm::concat<const NpuOperand>(
           ArrayRef<NpuOperand>(kernel.inputs), ArrayRef<NpuOperand>(kernel.result))) {
    if (plan.n * operand.getBytes() % NpuChip::kWordBytes != 0)
      return false;
    onCore += 2 * withAlignment(plan.countBytes(operand));
  }
  // Each row takes two of a memory tile's six channels to the cores.
  return plan.rows <= 2 && plan.k == 1 && plan.steps == 1 && onCore <= NpuChip::kCoreBytes;
}

bool NpuPlan::isLegal() const {
  auto isWithin = [](int64_t value, int64_t most) { return value >= 1 && value <= most; };
  return isWithin(m, NpuChip::kCoreBytes) && isWithin(n, NpuChip::kCoreBytes) &&
         isWithin(k, NpuChip::kCoreBytes) && isWithin(steps, NpuChip::kWrap) &&
         isWithin(rows, NpuChip::kRows) && isWithin(columns, chip->columns) &&
         isWithin(results, 2) && rowLoop >= 0 && rowLoop < kernel->parallelLoops &&
         columnLoop >= 0 && columnLoop < kernel->parallelLoops &&
         (kernel->isContraction() ? instruction && isLegalContraction(*this)
                                  : isLegalElementwise(*this));
}

bool fits(sw::NpuScheduleAttr schedule, sw::KernelOp op) {
  std::optional<NpuKernel> kernel = NpuKernel::read(op);
  const NpuChip *chip = findNpuChip(getTarget(op));
  if (!kernel || !chip)
    return false;
  NpuPlan plan = NpuPlan::get(*kernel, *chip, schedule);
  return plan.isLegal() && llvm::all_of(llvm::seq(kernel->getK() + 1), [&](int64_t loop) {
           return plan.getPaddedSize(loop) == kernel->sizes[loop];
         });
}

} // namespace stepwell
