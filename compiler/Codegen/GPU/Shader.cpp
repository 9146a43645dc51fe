#include "compiler/Codegen/GPU/Shader.h"

#include "compiler/Codegen/GPU/Launches.h"
#include "compiler/Narrow/Bits.h"
#include "runtime/Abi.h"

#include "mlir/Transforms/RegionUtils.h"

namespace stepwell {

ShaderArguments::ShaderArguments(gpu::LaunchOp launch)
    : hasChecks(
          launch.walk([](sw::AssertOp) { return WalkResult::interrupt(); }).wasInterrupted()) {
  SetVector<Value> outside;
  getUsedValuesDefinedAbove(launch.getBody(), outside);
  llvm::MapVector<Value, bool> isWritten;
  for (Value value : outside) {
    if (!isa<MemRefType>(value.getType())) {
      words.push_back(value);
      continue;
    }
    isWritten[getWholeBuffer(value)] |= llvm::any_of(value.getUsers(), [&](Operation *user) {
      return launch->isAncestor(user) && hasEffect<MemoryEffects::Write>(user, value);
    });
  }
  for (auto [whole, writes] : isWritten)
    buffers.push_back({whole, writes});
}

void CheckRecorder::lower(Emitter &b, sw::AssertOp check,
                          function_ref<Value(int64_t, Value)> exchange,
                          function_ref<void(int64_t, Value)> store) {
  auto constant = [&](int64_t number) { return arith::ConstantIntOp::create(b, number, 32); };
  emitIf(b, ~Condition(b, check.getCondition()), [&] {
    Bits before(b, exchange(abi::kRecordHasFailed, constant(1)));
    emitIf(b, {b, Value(before.is(0))}, [&] {
      store(abi::kRecordMessage, constant(std::ssize(messages)));
      int64_t next = abi::kRecordValues;
      for (Value value : check.getValues().take_front((abi::kPushedWords - next) / 2)) {
        Bits low(b, b.createOrFold<arith::IndexCastOp>(b.getI32Type(), value));
        store(next++, low);
        store(next++, low.shiftRightSigned(31));
      }
    });
  });
  messages.push_back(b.getStringAttr(describeLocation(check.getLoc()) + ": " + check.getMessage()));
}

} // namespace stepwell
