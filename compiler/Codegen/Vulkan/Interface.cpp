#include "compiler/Codegen/Vulkan/Interface.h"

#include "compiler/Dialect/ElementTypes.h"
#include "runtime/Abi.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace stepwell {

/// Older releases of Mesa's lavapipe give all the loops of a thread this many trips together, and
/// then silently run each loop once.
constexpr int64_t kTripBudget = 65535;

/// An upper bound, counting the test that ends each loop. No loop starts below zero.
static int64_t countTrips(Operation *op) {
  int64_t inner = 0;
  for (Region &region : op->getRegions())
    for (Operation &nested : region.getOps())
      inner = std::min(inner + countTrips(&nested), kTripBudget);
  if (!isa<LoopLikeOpInterface>(op))
    return inner;
  auto loop = dyn_cast<scf::ForOp>(op);
  std::optional<int64_t> end = loop ? getConstantIntValue(loop.getUpperBound()) : std::nullopt;
  if (!end)
    return kTripBudget;
  int64_t trips = std::max<int64_t>(*end, 0) / getConstantIntValue(loop.getStep()).value_or(1) + 2;
  return std::min(trips, kTripBudget) * (inner + 1);
}

ShaderInterface::ShaderInterface(gpu::LaunchOp launch)
    : ShaderArguments(launch), chip(getGpuChip(getTarget(launch))),
      mayLoopLong(countTrips(launch) >= kTripBudget) {
  // Those that share the last descriptor may have to be copied, so they are the smallest.
  auto getBytes = [](const Buffer &buffer) {
    auto type = cast<ShapedType>(buffer.whole.getType());
    return type.hasStaticShape() ? getStaticBytes(type).value_or(INT64_MAX) : INT64_MAX;
  };
  // Each goes after those that are no smaller, which keeps the order fixed.
  for (auto *next = buffers.begin(); next != buffers.end(); ++next)
    std::rotate(
        std::ranges::upper_bound(buffers.begin(), next, getBytes(*next), std::greater(), getBytes),
        next, next + 1);

  hasRecord = mayLoopLong || countWords() > abi::kPushedWords || hasChecks;
  slotCount = std::min(std::ssize(buffers), chip.buffers - (hasRecord ? 1 : 0));
}

void checkLoopsRan(gpu::LaunchOp launch, Value zero) {
  constexpr int64_t kTrips = 3;
  Emitter b(launch.getLoc(), launch.getBody().front().getTerminator());
  Values made =
      emitFor(b, 0, Index(b, zero) + kTrips, 1, Index(0).get(b), [&](Index, ValueRange count) {
        return Values{(Index(b, count.front()) * 2 + 1).get(b)};
      });
  emitCheck(b, equal(Index(b, made.front()), (1 << kTrips) - 1),
            "this Vulkan driver stops a thread's loops after " + Twine(kTripBudget) +
                " trips, and this op needs more; use a newer Mesa, or another device",
            {});
}

} // namespace stepwell
